"""ecoc.compare beside the same grid written as a scikit-learn loop with n_jobs=2.

The loop is a careful one. It has the same folds and code books, fits each model once for all the
decoders, and leaves one-vs-one to SVC itself. It computes accuracy alone, and gives Hamming ties to
the first class, which costs it a little accuracy.
"""

from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import ecoc
from benchmarks import data
from benchmarks.harness import Case
from ecoc.engine import stratified_folds

C = 10
FOLDS = 5
DECODERS = {
    "hamming": lambda book, scores: -np.sign(scores) @ book.T,
    "loss-based:linear": lambda book, scores: -scores @ book.T,
}


def ours(codes, sets, clock):
    options = {"learners": ecoc.SVM(C=C), "decoders": list(DECODERS), "baselines": False}
    with clock("compare"):
        result = ecoc.compare(sets, codes=codes, cv=FOLDS, **options)
    return result.folds["accuracy"].mean(skipna=False)


def loop(codes, sets, clock):
    books = {
        (name, code): ecoc.design_code(code, y.max() + 1)
        for name, (_, y) in sets.items()
        for code in codes
    }
    with clock("compare"):
        accuracies = Parallel(n_jobs=2)(
            delayed(one_fold)(X, y, train, test, code, books[name, code])
            for name, (X, y) in sets.items()
            for train, test in stratified_folds(y, FOLDS, 0)
            for code in codes
        )
    return np.mean(accuracies)


def one_fold(X, y, train, test, code, book):
    X = StandardScaler().fit(X[train]).transform(X)
    svc = SVC(C=C, gamma=1 / (X.shape[1] * X[train].var()), decision_function_shape="ovo")
    if code == "ovo":
        scores = svc.fit(X[train], y[train]).decision_function(X[test])
    else:
        scores = np.empty((len(test), book.shape[1]))
        for column, signs in enumerate(book[y].T):
            rows = train[signs[train] != 0]
            scores[:, column] = svc.fit(X[rows], signs[rows]).decision_function(X[test])
    return [np.mean(losses(book, scores).argmin(axis=1) == y[test]) for losses in DECODERS.values()]


def load(names):
    return {name: data.table(name)[:2] for name in names}


SETS = [["iris", "wine", "glass", "ecoli", "vowel"], ["satimage"]]
GRIDS = [["ovo", "ova", "dense", "sparse"], ["ovo", "ova"]]

CASES = [
    Case(
        f"{' '.join(names)}: {' '.join(codes)}",
        partial(load, names),
        partial(ours, codes),
        {"SVC loop": partial(loop, codes)},
        group=" ".join(codes),
    )
    for codes in GRIDS
    for names in SETS
]
