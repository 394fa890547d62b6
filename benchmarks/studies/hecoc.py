"""Accuracy of HECOC and its longer codes beside SVC, with Gaussian SVMs of C = 10.

python -m benchmarks.studies.hecoc [SET...]
"""

import sys

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import data
from ecoc import SVM, ECOCClassifier
from ecoc.codes import HECOC
from ecoc.data import DATASETS
from ecoc.engine import stratified_folds

METHODS = {
    "SVC": lambda: SVC(C=10),
    "ovo": lambda: ECOCClassifier(SVM(C=10), code="ovo"),
    "HECOC": lambda: ECOCClassifier(SVM(C=10)),
    "n_neighbors=6": lambda: ECOCClassifier(SVM(C=10), code=HECOC(n_neighbors=6)),
    "n_trees=5": lambda: ECOCClassifier(SVM(C=10), code=HECOC(n_trees=5)),
}


def splits(name):
    """Yield the official split, or else shuffled 5-fold splits: three rounds under 1,000 rows."""
    X, y, n_train = data.table(name)
    if n_train is None:
        rounds = range(3 if len(y) < 1000 else 1)
        folds = [fold for seed in rounds for fold in stratified_folds(y, 5, seed)]
    else:
        folds = [(slice(n_train), slice(n_train, None))]
    for train, test in folds:
        Z = StandardScaler().fit(X[train]).transform(X)
        yield data.Split(Z[train], y[train], Z[test], y[test])


def accuracy(make, name):
    return 100 * np.mean([make().fit(s.X, s.y).score(s.X_test, s.y_test) for s in splits(name)])


def main(names):
    print("| set | " + " | ".join(METHODS) + " |\n|---|" + "---:|" * len(METHODS))
    rows = []
    for name in names:
        rows.append([accuracy(make, name) for make in METHODS.values()])
        _print_row(name, rows[-1])
    _print_row("**mean**", np.mean(rows, axis=0))


def _print_row(name, values):
    print(f"| {name} | " + " | ".join(f"{value:.2f}" for value in values) + " |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or list(DATASETS))
