"""Fits and predictions on Dask collections.

``dispatch`` is imported with linclf and does not import Dask. The other modules are imported
when the first Dask collection arrives.
"""
