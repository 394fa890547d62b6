"""Score every candidate of a grid on every fold, sharing all the work that they can share."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NoReturn, Self

import joblib
import numpy as np
from sklearn import clone, config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from ecoc._threads import map_on_threads, thread_count
from ecoc._typing import Array, Progress
from ecoc.engine import Code, Folds, Task
from ecoc.estimators._classifier import ECOCClassifier
from ecoc.estimators._grid import Grid
from ecoc.estimators._paths import DesignedFold, designed, with_learner
from ecoc.learners.base import ColumnModel, Learner
from ecoc.learners.kernel_options import check_positive
from ecoc.learners.rows import take_rows
from ecoc.learners.svm import SVM

#: Called with (classifier, X, y, weights or None).
Scorer = Callable[[ECOCClassifier, Any, Array, Array | None], float]
#: For each fold, each of the grid's codes; None where every candidate designs its own.
_FoldCodes = list[list[Code | None]]

_CALIBRATION_FOLDS = 3


class _LearnerNeeded(Exception):
    pass


class _NoLearner(Learner):
    """Stands in a task to find out whether a design trains columns."""

    def prepare(self, *_: Any, **__: Any) -> NoReturn:
        raise _LearnerNeeded


@dataclass(frozen=True, eq=False, kw_only=True)
class Search:
    task: Task
    grid: Grid
    folds: Folds
    decoder: Any
    scorer: Scorer
    #: The user's weights of the task's rows. Class weights shape a fit, but not its score.
    score_weights: Array | None

    def run(self, progress: Progress) -> Array:
        """Return scores of shape (Cs, codes, gammas, folds)."""
        gammas = self.grid.gammas
        per_gamma = len(self.folds) * len(self.grid.codes)

        def report(done: int) -> None:
            progress("Tuning", done, len(gammas) * per_gamma)

        report(0)
        codes = [list(self._codes_without_learner(train)) for train, _ in self.folds]
        if joblib.effective_n_jobs(None) > 1 and len(gammas) > 1:
            # The caller has given joblib workers, such as Dask's.
            remote = replace(self, task=replace(self.task, n_jobs=1))
            jobs = (delayed(remote._try)(gamma, codes) for gamma in gammas)
            scores = []
            for result in Parallel(return_as="generator")(jobs):
                scores.append(result)
                report(len(scores) * per_gamma)
        elif (n_workers := self._gammas_at_once()) > 1:
            scores = self._divided(n_workers)._side_by_side(n_workers, codes, report)
        else:
            done = count(1)
            scores = [self._try(gamma, codes, lambda: report(next(done))) for gamma in gammas]
        return np.stack(scores, axis=2)

    def _gammas_at_once(self) -> int:
        """Return how many gammas have a thread each, and room in the cache for a whole kernel."""
        learner = self.grid.estimator
        if not isinstance(learner, SVM):
            return 1
        check_positive(learner.cache_size, "cache_size")
        n_kernels = int(learner.cache_size * 2**20 / (8 * len(self.task.y) ** 2))
        return min(n_kernels, thread_count(self.task.n_jobs), len(self.grid.gammas))

    def _divided(self, n_workers: int) -> Self:
        """Return the search with one worker's share of the cache and of the threads."""
        learner = self.grid.estimator
        learner = clone(learner).set_params(cache_size=learner.cache_size / n_workers)
        task = replace(self.task, n_jobs=thread_count(self.task.n_jobs) // n_workers)
        return replace(self, task=task, grid=replace(self.grid, estimator=learner))

    def _side_by_side(
        self, n_workers: int, codes: _FoldCodes, report: Callable[[int], None]
    ) -> list[Array]:
        """Give each gamma a thread, so that none waits for a code's largest column to finish."""
        steps: list[None] = []
        stopped, config = threading.Event(), get_config()

        def tick() -> None:
            steps.append(None)
            if stopped.is_set():
                raise KeyboardInterrupt

        def work(gamma: Any) -> Array:
            with config_context(**config):  # Each thread has its own.
                return self._try(gamma, codes, tick)

        scores = map_on_threads(
            work, self.grid.gammas, n_workers, stop=stopped.set, poll=lambda: report(len(steps))
        )
        report(len(steps))
        return scores

    def _codes_without_learner(self, train: Array) -> Iterator[Code | None]:
        """Design each code on a fold, once for all candidates; None if it needs their learners."""
        fold = replace(self._fold(train), learner=_NoLearner())
        for option in self.grid.codes:
            code = None
            with suppress(_LearnerNeeded):
                code = designed(fold, option)[1]
            yield code

    def _try(self, gamma: Any, codes: _FoldCodes, tick: Callable[[], None] = lambda: None) -> Array:
        """Return the scores at one gamma, of shape (Cs, codes, folds)."""
        Cs = sorted(set(self.grid.Cs))
        learners = [self.grid.learner(C, gamma) for C in Cs]
        shared = with_learner(self.task, learners[0])
        scores = np.empty((len(Cs), len(self.grid.codes), len(self.folds)))
        for f, (train, test) in enumerate(self.folds):
            fold, held_out = self._fold(train), self._held_out(train, test)
            for k, code in enumerate(codes[f]):
                if code is not None and self._can_share:
                    models = shared.fit_path(_on_all_rows(code, fold, shared), Cs)
                    fits = [(code, model) for model in models]
                else:
                    fits = [self._fit_alone(fold, learner, k, code) for learner in learners]
                for c, (learner, fit) in enumerate(zip(learners, fits, strict=True)):
                    scores[c, k, f] = self._score(fold, learner, *fit, held_out)
                tick()
        return scores[[Cs.index(C) for C in self.grid.Cs]]

    @property
    def _can_share(self) -> bool:
        built_in = isinstance(self.grid.estimator, Learner)
        return built_in and not self.task.pairwise and None not in self.grid.Cs

    def _fit_alone(
        self, fold: Task, learner: Any, k: int, code: Code | None
    ) -> tuple[Code, ColumnModel]:
        task = with_learner(fold, learner)
        code = code or designed(task, self.grid.codes[k])[1]
        return code, task.fit(code)

    def _fold(self, train: Array) -> Task:
        return self.task.subset(train)

    def _held_out(self, train: Array, test: Array) -> tuple[Any, Array, Array | None]:
        task = self.task
        weights = None if self.score_weights is None else self.score_weights[test]
        return take_rows(task.X, test), task.labels[task.y[test]], weights

    def _score(
        self, fold: Task, learner: Any, code: Code, model: ColumnModel, held_out: tuple[Any, ...]
    ) -> float:
        candidate = _Candidate(learner, decoder=self.decoder, n_jobs=fold.n_jobs)
        fold = replace(
            with_learner(fold, learner),
            feature_names=None if isinstance(fold.X, np.ndarray) else fold.feature_names,
        )
        return self.scorer(candidate.fit_task(fold, None, code, model), *held_out)


class _Candidate(ECOCClassifier):
    """Calibration costs several more fits, so it waits until a scorer asks for probabilities."""

    def fit_task(
        self, task: Task, design: Any = None, code: Any = None, columns: Any = None
    ) -> Self:
        self._arguments = task, design, code, columns
        return super().fit_task(*self._arguments)

    def predict_proba(self, X: Any) -> Array:
        if not hasattr(super(), "predict_proba"):
            self.calibration_cv = _CALIBRATION_FOLDS
            super().fit_task(*self._arguments)
        return super().predict_proba(X)


def _on_all_rows(code: Code, fold: Task, whole: Task) -> Code:
    return DesignedFold(fold, code).code_on_all_samples
