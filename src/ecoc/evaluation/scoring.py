"""Fitting one method on one fold and measuring it. This is what a worker runs."""

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numba.core.event import install_timer
from scipy import sparse
from sklearn import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, Matrix
from ecoc.codes import Custom
from ecoc.estimators import ECOCClassifier
from ecoc.evaluation.diversity import column_outcomes, mean_yule_q
from ecoc.evaluation.grid import Dataset, Method
from ecoc.evaluation.tuning import fit_tuned
from ecoc.learners.rows import take_rows
from ecoc.tabular import TableEncoder

Figures = dict[str, Any]

_SCORES_AT_ONCE = 2**23
_WORTH_RETIMING = 0.5
#: A user's script may call ``sys.exit``, which must end only its own method.
_FAULTS = (Exception, SystemExit)


@dataclass(frozen=True, eq=False)
class Fold:
    """Training and test rows, encoded and scaled by what the training rows alone show."""

    X: Matrix
    y: Array
    X_test: Matrix
    y_test: Array

    @classmethod
    def of(cls, dataset: Dataset, test: Array) -> Self:
        train = np.delete(np.arange(len(dataset.y)), test)
        encoder = TableEncoder().fit(take_rows(dataset.X, train))
        X = encoder.transform(dataset.X)
        return cls(X[train], dataset.y[train], X[test], dataset.y[test])

    def copy(self) -> Self:
        return type(self)(self.X.copy(), self.y.copy(), self.X_test.copy(), self.y_test)


def score_method(method: Method, fold: Fold, tune: bool, seed: int) -> dict[str, Figures]:
    """Return the figures under each of the method's decoders, or the error that stopped it.

    A fit uses one thread and a cache of its own, so neither its result nor its time depends on
    where it runs or on what ran before.
    """
    with _stopwatch() as lap:
        figures = _attempt(method, fold, tune, seed)
    # A process's first use of compiled code costs some milliseconds more than Numba accounts for.
    # A user's function is not called twice for that.
    if lap.compiling and lap.seconds < _WORTH_RETIMING and not isinstance(method.code, Custom):
        return _attempt(method, fold, tune, seed)
    return figures


def _attempt(method: Method, fold: Fold, tune: bool, seed: int) -> dict[str, Figures]:
    fold = fold.copy()  # A user's code or learner may write to the rows.
    score = _score_baseline if method.code is None else _score_code
    with single_threaded_blas(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # They are counted instead.
        try:
            return score(method, fold, tune, seed)
        except _FAULTS as error:
            return dict.fromkeys(method.decoders, _failure(error))


def _score_code(method: Method, fold: Fold, tune: bool, seed: int) -> dict[str, Figures]:
    model = ECOCClassifier(method.learner, code=method.code, n_jobs=1, random_state=seed)
    model, shared = _fit(model, fold, tune, seed)
    classes = np.searchsorted(model.classes_, fold.y_test)
    decodings = {name: _Decoding(model, decoder, fold) for name, decoder in method.decoders.items()}
    pieces = []
    for rows in gen_batches(len(classes), max(1, _SCORES_AT_ONCE // model.code_.n_columns_)):
        with _timed(shared, "predict_time"):
            scores = model.column_scores(fold.X_test[rows])
        code_rows = model.fitted_code_.likeliest_codewords(scores, classes[rows])
        pieces.append(column_outcomes(model.code_book_, code_rows, scores))
        for decoding in decodings.values():
            decoding.read(scores, rows)

    outcomes = sparse.vstack(pieces, "csr") if sparse.issparse(pieces[0]) else np.vstack(pieces)
    shared["yule_q"], shared["q_pairs"] = mean_yule_q(outcomes)
    shared["length"] = model.code_.n_columns_
    shared["min_distance"] = model.code_.min_distance_
    shared["unconverged"] = int((~model.model_.converged).sum())
    has_wrong_column = (outcomes < 0).sum(axis=1) > 0
    return {name: one.figures(shared, classes, has_wrong_column) for name, one in decodings.items()}


class _Decoding:
    """One decoder's record on a fold. If it fails, the other decoders go on."""

    def __init__(self, model: ECOCClassifier, decoder: Any, fold: Fold) -> None:
        self.truth = fold.y_test
        self.right = np.zeros(len(self.truth), dtype=bool)
        self.seconds: Figures = {}
        self.failure: Figures = {}
        with self._step("fit_time"):
            self.model = model.with_decoder(decoder, fold.X, fold.y)

    def read(self, scores: Array, rows: slice) -> None:
        if not self.failure:
            own = scores.copy()  # A user's decoder may write to them.
            with self._step("predict_time"):
                self.right[rows] = self.model.predict_from_scores(own) == self.truth[rows]

    def figures(self, shared: Figures, classes: Array, has_wrong_column: Array) -> Figures:
        if self.failure:
            return self.failure
        figures = shared | {name: shared[name] + own for name, own in self.seconds.items()}
        if has_wrong_column.any():
            figures["repaired"] = self.right[has_wrong_column].mean()
        return figures | _accuracies(self.right, classes)

    @contextmanager
    def _step(self, name: str) -> Iterator[None]:
        try:
            with _timed(self.seconds, name):
                yield
        except _FAULTS as error:
            self.failure = _failure(error)


def _score_baseline(method: Method, fold: Fold, tune: bool, seed: int) -> dict[str, Figures]:
    model, figures = _fit(clone(method.learner), fold, tune, seed)
    with _timed(figures, "predict_time"):
        right = model.predict(fold.X_test) == fold.y_test
    figures["unconverged"] = int(np.sum(model.n_iter_ == model.max_iter))
    figures |= _accuracies(right, np.searchsorted(model.classes_, fold.y_test))
    return dict.fromkeys(method.decoders, figures)


def _fit(model: Any, fold: Fold, tune: bool, seed: int) -> tuple[Any, Figures]:
    figures: Figures = {}
    with _timed(figures, "fit_time"):
        if tune:
            model, figures["tuned"] = fit_tuned(model, fold.X, fold.y, seed)
        else:
            model.fit(fold.X, fold.y)
    return model, figures


def _accuracies(right: Array, classes: Array) -> Figures:
    sizes = np.bincount(classes)
    recalls = np.bincount(classes, right)[sizes > 0] / sizes[sizes > 0]
    return {"accuracy": right.mean(), "balanced_accuracy": recalls.mean()}


def _failure(error: BaseException) -> Figures:
    return {"error": f"{type(error).__name__}: {' '.join(str(error).split())}"}


@dataclass
class _Lap:
    #: Less `compiling`, the seconds that Numba spent compiling or loading compiled code.
    seconds: float = 0.0
    compiling: float = 0.0


@contextmanager
def _stopwatch() -> Iterator[_Lap]:
    lap, start = _Lap(), time.perf_counter()
    with install_timer("numba:compiler_lock", partial(setattr, lap, "compiling")):
        yield lap
    lap.seconds = max(0.0, time.perf_counter() - start - lap.compiling)


@contextmanager
def _timed(figures: Figures, name: str) -> Iterator[None]:
    """Add the block's seconds to a figure."""
    with _stopwatch() as lap:
        yield
    figures[name] = figures.get(name, 0.0) + lap.seconds
