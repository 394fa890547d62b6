"""Accuracy after ten batches beside that of one fit, shuffled or sorted by class."""

import time

import numpy as np
from sklearn.base import clone

from benchmarks import data
from ecoc import SVM, ECOCClassifier, Logistic


def main():
    print("| data | learner | code | one fit | ten batches | sorted by class | last batch / fit |")
    print("|---|---|---|---:|---:|---:|---:|")
    for name, gamma in ("letter", 0.25), ("satimage", "scale"):
        split = data.split(name)
        orders = np.random.default_rng(0).permutation(len(split.y)), split.y.argsort(kind="stable")
        svm = SVM(C=10, gamma=gamma)
        for learner, code in (svm, "hecoc"), (svm, "ovo"), (Logistic(), "ovo"):
            model = ECOCClassifier(learner, code=code, n_jobs=1)
            clone(model).fit(split.X[::20], split.y[::20])  # Compiling must not be timed.
            whole = seconds(model.fit, split.X, split.y)
            models, last = [model], []
            for order in orders:
                batches = np.array_split(order, 10)
                while len(set(split.y[batches[0]])) < 2:
                    batches[:2] = [np.concatenate(batches[:2])]
                models.append(streamed := clone(model))
                times = [seconds(streamed.partial_fit, split.X[b], split.y[b]) for b in batches]
                last.append(times[-1] / whole)
            scores = " | ".join(f"{100 * m.score(split.X_test, split.y_test):.2f}" for m in models)
            print(f"| {name} | {type(learner).__name__} | {code} | {scores} | {last[0]:.2f} |")


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    main()
