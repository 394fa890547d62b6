"""Every code's mean accuracy, length and time over the bundled sets, with two learners.

Sets of up to 4,000 rows get three stratified folds. A larger set is cut to 4,500 random rows and
gets one of those folds. A code that is refused, or needs no data and would have over 1,100
columns, misses that set, so its accuracy is given only as a difference from one-vs-one.
"""

import time

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler

from benchmarks.data import table
from ecoc import SVM, ECOCClassifier, Logistic
from ecoc.codes import DESIGNS, HECOC, DataFreeDesign, get_design
from ecoc.data import DATASETS
from ecoc.engine import stratified_folds

CODES = {
    **{name: name for name in DESIGNS},
    "HECOC(n_neighbors=6)": HECOC(n_neighbors=6),
    "HECOC(n_trees=5)": HECOC(n_trees=5),
}
LEARNERS = {"Logistic": Logistic(), "SVM": SVM(C=10)}
MOST_COLUMNS = 1100


def splits(name):
    X, y, _ = table(name)
    n_used = 3
    if len(y) > 4000:
        kept = np.random.default_rng(0).permutation(len(y))[:4500]
        X, y, n_used = X[kept], np.unique(y[kept], return_inverse=True)[1], 1
    for train, test in stratified_folds(y, 3, seed=0)[:n_used]:
        scaler = StandardScaler().fit(X[train])
        yield scaler.transform(X[train]), y[train], scaler.transform(X[test]), y[test]


def is_too_long(code, n_classes):
    design = get_design(code)
    try:
        return isinstance(design, DataFreeDesign) and len(design.matrix(n_classes).T) > MOST_COLUMNS
    except ValueError:
        return True


def trial(learner, code, X, y, X_test, y_test):
    start = time.perf_counter()
    model = ECOCClassifier(learner, code=code).fit(X, y)
    accuracy = 100 * model.score(X_test, y_test)
    return accuracy, model.code_book_.shape[1], time.perf_counter() - start


def records():
    for dataset in DATASETS:
        for split in splits(dataset):
            for name, code in CODES.items():
                if not is_too_long(code, len(set(split[1]))):
                    for learner, estimator in LEARNERS.items():
                        yield learner, name, dataset, *trial(estimator, code, *split)


def main():
    for learner in LEARNERS.values():  # Compile before anything is timed.
        for code in CODES.values():
            trial(learner, code, *next(splits("glass")))
    keys = ["learner", "code", "dataset"]
    frame = pd.DataFrame(records(), columns=[*keys, "accuracy", "columns", "seconds"])
    sets = frame.groupby(keys).mean()
    headings = "".join(f" {name}: accuracy % | against `ovo` | columns | s |" for name in LEARNERS)
    print(f"| code | sets |{headings}\n|---|{'---:|' * (1 + 4 * len(LEARNERS))}")
    for name in CODES:
        cells = []
        for learner in LEARNERS:
            own = sets.loc[learner, name]
            gain = (own.accuracy - sets.loc[learner, "ovo"].accuracy).mean()
            mean = f"{own.accuracy.mean():.1f}" if len(own) == len(DATASETS) else "-"
            cells += [mean, f"{gain:+.1f}", f"{own['columns'].mean():.0f}"]
            cells.append(f"{own.seconds.sum():.2f}")
        print(f"| `{name}` | {len(own)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
