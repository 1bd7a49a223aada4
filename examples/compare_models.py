"""Compare three models by cross-validation on breast cancer, and show what one relies on."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linclf import SVC, LogisticRegression, Perceptron, plot

data = load_breast_cancer(as_frame=True)  # needs pandas; the column names label the plot
X, y = data.data, data.target_names[data.target]

for model in [Perceptron(random_state=0), LogisticRegression(), SVC()]:
    # Inside the pipeline, the scaler never sees the held-out fold.
    scores = cross_val_score(make_pipeline(StandardScaler(), model), X, y)
    print(f"{type(model).__name__:20}accuracy {scores.mean():.3f} +/- {scores.std():.3f}")

model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
plot.coefficients(model, top=15).set_title("Logistic regression on standardised features")
plt.show()
