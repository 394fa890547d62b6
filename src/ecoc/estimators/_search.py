"""Score the candidates of a grid on every fold, sharing all the work that they can share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from ecoc._typing import Array, Matrix, MatrixLike
from ecoc.codes import CodeLike
from ecoc.decoding import DecoderLike, get_decoder
from ecoc.engine import CV, Code, Task
from ecoc.estimators._classifier import ECOCClassifier
from ecoc.estimators._grid import Grid, Point
from ecoc.estimators._paths import DesignedFold, designed, map_held_out, with_learner
from ecoc.learners import BinaryLearner, ColumnModel, LearnerLike, take_rows

#: Called with (classifier, X, y, weights or None).
Scorer = Callable[[ECOCClassifier, Matrix, Array, Array | None], float]

_CALIBRATION_FOLDS = 3


class Candidate(NamedTuple):
    params: dict[str, Any]
    #: One for each fold.
    scores: Array


def best_per_decoder(
    task: Task,
    estimator: LearnerLike | None,
    code: CodeLike,
    decoders: Sequence[DecoderLike],
    cv: CV,
) -> list[dict[str, Any] | Exception]:
    """Return the C and gamma that `ECOCClassifierCV` would choose under each decoder.

    The decoders share all fits. One that fails gets its error in place of a result.
    """
    search = Search(task, Grid.of(task, estimator), [code], decoders, cv)
    results: list[dict[str, Any] | Exception] = []
    for index in range(len(decoders)):
        best = max(search.run(index), key=lambda candidate: candidate.scores.mean()).params
        results.append(search.errors.get(index, {k: v for k, v in best.items() if k != "code"}))
    return results


def accuracy(classifier: ECOCClassifier, X: Matrix, y: Array, weights: Array | None) -> float:
    """On small folds, scikit-learn's scorer would take longer than the fit."""
    return float(np.average(classifier.predict(X) == y, weights=weights))


