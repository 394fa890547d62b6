"""The script that ``ecoc fit`` and ``ecoc predict`` replace, with pandas and scikit-learn.

It takes the same steps: the same grid and numbers of folds, then calibration.
Usage: ``fit FILE MODEL`` or ``predict MODEL FILE OUT``. The class is in the column "class".
"""

import sys

import joblib
import pandas as pd


def fit(file, model):
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import GridSearchCV, StratifiedKFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    X = pd.read_csv(file)
    y = X.pop("class")
    folds, inner = (StratifiedKFold(n, shuffle=True, random_state=0) for n in (5, 3))
    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": [f / X.shape[1] for f in (1 / 16, 1 / 4, 1, 4)]}

    def trained(X, y):
        encoder = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
        rows = encoder.fit_transform(X)
        best = GridSearchCV(SVC(), grid, cv=inner, n_jobs=2, refit=False).fit(rows, y).best_params_
        calibrated = CalibratedClassifierCV(SVC(**best), cv=folds, ensemble=False)
        return make_pipeline(encoder, calibrated.fit(rows, y))

    right = sum(
        (trained(X.iloc[train], y.iloc[train]).predict(X.iloc[test]) == y.iloc[test]).sum()
        for train, test in folds.split(X, y)
    )
    print(f"Held-out accuracy: {right / len(y):.4f}")
    joblib.dump(trained(X, y), model)


def predict(model, file, out):
    model, right, n_rows = joblib.load(model), 0, 0
    with open(out, "w") as output:
        for X in pd.read_csv(file, chunksize=100_000):
            y = X.pop("class")
            chances = model.predict_proba(X)
            answers = model.classes_[chances.argmax(axis=1)]
            frame = pd.DataFrame({"prediction": answers, "probability": chances.max(axis=1)})
            frame.round(4).to_csv(output, index=False, header=n_rows == 0)
            right, n_rows = right + (answers == y).sum(), n_rows + len(y)
    print(f"Accuracy: {right / n_rows:.4f}")


if __name__ == "__main__":
    {"fit": fit, "predict": predict}[sys.argv[1]](*sys.argv[2:])
