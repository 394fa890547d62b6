"""`subclass-pairs` with `Logistic`, beside scikit-learn's linear strategies, on the bundled sets.

A set with an official split uses it. The others get five stratified folds.
"""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import table
from ecoc import ECOCClassifier, Logistic
from ecoc.data import DATASETS
from ecoc.engine import stratified_folds

LINEAR = LogisticRegression(max_iter=1000)
MODELS = {
    "multinomial": LINEAR,
    "one-vs-rest": OneVsRestClassifier(LINEAR),
    "one-vs-one": OneVsOneClassifier(LINEAR),
    "our `ovo`": ECOCClassifier(Logistic(), code="ovo"),
    "`subclass-pairs`": ECOCClassifier(Logistic(), code="subclass-pairs"),
}


def accuracies(name):
    X, y, n_train = table(name)
    folds = [np.split(np.arange(len(y)), [n_train])] if n_train else stratified_folds(y, 5, seed=0)
    return [
        100 * cross_val_score(make_pipeline(StandardScaler(), model), X, y, cv=folds).mean()
        for model in MODELS.values()
    ]


def print_row(name, values):
    print(f"| {name} | {' | '.join(f'{value:.1f}' for value in values)} |", flush=True)


def main():
    print(f"| set | {' | '.join(MODELS)} |\n|---|{'---:|' * len(MODELS)}")
    rows = []
    for name in DATASETS:
        rows.append(accuracies(name))
        print_row(name, rows[-1])
    print_row("mean", np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
