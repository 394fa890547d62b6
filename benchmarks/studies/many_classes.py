"""HECOC's tree beside a balanced one and one-vs-all, on classes that have no hierarchy.

python -m benchmarks.studies.many_classes [N_CLASSES]
"""

import sys
import time

import numpy as np
from scipy.cluster.hierarchy import linkage

from benchmarks.data import blobs
from ecoc import SVM, ECOCClassifier
from ecoc.codes import HECOC
from ecoc.codes._helpers.columns import linkage_splits, split_columns


def ward_tree(X, y):
    means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    return split_columns(linkage_splits(linkage(means, "ward")), len(means))


if __name__ == "__main__":
    n_classes = int(sys.argv[1]) if sys.argv[1:] else 500
    data = blobs(15 * n_classes, 20, n_classes, spread=0.7, n_test=4000)
    codes = {
        "hecoc": "hecoc",
        "6 neighbours": HECOC(n_neighbors=6),
        "Ward": ward_tree,
        "ova": "ova",
    }
    ECOCClassifier().fit(data.X[:3000], data.y[:3000] % 30)  # Compile first.
    print("| code | CPU seconds to design and fit | accuracy % |\n|---|---:|---:|")
    for name, code in codes.items():
        start = time.process_time()
        model = ECOCClassifier(SVM(C=3, gamma=0.025), code=code, n_jobs=1).fit(data.X, data.y)
        seconds = time.process_time() - start
        print(f"| {name} | {seconds:.1f} | {100 * model.score(data.X_test, data.y_test):.1f} |")
