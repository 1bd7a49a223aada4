"""Choose C and gamma by cross-validation, and check the choice on rows that it never saw."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linclf import SVCCV, LogisticRegressionCV, plot

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
searches = [
    SVCCV(gammas=[1e-5, 1e-4, 1e-3, 0.01, 0.1, 1]),
    LogisticRegressionCV(scoring="accuracy", use_legacy_attributes=False),
]

_, axes = plt.subplots(1, 2, figsize=(12, 4.5), layout="constrained")
for ax, search in zip(axes, searches, strict=True):
    model = make_pipeline(StandardScaler(), search).fit(X_train, y_train)
    name = type(search).__name__
    print(f"{name:22}C = {search.C_:<8.3g}test accuracy {model.score(X_test, y_test):.3f}")
    plot.cv_scores(model, ax=ax)
    ax.set_title(f"{name}\n{ax.get_title()}".strip())
plt.show()
