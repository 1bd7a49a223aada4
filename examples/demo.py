"""Fit the same models with scikit-learn and linclf, and compare their times and scores."""

import time

from sklearn import svm
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.model_selection import train_test_split

import linclf

PROBLEMS = [
    ("Handwritten digits, 10 classes", "SVC", load_digits(return_X_y=True)),
    (
        "Generated, 2 classes",
        "SVC",
        make_classification(20_000, n_features=20, n_informative=10, flip_y=0.05, random_state=0),
    ),
    ("Generated, regression", "SVR", make_friedman1(10_000, noise=1.0, random_state=0)),
]


def seconds(call, *args):
    start = time.perf_counter()
    call(*args)
    return time.perf_counter() - start


def compare(title, estimator, X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    print(f"\n{title}: {estimator} on {X_train.shape[0]:,} rows of {X_train.shape[1]} columns")
    print(f"  {'':14}{'fit':>12}{'predict':>12}{'accuracy' if estimator == 'SVC' else 'R^2':>12}")
    times = []
    for name, library in [("scikit-learn", svm), ("linclf", linclf)]:
        model = getattr(library, estimator)(C=10)
        fit, predict = seconds(model.fit, X_train, y_train), seconds(model.predict, X_test)
        score = model.score(X_test, y_test)
        print(f"  {name:14}{fit * 1e3:9.1f} ms{predict * 1e3:9.1f} ms{score:12.4f}")
        times.append((fit, predict))
    print(f"  {'speed-up':14}" + "".join(f"{a / b:11.1f}x" for a, b in zip(*times, strict=True)))


if __name__ == "__main__":
    for title, estimator, (X, y) in PROBLEMS:
        compare(title, estimator, X, y)
