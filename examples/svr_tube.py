"""SVR ignores errors inside a tube, so only the rows on or outside it are support vectors."""

import matplotlib.pyplot as plt
import numpy as np

from linclf import SVR

rng = np.random.default_rng(0)
x = rng.uniform(0, 6, 80)
y = np.sin(x) + rng.normal(0, 0.15, len(x))
model = SVR(C=10, epsilon=0.2).fit(x[:, None], y)

grid = np.linspace(0, 6, 200)
curve = model.predict(grid[:, None])
support, epsilon = model.support_, model.epsilon

_, ax = plt.subplots(layout="constrained")
ax.plot(grid, curve, color="black", label="prediction")
ax.fill_between(grid, curve - epsilon, curve + epsilon, alpha=0.2, label=f"tube, ±{epsilon}")
ax.scatter(x, y, s=16, color="#0072B2")
ax.scatter(x[support], y[support], s=80, fc="none", ec="black", label="support vector")
ax.set(xlabel="x", ylabel="y", title=f"SVR: {len(support)} of {len(x)} rows are support vectors")
ax.legend()
plt.show()
