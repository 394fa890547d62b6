"""ECOCClassifierCV beside GridSearchCV(SVC(), n_jobs=2), on the same grid and the same folds."""

from dataclasses import replace
from functools import partial

from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.svm import SVC

from benchmarks import data
from benchmarks.harness import Case, classifier
from ecoc import ECOCClassifierCV

CS = [0.1, 1.0, 10.0, 100.0, 1000.0]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def gammas(split):
    """The default grid, for z-scored features."""
    return [factor / split.X.shape[1] for factor in (1 / 16, 1 / 4, 1, 4)]


def ours(code, split):
    return ECOCClassifierCV(Cs=CS, gammas=gammas(split), codes=[code], cv=FOLDS)


def grid_search(split, n_jobs=2):
    return GridSearchCV(SVC(), {"C": CS, "gamma": gammas(split)}, cv=FOLDS, n_jobs=n_jobs)


def load(name, most_rows):
    split = data.split(name)
    step = -(-len(split.y) // most_rows)
    return replace(split, X=split.X[::step].copy(), y=split.y[::step])


CASES = [
    Case(
        f"{name}, {code}",
        partial(load, name, 4500),
        classifier(partial(ours, code)),
        {"GridSearchCV(SVC)": classifier(grid_search)},
        group=code,
    )
    for name, code in [
        ("iris", "hecoc"),
        ("glass", "hecoc"),
        ("vehicle", "hecoc"),
        ("vehicle", "ovo"),
        ("satimage", "hecoc"),
        ("letter", "ovo"),
    ]
]
