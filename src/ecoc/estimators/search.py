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
from ecoc.codes import get_design
from ecoc.codes.base import Design
from ecoc.engine import Code, Task, make_task
from ecoc.engine.folds import Folds
from ecoc.estimators.classifier import ECOCClassifier
from ecoc.estimators.grid import Grid
from ecoc.learners.base import ColumnModel, Learner
from ecoc.learners.foreign import as_learner
from ecoc.learners.kernel_options import check_positive
from ecoc.learners.rows import take_features, take_rows
from ecoc.learners.svm import SVM

#: Called with (classifier, X, y, weights or None).
Scorer = Callable[[ECOCClassifier, Any, Array, Array | None], float]
#: For each fold, each of the grid's codes; None where every candidate designs its own.
_FoldCodes = list[list[Code | None]]

_CALIBRATION_FOLDS = 3


def with_learner(task: Task, estimator: Any) -> Task:
    """Return the task for another setting of its learner: the same rows, and a new cache."""
    fit_params = getattr(task.learner, "fit_params", None)
    return replace(task, learner=as_learner(estimator, seed=task.seed, fit_params=fit_params))


def designed(task: Task, code: Any) -> tuple[Design, Code]:
    design = get_design(code)
    result = design.fit_task(task)
    result.check(task.labels)
    return design, result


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
        """Return a task that knows only these rows, and only their classes."""
        task = self.task
        weights = np.zeros(len(task.y))
        weights[train] = task.weights_of(train)
        fold = make_task(
            task.X,
            task.labels[task.y],
            self.grid.estimator,
            sample_weight=weights,
            seed=task.seed,
            n_jobs=task.n_jobs,
            fit_params=getattr(task.learner, "fit_params", None),
        )
        return fold if task.weights is not None else replace(fold, weights=None)

    def _held_out(self, train: Array, test: Array) -> tuple[Any, Array, Array | None]:
        task = self.task
        X = take_rows(task.X, test)
        X = take_features(X, np.unique(train)) if task.pairwise else X
        weights = None if self.score_weights is None else self.score_weights[test]
        return X, task.labels[task.y[test]], weights

    def _score(
        self, fold: Task, learner: Any, code: Code, model: ColumnModel, held_out: tuple[Any, ...]
    ) -> float:
        task = with_learner(fold, learner)
        candidate = ECOCClassifier(learner, decoder=self.decoder, n_jobs=task.n_jobs)
        candidate.n_features_in_, candidate.kernel_columns_ = task.X.shape[1], None
        if hasattr(task.X, "columns") and all(isinstance(name, str) for name in task.X.columns):
            candidate.feature_names_in_ = task.X.columns.to_numpy(dtype=object)
        try:
            return self.scorer(candidate._adopt(task, None, code, model), *held_out)
        except AttributeError as error:
            if "predict_proba" not in str(error):
                raise
        # Calibration costs several more fits, so it is done only for a score that needs it.
        candidate.calibration_cv = _CALIBRATION_FOLDS
        return self.scorer(candidate._adopt(task, None, code, model), *held_out)


def _on_all_rows(code: Code, fold: Task, whole: Task) -> Code:
    """Restate a fold's code for the whole task, with the other samples held out."""
    sample_rows = np.full(len(whole.y), -1)
    sample_rows[slice(None) if fold.kept is None else fold.kept] = code.sample_rows
    return replace(code, sample_rows=sample_rows)
