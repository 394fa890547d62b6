"""Test accuracy after tuning: ECOCClassifierCV and GridSearchCV(SVC()) on one grid and its folds.

Run ``python -m benchmarks.studies.tuning [MOST_TRAINING_ROWS]``.
"""

import sys
import warnings

import numpy as np

from benchmarks.topics.tuning import grid_search, load, ours
from ecoc.data import DATASETS


def main(most_rows=1000):
    warnings.filterwarnings("ignore", "The least populated class")
    print("| data | training rows | hecoc | ovo | GridSearchCV(SVC) |\n|---|---:|---:|---:|---:|")
    table = []
    for name in DATASETS:
        split = load(name, most_rows)
        searches = ours("hecoc", split), ours("ovo", split), grid_search(split, n_jobs=None)
        table.append(
            [one.fit(split.X, split.y).score(split.X_test, split.y_test) for one in searches]
        )
        print(f"| {name} | {len(split.y)} | {_cells(table[-1])} |", flush=True)
    print(f"| mean | | {_cells(np.mean(table, axis=0))} |")


def _cells(accuracies):
    return " | ".join(f"{100 * accuracy:.1f}" for accuracy in accuracies)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
