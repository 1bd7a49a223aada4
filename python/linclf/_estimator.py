"""What every estimator shares: its public name, its pickle format, and the guard around ``fit``."""

import functools
import pickle
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar, cast

from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from linclf._compat import CallbackSupportMixin, has_callbacks, validate_parameter_constraints
from linclf._dask.dispatch import any_dask, check_distributed
from linclf._progress import Watch
from linclf._version import __version__

_Class = TypeVar("_Class", bound=type)
_Method = TypeVar("_Method", bound=Callable[..., Any])

# Raise it when a fitted attribute, public or private, changes its name or meaning.
PICKLE_FORMAT = 1
_FORMAT_KEY = "_linclf_format"

_IMMUTABLE_TYPES = frozenset({bool, int, float, str, type(None)})
# A random search never repeats a value, so the memory of accepted ones needs a bound.
_MAX_REMEMBERED = 4096
# (estimator class, parameter, type, value): the type tells 1 from 1.0 and True.
_accepted: set[tuple[type, str, type, object]] = set()
_UNWATCHED = nullcontext()


class Estimator(CallbackSupportMixin, BaseEstimator):
    """Base of every estimator: a pickle records its format, and a newer one is refused."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _FORMAT_KEY: PICKLE_FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        found = state.pop(_FORMAT_KEY, 1)
        if found > PICKLE_FORMAT:
            raise pickle.UnpicklingError(
                f"This {type(self).__name__} was saved by a newer linclf, in format {found}; "
                f"linclf {__version__} reads formats up to {PICKLE_FORMAT}. Upgrade linclf."
            )
        super().__setstate__(state)

    def _max_subtasks(self) -> int | None:
        """Return the most subtasks that callbacks can see in a fit, if that is known."""
        return None

    def _instead_of_dask(self) -> str | None:
        """Say what to use for Dask input, or return None if this fit is distributed."""
        return (
            "its fit is not distributed. Use LogisticRegression or LinearSVC, which are, or fit a "
            "sample of the rows; the model can then predict on Dask input."
        )


def public(cls: _Class) -> _Class:
    """Make a class pickle as ``linclf.Name``, so that private modules can move."""
    cls.__module__ = "linclf"
    return cls


def only_if(condition: Callable[[Any], bool]) -> Callable[[_Method], _Method]:
    """Hide a method unless the condition holds: ``available_if``, keeping the method's type."""
    return cast("Callable[[_Method], _Method]", available_if(condition))


def guarded_fit(fit: _Method) -> _Method:
    """Check parameters and Dask input, report progress, and undo ``fit`` if it raises."""

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        _check_parameters(self)
        if any_dask(args) or (kwargs and any_dask(kwargs.values())):
            check_distributed(self)
        with Watch(self, fit, args, kwargs) if self.verbose or has_callbacks(self) else _UNWATCHED:
            before = self.__dict__.copy()
            try:
                return fit(self, *args, **kwargs)
            except BaseException:
                self.__dict__ = before
                raise

    return cast("_Method", guarded)


def _check_parameters(estimator: Any) -> None:
    """Validate the values not accepted before; checking them all would rival a small fit."""
    cls, constraints = type(estimator), estimator._parameter_constraints
    unseen = {}
    for name in constraints:
        value = getattr(estimator, name)
        if type(value) not in _IMMUTABLE_TYPES or (cls, name, type(value), value) not in _accepted:
            unseen[name] = value
    if not unseen or get_config()["skip_parameter_validation"]:
        return

    validate_parameter_constraints(constraints, unseen, caller_name=cls.__name__)
    if len(_accepted) > _MAX_REMEMBERED:
        _accepted.clear()
    for name, value in unseen.items():
        if type(value) in _IMMUTABLE_TYPES:
            _accepted.add((cls, name, type(value), value))
