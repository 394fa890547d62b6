"""Each of letter's classes added to a model of the other 25, beside a refit on all 26.

python -m benchmarks.studies.add_classes [CODE...]
"""

import sys
from time import perf_counter

import numpy as np

from benchmarks import data
from ecoc import SVM, ECOCClassifier


def timed(fit, split):
    """Return the seconds that `fit` takes on all the classes, and its model's accuracy in %."""
    start = perf_counter()
    model = fit(split.X, split.y)
    return perf_counter() - start, 100 * model.score(split.X_test, split.y_test)


def main(codes):
    split = data.split("letter")
    print("| code | refit | added: mean | added: worst | share of a refit's time: mean | worst |")
    print("|---|---:|---:|---:|---:|---:|")
    for code in codes:
        model = ECOCClassifier(SVM(C=10, gamma=0.25), code=code)
        seconds, accuracy = min(timed(model.fit, split) for _ in range(3))
        added = []
        for label in np.unique(split.y):
            model.fit(split.X[split.y != label], split.y[split.y != label])
            added.append(timed(model.add_classes, split))
        shares, accuracies = (np.array(added) / [seconds, 1]).T
        print(
            f"| {code} | {accuracy:.2f} | {accuracies.mean():.2f} | {accuracies.min():.2f} "
            f"| {shares.mean():.2f} | {shares.max():.2f} |"
        )


if __name__ == "__main__":
    main(sys.argv[1:] or ["ovo", "hecoc"])
