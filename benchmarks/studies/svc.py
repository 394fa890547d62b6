"""How often ecoc.SVC answers as scikit-learn's does, on the test rows of the bundled sets."""

import numpy as np
from sklearn import svm

import ecoc
from benchmarks import data
from ecoc.data import DATASETS

_MOST_TRAINING_ROWS = 4000


def main():
    for options in {}, {"C": 10, "class_weight": "balanced"}, {"kernel": "poly"}:
        same = {}
        for name in DATASETS:
            split = data.split(name)
            X, y = split.X[:_MOST_TRAINING_ROWS], split.y[:_MOST_TRAINING_ROWS]
            ours, theirs = (kind(**options).fit(X, y) for kind in (ecoc.SVC, svm.SVC))
            same[name] = ours.predict(split.X_test) == theirs.predict(split.X_test)
        worst, rows = min(same, key=lambda name: same[name].mean()), np.hstack([*same.values()])
        print(
            f"{options}: {rows.mean():.3%} of {len(rows):,} rows; "
            f"least on {worst}, {same[worst].mean():.2%}"
        )


if __name__ == "__main__":
    main()
