"""Races linclf against its peers: `python -m benches.compare --help`.

A script can borrow any race::

    from benches.compare import load_race

    X_train, y_train, X_test, y_test, estimator, params = load_race("svc-magic", "path/to/data")
"""

from .suites import load_race

__all__ = ["load_race"]
