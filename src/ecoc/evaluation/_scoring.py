"""Fitting one method on one fold and measuring it. This is what a worker runs."""

import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches

from ecoc._native.timing import Stopwatch
from ecoc._threads import single_threaded_blas
from ecoc._typing import Array
from ecoc.decoding import Decoder
from ecoc.engine import Code, Task, fit_decoding, map_chunks, stack_rows
from ecoc.estimators import designed, with_learner
from ecoc.evaluation._diversity import column_outcomes, mean_yule_q
from ecoc.evaluation._fold import EncodedFold, FitOptions
from ecoc.evaluation._format import Figures
from ecoc.evaluation._methods import Method
from ecoc.evaluation._tuning import INNER_FOLDS, Choice, tuned_baseline, tuned_learners
from ecoc.learners import ColumnModel
from ecoc.tabular import USERS_FILE

_SCORES_AT_ONCE = 2**23
_WORTH_RETIMING = 0.5
#: A user's script may call ``sys.exit``, which must end only its own method.
_FAULTS = (Exception, SystemExit)


def score_method(method: Method, fold: EncodedFold, options: FitOptions) -> dict[str, Figures]:
    """Return the figures under each of the method's decoders, or the error that stopped it.

    A fit uses one thread and a cache of its own, so neither its result nor its time depends on
    where it runs or on what ran before.
    """
    with Stopwatch().running() as watch:
        figures = _attempt(method, fold, options)
    # A process's first use of compiled code costs some milliseconds more than Numba accounts for.
    # A user's code is not called twice for that.
    if watch.compiling and watch.seconds < _WORTH_RETIMING and not method.code.is_users_own:
        return _attempt(method, fold, options)
    return figures


def _attempt(method: Method, fold: EncodedFold, options: FitOptions) -> dict[str, Figures]:
    fold = fold.copy()  # A user's code or learner may write to the rows.
    score = _score_baseline if method.code.value is None else _score_code
    with single_threaded_blas(), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # They are counted instead.
        try:
            return score(method, fold, options)
        except _FAULTS as error:
            return {decoder.name: _failure(error) for decoder in method.decoders}


def _score_code(method: Method, fold: EncodedFold, options: FitOptions) -> dict[str, Figures]:
    decoders: dict[str, Any] = {one.name: one.value for one in method.decoders}
    design, learner, results = method.code.value, method.learner.value, {}
    assert design is not None
    with Stopwatch().running() as tuning:
        task = fold.task(learner, options.seed)
        choices, errors = [Choice(learner, "", decoders)], dict[str, Exception]()
        if options.tune:
            choices, errors = tuned_learners(task, learner, design, decoders)
    for learner, values, sharing in choices:
        with Stopwatch(tuning.seconds).running() as fitting:
            own = with_learner(task, learner) if values else task
            _, code = designed(own, design)
            columns = own.fit(code)
        calibration_cv = INNER_FOLDS if options.calibrate else None
        decodings = {
            name: _Decoding(own, code, columns, decoder, calibration_cv, fitting.seconds)
            for name, decoder in sharing.items()
        }
        for name, figures in _score_columns(own, code, columns, decodings, fold).items():
            results[name] = figures if "error" in figures else figures | {"tuned": values}
    return results | {name: _failure(error) for name, error in errors.items()}