class Search:
    """Every point that is tried is scored under all the codes and decoders, and only once."""

    def __init__(
        self,
        task: Task,
        grid: Grid,
        codes: Sequence[CodeLike],
        decoders: Sequence[DecoderLike],
        cv: CV,
        scorer: Scorer = accuracy,
    ) -> None:
        self.task, self.progress = replace(task, progress=None), task.progress
        self.grid, self.codes, self.scorer = grid, codes, scorer
        self.decoders = [get_decoder(decoder) for decoder in decoders]
        self.folds = task.folds(cv)
        if not self.folds:
            raise ValueError(
                "There is nothing to validate on: every class has one row, or cv holds no rows "
                "out. Use ECOCClassifier, which needs no folds."
            )
        #: By decoder: what stopped it.
        self.errors: dict[int, Exception] = {}
        #: Each of shape (decoders, codes, folds).
        self.scores: dict[Point, Array] = {}
        self.designs = [self._designed_once(code) for code in codes]

    def run(self, decoder: int = 0) -> list[Candidate]:
        """Return the grid's candidates by C, code and gamma, then those tried past its edges."""
        points, candidates = list(product(self.grid.Cs, self.grid.gammas)), []
        means: dict[Point, float] = {}
        while points:
            self._score([point for point in points if point not in self.scores])
            Cs, gammas = (dict.fromkeys(values) for values in zip(*points, strict=True))
            for C, (index, code), gamma in product(Cs, enumerate(self.codes), gammas):
                params = {"C": C, "code": code, "gamma": gamma}
                params = {name: value for name, value in params.items() if value is not None}
                candidates.append(Candidate(params, self.scores[C, gamma][decoder, index]))
            for point in points:
                by_code = self.scores[point][decoder].mean(axis=1)
                means[point] = by_code.max(initial=-np.inf, where=~np.isnan(by_code))
            points = self.grid.points_beyond(means)
        return candidates

    def _designed_once(self, code: CodeLike) -> list[DesignedFold] | None:
        """Design on each fold, for all candidates; None if the design trains their learners."""
        task, folds = replace(self.task, fit_log=[]), []
        for train, _ in self.folds:
            folds.append(DesignedFold.of(task, code, train))
            if task.fit_log:
                return None
        return folds

    def _score(self, points: list[Point]) -> None:
        paths: dict[Any, list[Any]] = {}
        for C, gamma in sorted(dict.fromkeys(points), key=lambda point: point[0] or 0):
            paths.setdefault(gamma, []).append(C)
        if joblib.effective_n_jobs(None) > 1 and len(paths) > 1:
            # The caller has given joblib workers, such as Dask's.
            jobs = (delayed(self._score_path)(*path, 1) for path in paths.items())
            results = Parallel(return_as="generator")(jobs)
        else:
            results = (self._score_path(*path, self.task.n_jobs) for path in paths.items())
        done = len({gamma for _, gamma in self.scores})
        total = done + len(paths)
        if self.progress and paths:
            self.progress("Tuning", done, total)
        for (gamma, Cs), (scores, errors) in zip(paths.items(), results, strict=True):
            self.scores.update({(C, gamma): own for C, own in zip(Cs, scores, strict=True)})
            self.errors |= errors
            if self.progress:
                self.progress("Tuning", done := done + 1, total)

    def _score_path(self, gamma: Any, Cs: list[Any], n_jobs: Any) -> tuple[Array, dict[int, Any]]:
        """Return scores of shape (Cs, decoders, codes, folds) at one gamma, and the errors."""
        shared = with_learner(replace(self.task, n_jobs=n_jobs), self.grid.learner(Cs[0], gamma))
        has_path = isinstance(shared.learner, BinaryLearner) and not shared.pairwise and all(Cs)
        needs_only_scores = self.scorer is accuracy and not any(
            d.learns_from for d in self.decoders
        )
        scores = np.full((len(Cs), len(self.decoders), len(self.codes), len(self.folds)), np.nan)
        for index, folds in enumerate(self.designs):
            if folds and has_path and needs_only_scores:
                scores[:, :, index] = self._accuracies(shared, folds, Cs)
                continue
            learners = [self.grid.learner(C, gamma) for C in Cs]
            for f, (train, test) in enumerate(self.folds):
                training = shared.subset(train)
                path = folds[f].fit_path(shared, Cs) if folds and has_path else None
                for c, learner in enumerate(learners):
                    task = with_learner(training, learner)
                    code = folds[f].code if folds else designed(task, self.codes[index])[1]
                    columns = path[c] if path else task.fit(code)
                    scores[c, :, index, f] = self._scores_of(task, learner, code, columns, test)
        return scores, self.errors

    def _accuracies(self, shared: Task, folds: list[DesignedFold], Cs: list[float]) -> Array:
        """Return shape (Cs, decoders, folds), with no classifier built for any candidate."""

        def classify(fold: DesignedFold, scale: float, scores: Array) -> Array:
            classes = np.zeros((len(scores), len(self.decoders)), np.intp)
            for index, decoder in enumerate(self.decoders):
                with self._recording_errors(index):
                    classes[:, index] = fold.stage(scale, decoder).classify(scores)
            return classes

        tests, results = [test for _, test in self.folds], []
        answers = map_held_out(shared, folds, tests, Cs, classify)
        for fold, test, classes in zip(folds, tests, answers, strict=True):
            known = np.searchsorted(shared.labels, fold.training.labels)
            right = known[classes] == shared.y[test, None]
            results.append(np.average(right, axis=1, weights=self._score_weights(test)))
        return np.stack(results, axis=-1)

    def _scores_of(
        self, task: Task, learner: LearnerLike, code: Code, columns: ColumnModel, test: Array
    ) -> Array:
        X, y = take_rows(self.task.X, test), self.task.labels[self.task.y[test]]
        if not hasattr(X, "columns"):  # A data frame was turned into an array.
            task = replace(task, feature_names=None)
        scores = np.full(len(self.decoders), np.nan)
        for index, decoder in enumerate(self.decoders):
            classifier = _LazilyCalibrated(learner, decoder=decoder, n_jobs=task.n_jobs)
            with self._recording_errors(index):
                classifier.fit_task(task, None, code, columns)
                scores[index] = self.scorer(classifier, X, y, self._score_weights(test))
        return scores

    def _score_weights(self, test: Array) -> Array | None:
        """Class weights shape a fit, but not its score."""
        return None if self.task.sample_weights is None else self.task.sample_weights[test]

    @contextmanager
    def _recording_errors(self, decoder: int) -> Iterator[None]:
        """One decoder's failure does not stop the others."""
        try:
            yield
        except Exception as error:
            if len(self.decoders) == 1:
                raise
            self.errors.setdefault(decoder, error)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"progress": None}  # Workers do not report.


class _LazilyCalibrated(ECOCClassifier):
    """Calibration costs several more fits, so it waits until a scorer asks for probabilities."""

    def fit_task(
        self, task: Task, design: Any = None, code: Any = None, columns: Any = None
    ) -> Self:
        self._arguments = task, design, code, columns
        return super().fit_task(*self._arguments)

    def predict_proba(self, X: MatrixLike) -> Array:
        if not hasattr(super(), "predict_proba"):
            self.calibration_cv = _CALIBRATION_FOLDS
            super().fit_task(*self._arguments)
        return super().predict_proba(X)
