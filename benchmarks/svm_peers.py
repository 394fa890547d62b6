"""Other libraries' SVMs on a given code book, each set up as fast as it goes."""

from importlib.util import find_spec

import numpy as np
from joblib import Parallel, delayed

import ecoc
from benchmarks.data import Split
from benchmarks.harness import Case, classifier

CACHE_MB = 2048


class ByColumn:
    """One binary model per column of a code book, decoded as ecoc does by default."""

    def __init__(self, make, book, n_jobs):
        self.make, self.book = make, book
        # LIBSVM releases the GIL, and threads spare it the cost of starting processes.
        self.parallel = Parallel(n_jobs, prefer="threads")

    def fit(self, X, y):
        def fit_column(signs):
            return self.make().fit(
                *((X, signs) if signs.all() else (X[signs != 0], signs[signs != 0]))
            )

        self.models = self.parallel(delayed(fit_column)(column[y]) for column in self.book.T)

    def predict(self, X):
        scores = np.column_stack(
            self.parallel(delayed(m.decision_function)(X) for m in self.models)
        )
        plus, minus = np.logaddexp(0, -5 * scores), np.logaddexp(0, 5 * scores)
        return np.argmin(plus @ (self.book > 0).T + minus @ (self.book < 0).T, axis=1)


def scikit_learn(**options):
    from sklearn.svm import SVC

    return SVC(cache_size=CACHE_MB / 2, **options)


def intelex(**options):
    from sklearnex.svm import SVC

    return SVC(cache_size=CACHE_MB, **options)


def thundersvm(*, kernel="rbf", **options):
    from thundersvm import SVC

    class Signed(SVC):
        def fit(self, X, y):
            # Its positive side is the label that it meets first.
            self.side = y[0]
            super().fit(X, y)
            return self

        def decision_function(self, X):
            return self.side * super().decision_function(X).ravel()

    return Signed(kernel={"poly": "polynomial"}.get(kernel, kernel), n_jobs=2, **options)


def in_float32(contender):
    def contend(split, clock):
        X, X_test = split.X.astype(np.float32), split.X_test.astype(np.float32)
        return contender(Split(X, split.y, X_test, split.y_test, split.shared), clock)

    return contend


def peers_for(code, options, most_columns=None):
    def native(library):
        return classifier(lambda split: library(**options))

    def by_column(library, n_jobs):
        def contend(split, clock):
            book = split.shared["book"]
            model = ByColumn(lambda: library(**options), book[:, :most_columns], n_jobs)
            share = model.book.size / book.size
            with clock("fit", share):
                model.fit(split.X, split.y)
            with clock("predict", share):
                predicted = model.predict(split.X_test)
            return float(np.mean(predicted == split.y_test)) if share == 1 else None

        return contend

    peers = {}
    if find_spec("sklearnex"):
        peers["intelex"] = in_float32(native(intelex) if code == "ovo" else by_column(intelex, 1))
    if code == "ovo":
        peers["SVC"] = native(scikit_learn)
    peers["SVC, 2 jobs"] = by_column(scikit_learn, 2)
    if find_spec("thundersvm"):
        peers["ThunderSVM"] = native(thundersvm) if code == "ovo" else by_column(thundersvm, 1)
    return peers


def _renumbered(split):
    """Number the classes as the code book's rows, though some rare ones have no training row."""
    present, y = np.unique(split.y, return_inverse=True)
    y_test = np.where(np.isin(split.y_test, present), np.searchsorted(present, split.y_test), -1)
    return Split(split.X, y, split.X_test, y_test)


def svm_case(name, load, code, *, group=None, patience=300, most_columns=None, **options):
    """Our time includes designing the code; the peers are handed the finished code book.

    With `most_columns`, peers fit only so many of its columns, and their times are scaled up.
    """

    def load_with_book():
        split = _renumbered(load())
        design = ecoc.codes.get_design(code)
        split.shared["book"] = design.fit(split.X, split.y).code_book_
        return split

    ours = classifier(lambda split: ecoc.ECOCClassifier(ecoc.SVM(**options), code=code))
    peers = peers_for(code, options, most_columns)
    return Case(f"{name}, {code}", load_with_book, ours, peers, group, patience)
