"""Learn from a stream one batch at a time, scoring each batch before training on it."""

import matplotlib.pyplot as plt
import numpy as np

from linclf import SGDClassifier


def batches(count, rows=500, columns=200):
    """Stand in for a source that is too large to hold in memory."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=columns)
    for _ in range(count):
        X = rng.normal(size=(rows, columns))
        yield X, (X @ weights + rng.normal(size=rows) > 0).astype(int)


model = SGDClassifier(loss="log_loss", learning_rate="constant", eta0=0.01, random_state=0)
rows, seen, accuracy = 0, [], []
for X, y in batches(40):
    if rows:
        seen.append(rows)
        accuracy.append(model.score(X, y))
    model.partial_fit(X, y, classes=[0, 1])
    rows += len(y)

_, ax = plt.subplots(layout="constrained")
ax.plot(seen, accuracy, marker=".")
ax.set(xlabel="rows seen", ylabel="accuracy on the next batch", title="SGDClassifier.partial_fit")
plt.show()
