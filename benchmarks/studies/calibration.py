"""Log loss and accuracy of calibrated codes beside SVC's two kinds of calibration.

Every model has C = 10 and calibrates on the same kind of five shuffled folds. Sets of under 2,000
rows are scored by four-fold cross-validation, and larger ones on their test split. Name data sets
as arguments to run only those.
"""

import sys
import warnings

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import data
from ecoc import SVM, ECOCClassifier
from ecoc.data import DATASETS
from ecoc.engine import stratified_folds

MODELS = {
    "SVC(probability=True)": lambda y: SVC(C=10, probability=True, random_state=0),
    "CalibratedClassifierCV(SVC)": lambda y: CalibratedClassifierCV(
        SVC(C=10), cv=stratified_folds(y, 5, 0), ensemble=False
    ),
    "ovo": lambda y: ECOCClassifier(SVM(C=10), code="ovo", calibration_cv=5),
    "hecoc": lambda y: ECOCClassifier(SVM(C=10), code="hecoc", calibration_cv=5),
}


def splits(name):
    X, y, _ = data.table(name)
    if len(y) >= 2000:
        yield data.split(name)
        return
    # CalibratedClassifierCV refuses a class that is down to one training row.
    X, y = X[np.bincount(y)[y] > 2], y[np.bincount(y)[y] > 2]
    y = np.unique(y, return_inverse=True)[1]
    for train, test in stratified_folds(y, 4, 0):
        scaler = StandardScaler().fit(X[train])
        rows = np.nan_to_num(scaler.transform(X))
        yield data.Split(rows[train], y[train], rows[test], y[test])


def judged(make, name):
    losses, right = [], []
    for split in splits(name):
        chances = make(split.y).fit(split.X, split.y).predict_proba(split.X_test)
        losses.extend(-np.log(np.maximum(chances[np.arange(len(chances)), split.y_test], 1e-15)))
        right.extend(chances.argmax(axis=1) == split.y_test)
    return np.mean(losses), 100 * np.mean(right)


def main(names):
    warnings.simplefilter("ignore", FutureWarning)  # SVC's own probabilities are deprecated.
    results = {name: np.array([judged(make, name) for make in MODELS.values()]) for name in names}
    results["mean"] = np.mean(list(results.values()), axis=0)
    print("| log loss / accuracy % |", " | ".join(MODELS), "|\n|---|" + "---:|" * len(MODELS))
    for name, row in results.items():
        print(f"| {name} |", " | ".join(f"{loss:.3f} / {right:.2f}" for loss, right in row), "|")


if __name__ == "__main__":
    main(sys.argv[1:] or DATASETS)
