"""Logistic regression and the perceptron on two blobs, softmax on iris, and their losses."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris, make_blobs

from linclf import LogisticRegression, Perceptron, plot

_, axes = plt.subplots(2, 2, figsize=(12, 8), layout="constrained")

X, y = make_blobs(100, centers=[(-1.5, -1), (1.5, 1)], cluster_std=0.8, random_state=0)
for ax, model in zip(axes[0], [LogisticRegression(), Perceptron(random_state=0)], strict=True):
    plot.decision_boundary(model.fit(X, y), X, y, ax=ax)
    ax.set_title(f"{type(model).__name__}: accuracy {model.score(X, y):.2f}")

iris = load_iris()
X, y = iris.data[:, 2:], iris.target_names[iris.target]
ax = plot.decision_boundary(LogisticRegression().fit(X, y), X, y, ax=axes[1, 0])
ax.set(title="Softmax on iris", xlabel=iris.feature_names[2], ylabel=iris.feature_names[3])

plot.losses(ax=axes[1, 1]).set_title("The losses")
plt.show()