def _score_columns(
    task: Task,
    code: Code,
    columns: ColumnModel,
    decodings: dict[str, "_Decoding"],
    fold: EncodedFold,
) -> dict[str, Figures]:
    """Score the test rows once, a chunk at a time, and have every decoder read the scores."""
    classes, is_known = fold.test_classes, fold.test_classes < task.n_classes
    plain, scoring, pieces = task.decoding_stage(code, columns.scale), Stopwatch(), []
    for rows in gen_batches(len(classes), max(1, _SCORES_AT_ONCE // max(code.matrix.shape))):
        with scoring.running():
            scores = columns.scores(fold.X_test[rows], 1)
        for decoding in decodings.values():
            decoding.read(scores, classes[rows])
        scores, known = scores[is_known[rows]], classes[rows][is_known[rows]]
        codewords = plain.likeliest_codewords(scores, known)
        pieces.append(column_outcomes(code.matrix, codewords, scores))

    outcomes = stack_rows(pieces)
    with_wrong_column = np.flatnonzero(is_known)[(outcomes < 0).sum(axis=1) > 0]
    yule_q, q_pairs = mean_yule_q(outcomes)
    shared: Figures = {
        "length": code.n_columns,
        "min_distance": code.min_distance,
        "yule_q": yule_q,
        "q_pairs": q_pairs,
        "unconverged": int((~columns.converged).sum()),
    }
    return {
        name: one.failure or shared | one.figures(fold, with_wrong_column, scoring.seconds)
        for name, one in decodings.items()
    }


class _Decoding:
    """One decoder's answers on a fold. If it fails, the other decoders go on."""

    def __init__(
        self,
        task: Task,
        code: Code,
        columns: ColumnModel,
        decoder: Decoder,
        calibration_cv: int | None,
        seconds_so_far: float,
    ) -> None:
        self.answers: list[Array] = []
        self.likelihoods: list[Array] = []
        self.fitting, self.decoding = Stopwatch(seconds_so_far), Stopwatch()
        self.failure: Figures = {}
        # Margins alone rank the classes, but how sure they sound depends on the code's shape.
        self.has_probabilities = bool(calibration_cv) or task.learner.gives_probabilities
        with self._failing_alone(), self.fitting.running():
            self.fitted = fit_decoding(task, code, columns, decoder, calibration_cv)

    def read(self, scores: Array, classes: Array) -> None:
        if self.failure:
            return
        decoded = partial(map_chunks, code_book=self.fitted.code_book, n_jobs=1)
        with self._failing_alone():
            with self.decoding.running():
                self.answers.append(decoded(self.fitted.classify, scores))
            if self.has_probabilities:
                probabilities = decoded(self.fitted.probabilities, scores)
                self.likelihoods.append(_of_class(probabilities, classes))

    def figures(self, fold: EncodedFold, with_wrong_column: Array, scoring: float) -> Figures:
        answers = np.concatenate(self.answers)
        likelihoods = np.concatenate(self.likelihoods) if self.has_probabilities else None
        figures = _scores(fold, answers, likelihoods)
        if len(with_wrong_column):
            figures["repaired"] = float((answers == fold.test_classes)[with_wrong_column].mean())
        times = self.fitting.seconds, scoring + self.decoding.seconds
        figures["fit_time"], figures["predict_time"] = times
        return figures

    @contextmanager
    def _failing_alone(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            self.failure = _failure(error)


def _score_baseline(method: Method, fold: EncodedFold, options: FitOptions) -> dict[str, Figures]:
    model: BaseEstimator = method.learner.value
    with Stopwatch().running() as fitting:
        task = fold.task(model, options.seed)
        model, values = tuned_baseline(task, model) if options.tune else (clone(model), "")
        judge = model.fit(task.X, task.y, sample_weight=task.weights)
        if options.calibrate and (folds := task.folds(INNER_FOLDS)):
            judge = CalibratedClassifierCV(model, cv=folds, ensemble=True)
            judge.fit(task.X, task.y, sample_weight=task.weights)
    with Stopwatch().running() as predicting:
        answers = model.predict(fold.X_test)
    likelihoods = None
    if hasattr(judge, "predict_proba"):
        likelihoods = _of_class(judge.predict_proba(fold.X_test), fold.test_classes)
    figures = _scores(fold, answers, likelihoods)
    figures["fit_time"], figures["predict_time"] = fitting.seconds, predicting.seconds
    figures["unconverged"], figures["tuned"] = int(np.sum(model.n_iter_ == model.max_iter)), values
    return {method.decoders[0].name: figures}


def _of_class(probabilities: Array, classes: Array) -> Array:
    """Return each sample's probability of its own class, which is 0 if that was not trained on."""
    n_samples, n_classes = probabilities.shape
    return probabilities[np.arange(n_samples), classes % n_classes] * (classes < n_classes)


def _scores(fold: EncodedFold, answers: Array, likelihoods: Array | None) -> Figures:
    """Score as `sklearn.metrics` does, whose checks would take longer than a small fold's fit."""
    classes, weights = fold.test_classes, fold.test_weights
    total = partial(np.bincount, minlength=max(classes.max(), answers.max()) + 1)
    hits = total(classes, weights * (answers == classes))
    true, answered = total(classes, weights), total(answers, weights)
    either = true + answered > 0
    figures: Figures = {
        "accuracy": float(hits.sum() / true.sum()),
        "balanced_accuracy": float(np.mean(hits[true > 0] / true[true > 0])),
        "macro_f1": float(np.mean(2 * hits[either] / (true + answered)[either])),
    }
    if likelihoods is not None:
        losses = -np.log(likelihoods.clip(np.finfo(float).eps, 1))
        figures["log_loss"] = float(np.average(losses, weights=weights))
    return figures


def _failure(error: BaseException) -> Figures:
    places = [
        f" ({Path(frame.f_globals['__file__']).name}, line {line})"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__") == USERS_FILE
    ]
    message = " ".join(str(error).split())
    return {"error": f"{type(error).__name__}: {message}{''.join(places[-1:])}"}
