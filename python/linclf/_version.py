"""The installed version, which the build takes from the Rust crate."""

from importlib.metadata import version

__version__ = version("linclf")
