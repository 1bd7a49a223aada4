"""No line separates a ring from its centre. Kernels do, but too large a gamma memorises rows."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_circles

from linclf import SVC, plot

X, y = make_circles(120, noise=0.11, factor=0.4, random_state=0)
X_test, y_test = make_circles(1000, noise=0.11, factor=0.4, random_state=1)
models = {
    "Linear": SVC(kernel="linear"),
    "Polynomial, degree 2": SVC(kernel="poly", degree=2, C=10),
    "RBF": SVC(gamma=1, C=10),
    "RBF, gamma too large": SVC(gamma=200, C=10),
}

_, axes = plt.subplots(2, 2, figsize=(11, 8), layout="constrained")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    plot.decision_boundary(model.fit(X, y), X, y, ax=ax)
    ax.set_title(f"{name}: test accuracy {model.score(X_test, y_test):.2f}")
plt.show()
