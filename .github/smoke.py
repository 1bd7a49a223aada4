"""Check that an installed linclf fits, predicts and pickles, with each family of solvers."""

import pickle

from sklearn.datasets import load_digits

import linclf

X, y = load_digits(return_X_y=True)
X /= 16
for model in (linclf.SVC(), linclf.LogisticRegression(), linclf.LinearSVC(), linclf.Perceptron()):
    accuracy = pickle.loads(pickle.dumps(model.fit(X, y))).score(X, y)
    print(f"{model}: {accuracy:.3f}")
    assert accuracy > 0.9
linclf.show_config()
