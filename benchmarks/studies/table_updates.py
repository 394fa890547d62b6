"""`TableModel.update` beside one fit on all rows: accuracy after ten batches, and CPU time.

python -m benchmarks.studies.table_updates [SET...]
"""

import sys
from time import process_time

import numpy as np

from benchmarks import data
from ecoc import TableModel


def seconds(learn, X, y):
    start = process_time()
    learn(X, y)
    return process_time() - start


def main(names):
    print("| set | one fit, % | ten batches, % | a tenth more rows: share of a fit's time |")
    print("|---|---:|---:|---:|")
    for name in names:
        split = data.split(name)
        order = np.random.default_rng(0).permutation(len(split.y))
        X, y = split.X[order], split.y[order]
        first, *later = np.array_split(np.arange(len(y)), 10)
        grown = TableModel(n_jobs=1).fit(X[first], y[first])
        for batch in later:
            grown.update(X[batch], y[batch])

        whole, n_old = TableModel(n_jobs=1), len(y) * 10 // 11
        fitting = seconds(whole.fit, X, y)
        nearly = TableModel(n_jobs=1).fit(X[:n_old], y[:n_old])
        updating = seconds(nearly.update, X[n_old:], y[n_old:])
        scores = (f"{100 * m.score(split.X_test, split.y_test):.2f}" for m in (whole, grown))
        print(f"| {name} | {' | '.join(scores)} | {updating / fitting:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:] or ["letter"])
