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
    #: The metric by which they are near, or None for rows from anywhere.
    chosen_under: "MappedRows | None"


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
        n_rows, found = len(self.data.classes), list[Neighbourhood]()
        wanted = int(np.clip(n_rows // _ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS))
        anchors = np.random.default_rng(self.seed).permutation(n_rows)
        for _ in range(4 * wanted):
            near = self._nearest(as_dense(self.data.X[anchors[:1]])[0], None)
            # Where nearly all rows are of one class, every candidate is right.
            core = self.data.classes[near[:_TEST_REACH]]
            if np.bincount(core).max() < 0.98 * len(core):
                found += self._split(near, chosen_under=self)
            anchors = anchors[~np.isin(anchors, near[: min(_REACH, n_rows // 3)])]
            if len(found) == wanted or not len(anchors):
                break
        return found

    @cached_property
    def survey(self) -> list[Neighbourhood]:
        """Those, and a sample of the whole table, since a few can miss a part of another kind."""
        anywhere = np.random.default_rng(self.seed).permutation(len(self.data.classes))[:_REACH]
        return self.neighbourhoods and self.neighbourhoods + self._split(anywhere, None)

    def around(self, other: Neighbourhood, among: Array | None = None) -> Neighbourhood:
        """Return the same test rows, with the training rows near them under this metric."""
        if other.chosen_under is None or (other.chosen_under is self and among is None):
            return other
        centre = np.asarray(self.data.X[other.test].mean(axis=0)).ravel()
        return self._without_mates(self._nearest(centre, among), other.test, self)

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

    def _split(self, near: Array, chosen_under: Self | None) -> list[Neighbourhood]:
        """Hold out a third of the first rows, unless their groups do not allow that."""
        core = near[:_TEST_REACH]
        classes = np.unique(self.data.classes[core], return_inverse=True)[1]
        folds = grouped_folds(classes, self.data.groups[core], self.seed, 1, 3)
        return [self._without_mates(near, core[test], chosen_under) for _, test in folds[:1]]

    def _without_mates(self, near: Array, test: Array, chosen_under: Self | None) -> Neighbourhood:
        groups = self.data.groups
        return Neighbourhood(near[~np.isin(groups[near], groups[test])], test, chosen_under)
