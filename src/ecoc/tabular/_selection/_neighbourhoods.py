"""Trial fits on a few neighbourhoods of a large table, each of which stands for a region."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.base import clone

from ecoc._typing import Array, Jobs, as_dense
from ecoc.codes import CodeLike
from ecoc.engine import calibrate_scores, grouped_folds, make_task
from ecoc.estimators import designed, distances_from
from ecoc.metric import Metric
from ecoc.tabular._selection._candidates import Setting, mapped
from ecoc.tabular._selection._encoded import Encoded

#: One neighbourhood is tried for so many rows, within these limits.
_ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS = 40_000, 2, 6
#: A third of so many nearest rows are tested on, which the smallest region covers. The largest
#: region with its fringe has no more than the second number.
_TEST_REACH, _REACH = 2700, 8700


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    #: The training rows come nearest first.
    train: Array
    test: Array


@dataclass(frozen=True, eq=False)
class MappedRows:
    """A table's rows under a metric that was learned on them."""

    metric: Metric | None
    data: Encoded
    seed: int

    @classmethod
    def of(cls, setting: Setting, data: Encoded, seed: int) -> Self:
        metric = setting.learned_on(data)
        # Support vectors are most of a large model, and the solver works in float32 anyway.
        X = mapped(metric, data.X.astype(np.float32, copy=False))
        return cls(metric, replace(data, X=X), seed)

    @cached_property
    def neighbourhoods(self) -> list[Neighbourhood]:
        """There are none if the classes hardly mix anywhere."""
        data, found = self.data, []
        everyone = np.arange(len(data.classes))
        wanted = int(np.clip(len(everyone) // _ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS))
        for anchor in np.random.default_rng(self.seed).choice(everyone, 4 * wanted):
            near = self._nearest(as_dense(data.X[[anchor]])[0], None)
            core = near[:_TEST_REACH]
            classes = np.unique(data.classes[core], return_inverse=True)[1]
            # Where nearly all rows are of one class, every candidate is right.
            is_mixed = np.bincount(classes).max() < 0.98 * len(core)
            if is_mixed and (folds := grouped_folds(classes, data.groups[core], self.seed, 1, 3)):
                found.append(self._without_mates(near, core[folds[0][1]]))
            if len(found) == wanted:
                break
        return found

    def around(self, other: Neighbourhood, among: Array | None = None) -> Neighbourhood:
        """Return the same test rows, with the training rows near them under this metric."""
        if among is None and other in vars(self).get("neighbourhoods", []):
            return other
        centre = np.asarray(self.data.X[other.test].mean(axis=0)).ravel()
        return self._without_mates(self._nearest(centre, among), other.test)

    def chances(
        self, form: Setting, near: Neighbourhood, code: CodeLike, Cs: list[float], n_jobs: Jobs
    ) -> Array:
        """Return the probabilities of the test rows' true classes, with a row for each of `Cs`."""
        train = self.data.take(near.train[: round(form.region_size * (1 + form.overlap))])
        test, metric = self.data.take(near.test), None
        is_known = np.isin(test.classes, train.classes)
        chances, known = np.tile(1.0 * is_known, (len(Cs), 1)), test.take(np.flatnonzero(is_known))
        if np.ptp(train.classes) == 0 or not is_known.any():
            return chances
        classes = np.searchsorted(np.unique(train.classes), known.classes)
        truth = np.arange(len(classes)), classes
        if form.is_logistic:
            model = clone(form.learner).fit(train.X, train.classes, train.weights)
            chances[:, is_known] = model.predict_proba(known.X)[truth]
            return chances
        if form.region_metric is not None:
            learner = clone(form.region_metric)
            metric = learner.fit(train.X, train.classes, train.weights, train.groups).metric_
        X, X_test = mapped(metric, train.X), mapped(metric, known.X)
        task = make_task(X, train.y, form.learner, sample_weight=train.weights, n_jobs=n_jobs)
        found = designed(task, code)[1]
        for own, columns in zip(chances, task.fit_path(found, Cs), strict=True):
            # Uncalibrated, the columns would look best at a C too large for noisy rows.
            scores, stage = (
                columns.scores(X_test, n_jobs),
                task.decoding_stage(found, columns.scale),
            )
            calibration = calibrate_scores(stage, classes, scores, known.weights)
            own[is_known] = stage.with_calibration(calibration).probabilities(scores)[truth]
        return chances

    def _nearest(self, point: Array, among: Array | None) -> Array:
        distances = distances_from(self.data.X if among is None else self.data.X[among], point)
        near = np.argpartition(distances, min(_REACH, len(distances) - 1))[:_REACH]
        near = near[np.argsort(distances[near], kind="stable")]
        return near if among is None else among[near]

    def _without_mates(self, near: Array, test: Array) -> Neighbourhood:
        groups = self.data.groups
        return Neighbourhood(near[~np.isin(groups[near], groups[test])], test)
