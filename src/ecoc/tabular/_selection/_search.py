"""One cross-validation that tunes every candidate, calibrates them, and weighs them.

All candidates and folds share one code, so a column's held-out scores can be pooled.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.codes import HECOC, CodeLike, Design
from ecoc.engine import Calibration, Code, DecodingStage, Task, calibrate_scores, join
from ecoc.estimators import ECOCClassifier, Grid, Member, designed
from ecoc.learners import Learner, as_learner
from ecoc.metric import Metric
from ecoc.solver import scale_gamma
from ecoc.tabular._selection._blending import log_losses, mixture_weights
from ecoc.tabular._selection._candidates import SearchOptions, Setting, class_tree, mapped
from ecoc.tabular._selection._choice import ChosenModel, classifier_for
from ecoc.tabular._selection._encoded import Encoded, Fold
from ecoc.tabular._selection._side_by_side import map_sharing_cores
from ecoc.tabular._selection._tiny_classes import hard_margin_weights, trusting_margins

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
#: (C, gamma), with None for one that is not tuned.
_Point: TypeAlias = tuple[Any, Any]

#: Where a distance kernel's search starts: these values of C, and gamma in steps of this factor.
_CS, _GAMMA_STEP = (1.0, 5.0, 25.0), 2.5
#: A candidate is given up if its loss is this many times the best one's, and more by what a few
#: unlucky rows cost.
_HOPELESS, _LUCK = 1.25, 10.0
#: It goes past the grid's edge only while its loss is at most this many times the best one's.
_CONTENDING = 1.08
#: The search goes past an edge only while that lowers the loss by this share.
_LEAST_GAIN = 0.004


@dataclass(eq=False)
class _Candidate:
    setting: Setting
    #: Per fold: the metric, and the training and test rows under it.
    metrics: list[Metric | None]
    features: list[tuple[Matrix, Matrix]]
    grid: Grid
    #: Per point, for all held-out rows: the columns' scores, and each row's weighted loss.
    scores: dict[_Point, Array] = field(default_factory=dict)
    losses: dict[_Point, Array] = field(default_factory=dict)

    def best(self, rows: Array | slice = slice(None)) -> _Point:
        return min(self.losses, key=lambda point: self.losses[point][rows].sum())

    @property
    def loss(self) -> float:
        return float(self.losses[self.best()].sum())

    def next_points(self, best_loss: float) -> list[_Point]:
        """Return what is still worth trying, given the least loss of any candidate."""
        if self.loss > _HOPELESS * best_loss + _LUCK:
            return []
        C, gamma = best = self.best()
        tried = {one for _, one in self.losses}
        if untried := [one for one in self.grid.gammas if one not in tried]:
            near = [one for one in self.grid.Cs if one is None or C / 6 < one < C * 6]
            return list(product(near, untried))
        if self.loss > _CONTENDING * best_loss:
            return []
        totals = {point: -float(losses.sum()) for point, losses in self.losses.items()}
        others = [total for point, total in totals.items() if point != best]
        if others and totals[best] < max(others) * (1 - _LEAST_GAIN):
            return []
        beyond = self.grid.points_beyond(totals)
        return [(c, g) for c, g in beyond if g == gamma or c is None or C / 6 < c < C * 6]


class _Share(NamedTuple):
    """A tuned and calibrated candidate's part in an average."""

    candidate: _Candidate
    point: _Point
    calibration: Calibration
    weight: float

    @property
    def setting(self) -> Setting:
        return replace(self.candidate.setting, learner=self.candidate.grid.learner(*self.point))


