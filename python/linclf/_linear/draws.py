"""The random choices of an SGD run, drawn in scikit-learn's order so that a seed means the same."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from linclf import _linclf
from linclf._typing import Floats

# scikit-learn draws its seeds below the largest int32.
_SEED_BOUND = 2**31 - 1


def draw(
    model: Any, labels: NDArray[np.int64], weights: Floats | None
) -> tuple[NDArray[np.bool_] | None, list[int]]:
    """Return the validation mask and each problem's shuffle seed."""
    state, n_classes = model.random_state, len(model.classes_)
    if not isinstance(state, np.random.RandomState):
        if not (model.early_stopping or (model.shuffle and len(labels) > 1)):
            return None, [0] * (1 if n_classes == 2 else n_classes)
        if state is not None:  # building a RandomState would cost more than a small batch
            seed = int(state)
            seeds = [seed] if n_classes == 2 else _linclf.numpy_seeds(seed, n_classes)
            return _hold_out(model, labels, weights), _linclf.shuffle_seeds(seeds)

    generator = check_random_state(state)
    if n_classes == 2:
        generator.randint(1, _SEED_BOUND)  # scikit-learn draws this and never uses it
        return _hold_out(model, labels, weights), [int(generator.randint(_SEED_BOUND))]
    validation = _hold_out(model, labels, weights)
    seeds = generator.randint(_SEED_BOUND, size=n_classes).tolist()
    return validation, _linclf.shuffle_seeds(seeds)


def _hold_out(
    model: Any, labels: NDArray[np.int64], weights: Floats | None
) -> NDArray[np.bool_] | None:
    if not model.early_stopping:
        return None
    from sklearn.model_selection import StratifiedShuffleSplit  # slow to import

    splitter = StratifiedShuffleSplit(
        test_size=model.validation_fraction, random_state=model.random_state
    )
    _, rows = next(splitter.split(labels, labels))
    if weights is not None and not (weights[rows] > 0).any():
        raise ValueError(
            "The sample weights for validation set are all zero, consider using a different "
            "random state."
        )
    mask = np.zeros(len(labels), np.bool_)
    mask[rows] = True
    return mask
