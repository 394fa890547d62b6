"""Mean test accuracy of every decoder with five codes, over the bundled sets.

Each set has one split (see `benchmarks.data.split`), cut to 3,000 training and 2,000 test rows.
Columns are fitted once and decoded every way.
"""

import numpy as np
import pandas as pd

from benchmarks.data import split
from ecoc import SVM, Logistic
from ecoc.codes import get_design
from ecoc.data import DATASETS
from ecoc.decoding import DECODERS
from ecoc.engine import make_task

CODES = ["hecoc", "ovo", "ova", "dense", "sparse"]
LEARNERS = {"SVM": SVM(C=10), "Logistic": Logistic()}


def sampled(X, y, most):
    kept = np.sort(np.random.default_rng(0).permutation(len(y))[:most])
    return X[kept], y[kept]


def accuracies(task, code, X_test, y_test):
    model = task.fit(code)
    held_out = task.out_of_fold(code, task.folds(3))
    lessons = {
        "training": (task.scores(model), code.sample_codewords, None),
        "held-out": (held_out.scores, code.sample_codewords[held_out.samples], None),
    }
    scores = model.scores(X_test)
    for name, decoder in DECODERS.items():
        stage = task.decoding_stage(code, model.scale, name)
        if decoder.learns_from:
            stage = stage.with_fitted_decoder(*lessons[decoder.learns_from])
        yield name, 100 * np.mean(task.labels[stage.classify(scores)] == y_test)


def main():
    records = []
    for dataset in DATASETS:
        data = split(dataset)
        train, test = sampled(data.X, data.y, 3000), sampled(data.X_test, data.y_test, 2000)
        for learner, estimator in LEARNERS.items():
            task = make_task(*train, estimator)
            for code in CODES:
                results = accuracies(task, get_design(code).fit_task(task), *test)
                records += [(f"{learner} {code}", *result) for result in results]
    frame = pd.DataFrame(records, columns=["column", "decoder", "accuracy"])
    means = frame.pivot_table("accuracy", "decoder", "column", sort=False)
    print(f"| decoder | {' | '.join(means)} |\n|---|{'---:|' * means.shape[1]}")
    for name, row in means.iterrows():
        print(f"| `{name}` | {' | '.join(f'{value:.1f}' for value in row)} |")


if __name__ == "__main__":
    main()
