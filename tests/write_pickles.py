"""Write the pickle of each estimator that has none in the current format, and its predictions.

Run ``python tests/write_pickles.py`` after adding an estimator or raising the format. Files that
exist stand for models that users have saved, so they are never written again.
"""

import pickle
from pathlib import Path

import numpy as np

import linclf
from linclf._estimator import PICKLE_FORMAT
from problems import problem_for, seeded

FOLDER = Path(__file__).parent / "pickles"
ESTIMATORS = [cls for name in linclf.__all__ if isinstance(cls := getattr(linclf, name), type)]
METHODS = ("predict", "decision_function", "predict_proba")


def path_for(cls):
    return FOLDER / f"{cls.__name__}-{PICKLE_FORMAT}.pkl"


def main():
    for cls in ESTIMATORS:
        path = path_for(cls)
        if path.exists():
            continue
        X, y = problem_for(cls, n=30, d=3)
        model = seeded(cls, probability=True, average=True).fit(X, y)
        outputs = {name: getattr(model, name)(X) for name in METHODS if hasattr(model, name)}
        np.savez(path.with_suffix(".npz"), X=X, **outputs)
        path.write_bytes(pickle.dumps(model, protocol=4))
        print(f"wrote {path.name}")


if __name__ == "__main__":
    main()
