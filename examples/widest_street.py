"""The widest street between two species of iris narrows as C grows, down to the hard margin."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from linclf import SVC, plot

iris = load_iris()
X, y = iris.data[:100, 2:], iris.target_names[iris.target[:100]]

_, axes = plt.subplots(3, figsize=(8, 8), layout="constrained")
for ax, C in zip(axes, [0.05, 1, 1e6], strict=True):
    model = SVC(kernel="linear", C=C).fit(X, y)
    width = 2 / np.linalg.norm(model.coef_)
    plot.decision_boundary(model, X, y, ax=ax)
    ax.set_title(f"C = {C:,.7g}: width {width:.2f} cm, {len(model.support_)} support vectors")
    ax.set(xlabel=iris.feature_names[2], ylabel=iris.feature_names[3], aspect="equal")
plt.show()