class ModelSearch:
    """Tunes on the folds when it is made. Its held-out rows are their test rows, in order."""

    def __init__(
        self, options: SearchOptions, folds: list[Fold], code: CodeLike, progress: Progress | None
    ) -> None:
        self._options, self._folds, self._progress = options, folds, progress
        self._classes = np.concatenate([fold.test.classes for fold in folds])
        weights = np.concatenate([fold.test.weights for fold in folds])
        self._weights = weights / weights.mean()
        self._scale = 1.0
        self._candidates = self._learn_metrics(options.settings(folds[0].train))
        self._design(code)
        self._tune()
        if options.is_code_open and isinstance(code, HECOC) and code.n_neighbors:
            self._try_without_neighbours()

    def choice(self) -> ChosenModel:
        """Return what all the held-out rows speak for."""
        return self._choice(self._blend(slice(None)))

    def gain_of_averaging(self) -> float:
        """Return the best candidate's loss over that of the average of the choice."""
        blend = self._blend(slice(None))
        averaged = self._averaged(blend, slice(None))
        chances = averaged[np.arange(len(averaged)), self._classes]
        least = min(share.candidate.loss for share in blend)
        # Where next to no row is missed, no gain is clear.
        return (least + _LUCK) / (float(self._weights @ log_losses(chances)) + _LUCK)

    def probabilities(self, parts: Array) -> Array:
        """Answer each part of the held-out rows by what the other parts speak for."""
        probabilities = np.zeros((len(parts), len(self._folds[0].train.labels)))

        def answer(part: int, _: Jobs) -> None:
            own = parts == part
            probabilities[own] = self._averaged(self._blend(~own), own)

        self._map(answer, np.unique(parts).tolist(), "Assessing")
        return probabilities

    def fitted(self, data: Encoded) -> tuple[ChosenModel, list[Member]]:
        """Fit the choice on rows of all classes, with the calibrations from the folds."""
        blend = self._blend(slice(None))
        choice = self._choice(blend)

        def member(place: int, n_jobs: Jobs) -> Member:
            setting, (_, _, calibration, weight) = choice.settings[place], blend[place]
            metric = setting.learned_on(data)
            classifier = classifier_for(setting, choice.code, data, self._options)
            weights = hard_margin_weights(data, setting.learner)
            task = classifier.make_task(mapped(metric, data.X), data.y, weights)
            code = Code.of_classes(self._matrix, data.classes)
            classifier.fit_task(replace(task, n_jobs=n_jobs), self.design, code)
            calibration = trusting_margins(calibration, self._matrix, np.bincount(data.classes))
            calibrated: ECOCClassifier = classifier.with_calibration(calibration)
            return Member(metric=metric, classifier=calibrated, weight=weight)

        return choice, self._map(member, range(len(blend)), "Fitting")

    def _learn_metrics(self, settings: list[Setting]) -> list[_Candidate]:
        jobs = list(product(settings, self._folds))
        metrics = self._map(
            lambda job, _: job[0].learned_on(job[1].train), jobs, "Learning metrics"
        )
        candidates = []
        for place, setting in enumerate(settings):
            own = metrics[place * len(self._folds) :][: len(self._folds)]
            features = [
                (mapped(metric, fold.train.X), mapped(metric, fold.test.X))
                for metric, fold in zip(own, self._folds, strict=True)
            ]
            candidates.append(
                _Candidate(setting, own, features, self._grid(setting, features[0][0]))
            )
        return candidates

    def _grid(self, setting: Setting, X: Matrix) -> Grid:
        options, learner, data = self._options, setting.learner, self._folds[0].train
        if not options.tune:
            return Grid(learner, [None], [None])
        grid = Grid.of(self._task(X, data, learner, 1), learner)
        if options.has_distance_kernel:
            gamma = 1.0 if setting.metric else scale_gamma(X, data.sample_weights, learner.kernel)
            gammas = [gamma / _GAMMA_STEP, gamma, gamma * _GAMMA_STEP]
            grid = replace(grid, Cs=list(_CS), gammas=gammas)
        return replace(
            grid,
            Cs=[None] if "C" in options.fixed else grid.Cs,
            gammas=[None] if "gamma" in options.fixed else grid.gammas,
            open_ended=tuple(name for name in grid.open_ended if name not in options.fixed),
        )

    def _design(self, code: CodeLike) -> None:
        first, fold = self._candidates[0], self._folds[0]
        data, X = fold.train, first.features[0][0]
        if len(np.unique(data.classes)) < len(data.labels):  # Groups kept a class out of the fold.
            data = data.joined(fold.test)
            X = mapped(first.metrics[0], data.X)
        self._design_task = self._task(X, data, first.setting.learner, self._options.n_jobs)
        self._code = code
        self.design: Design
        self.design, found = designed(self._design_task, code)
        self._matrix = found.matrix

    def _tune(self) -> None:
        todo = {
            one: list(product(one.grid.Cs, [one.grid.gammas[len(one.grid.gammas) // 2]]))
            for one in self._candidates
        }
        while todo:
            self._evaluate(todo)
            best_loss = min(one.loss for one in self._candidates)
            todo = {one: points for one in todo if (points := one.next_points(best_loss))}

    def _evaluate(self, todo: dict[_Candidate, list[_Point]]) -> None:
        paths = [
            (candidate, gamma, [C for C, own in points if own == gamma])
            for candidate, points in todo.items()
            for gamma in dict.fromkeys(gamma for _, gamma in points)
        ]
        n_folds = len(self._folds)
        scores = self._map(self._path_scores, list(product(paths, range(n_folds))), "Tuning")
        self._stage: DecodingStage = self._decoding_stage()
        for place, (candidate, gamma, Cs) in enumerate(paths):
            pooled: Array = np.hstack(scores[place * n_folds :][:n_folds])
            for C, own in zip(Cs, pooled, strict=True):
                candidate.scores[C, gamma], candidate.losses[C, gamma] = own, self._losses(own)

    def _path_scores(
        self, job: tuple[tuple[_Candidate, Any, list[Any]], int], n_jobs: Jobs
    ) -> Array:
        """Return a fold's test scores, of shape (len(Cs), n_rows, n_columns)."""
        (candidate, gamma, Cs), fold = job
        data, (X, X_test) = self._folds[fold].train, candidate.features[fold]
        code = Code.of_classes(self._matrix, data.classes)
        task_at = partial(self._task, X, data, n_jobs=n_jobs)
        if isinstance(candidate.grid.estimator, Learner) and None not in Cs:
            models = task_at(candidate.grid.learner(None, gamma)).fit_path(code, Cs)
        else:
            models = [task_at(candidate.grid.learner(C, gamma)).fit(code) for C in Cs]
        self._scale = models[0].scale
        scores = join(models, same_samples=True).scores(X_test, n_jobs)
        return scores.reshape(len(scores), len(Cs), -1).swapaxes(0, 1)

    def _try_without_neighbours(self) -> None:
        best = min(self._candidates, key=lambda one: one.loss)
        n_tree, wide = len(self._matrix) - 1, (self._matrix, self._stage)
        self._matrix = np.ascontiguousarray(self._matrix[:, :n_tree])
        self._stage = self._decoding_stage()
        if self._losses(best.scores[best.best()][:, :n_tree]).sum() > best.loss * (1 - _LEAST_GAIN):
            self._matrix, self._stage = wide
            return
        self._design(class_tree(0, self._options.seed))
        for one in self._candidates:
            one.scores = {point: scores[:, :n_tree] for point, scores in one.scores.items()}

    def _blend(self, rows: Array | slice) -> list[_Share]:
        """Choose points, calibrations and weights by these held-out rows alone."""
        limit = _HOPELESS * min(one.losses[one.best(rows)][rows].sum() for one in self._candidates)
        found, chances = [], []
        for candidate in self._candidates:
            if candidate.losses[point := candidate.best(rows)][rows].sum() <= limit + _LUCK:
                calibration, own = self._calibrated(candidate.scores[point], rows)
                found.append((candidate, point, calibration))
                chances.append(own)
        weights = mixture_weights(np.array(chances), self._weights[rows])
        if self._options.metric == "none":  # That option promises a plain `ECOCClassifier`.
            weights = np.arange(len(weights)) == weights.argmax()
        return [_Share(*one, float(w)) for one, w in zip(found, weights, strict=True) if w]

    def _choice(self, blend: list[_Share]) -> ChosenModel:
        settings, weights = [one.setting for one in blend], [one.weight for one in blend]
        return ChosenModel(settings=settings, weights=np.array(weights), code=self._code)

    def _averaged(self, blend: list[_Share], rows: Array | slice) -> Array:
        parts = (
            weight * self._probabilities(candidate.scores[point][rows], calibration)
            for candidate, point, calibration, weight in blend
        )
        return np.asarray(sum(parts))

    def _losses(self, scores: Array) -> Array:
        return np.asarray(self._weights * log_losses(self._calibrated(scores, slice(None))[1]))

    def _calibrated(self, scores: Array, rows: Array | slice) -> tuple[Calibration, Array]:
        """Calibrate on the rows, and also return their true classes' probabilities."""
        scores, classes = np.ascontiguousarray(scores[rows]), self._classes[rows]
        calibration = calibrate_scores(
            self._stage, classes, scores, self._weights[rows], always_decides=self._options.tune
        )
        probabilities = self._probabilities(scores, calibration)
        return calibration, probabilities[np.arange(len(classes)), classes]

    def _probabilities(self, scores: Array, calibration: Calibration) -> Array:
        return self._stage.with_calibration(calibration).probabilities(scores)

    def _decoding_stage(self) -> DecodingStage:
        code = Code.of_classes(self._matrix, self._design_task.y)
        return self._design_task.decoding_stage(code, self._scale)

    def _task(self, X: Matrix, data: Encoded, learner: Any, n_jobs: Jobs) -> Task:
        is_weighted = data.sample_weights is not None or data.class_weights is not None
        return Task(
            X=X,
            y=data.classes,
            labels=data.labels,
            weights=data.weights if is_weighted else None,
            sample_weights=data.sample_weights,
            learner=as_learner(learner, seed=self._options.seed),
            seed=self._options.seed,
            n_jobs=n_jobs,
        )

    def _map(
        self, function: Callable[[_Item, Jobs], _Result], items: Sequence[_Item], activity: str
    ) -> list[_Result]:
        return map_sharing_cores(function, items, self._options.n_jobs, activity, self._progress)
