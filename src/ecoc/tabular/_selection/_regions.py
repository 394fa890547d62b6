"""Regions for a large table: their size, metric and C are tried on a few neighbourhoods."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.base import clone

from ecoc._typing import Array, Jobs, Matrix, Progress, as_dense
from ecoc.codes import CodeLike
from ecoc.engine import calibrate_scores, grouped_folds, make_task
from ecoc.estimators import Member, designed, distances_from
from ecoc.metric import Metric
from ecoc.tabular._selection._blending import log_losses
from ecoc.tabular._selection._candidates import SearchOptions, Setting, mapped
from ecoc.tabular._selection._choice import ChosenModel
from ecoc.tabular._selection._encoded import Encoded
from ecoc.tabular._selection._side_by_side import map_sharing_cores
from ecoc.tabular._selection._tiny_classes import hard_margin_weights
from ecoc.tabular._splits import stratified_sample

#: Small regions have a metric each. Large ones share it, and suit noise.
_SMALL, _LARGE = 1500, 4000
#: A region with its fringe has so many times its size.
_WITH_FRINGE = 1.5
#: Multiples of the C that was tuned on a sample, which is far sparser than the table.
_C_FACTORS = (0.25, 1.0, 4.0)
#: What is slower to fit must lower the loss clearly: own metrics and all rows by these factors,
#: and C by this power of itself.
_COSTLY_METRICS, _COSTLY_ROWS, _COSTLY_C = 1.05, 1.02, 0.003
#: It is added to each row's loss, so that next to no loss does not make small gains look clear.
_FLOOR = 0.1
#: One neighbourhood is tried for so many rows, within these limits.
_ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS = 25_000, 2, 6
#: All candidates are tested on a third of so many nearest rows, which the smallest covers.
_TEST_REACH = _SMALL
#: Where classes overlap, most rows are support vectors. More rows than this then swell the model
#: and may teach it nothing.
_PLENTY_OF_ROWS = 400_000


@dataclass(frozen=True, eq=False)
class _Neighbourhood:
    #: The training rows come nearest first.
    train: Array
    test: Array


def fit_regions(
    choice: ChosenModel,
    data: Encoded,
    options: SearchOptions,
    progress: Progress | None,
    *,
    averages: bool,
) -> tuple[ChosenModel, list[Member]]:
    """Give regions to each setting or, unless it `averages`, to the best. Then fit them."""

    def learned(setting: Setting, _: Jobs) -> tuple[Setting, Metric | None, _RegionTrials]:
        if setting.metric is not None:
            setting = replace(setting, metric=clone(setting.metric).set_params(n_steps=100))
        metric = setting.learned_on(data)
        # Support vectors are most of a large model, and the solver works in float32 anyway.
        own = replace(data, X=mapped(metric, data.X.astype(np.float32, copy=False)))
        return setting, metric, _RegionTrials(own, choice.code, options, progress)

    found = map_sharing_cores(
        learned, choice.settings, options.n_jobs, "Learning metrics", progress
    )
    shares = choice.weights
    if not averages:
        # Settings that were level on the sample need not be at the table's own density.
        near = found[0][2].neighbourhoods() if len(found) > 1 else []
        found = [min(found, key=lambda one: one[2].loss_around(one[0], near))]
        shares = np.ones(1)
    settings, members = [], []
    for (setting, metric, trials), share in zip(found, shares, strict=True):
        setting, own = trials.best(setting)
        local = choice.classifier(setting, own, options)
        weights = hard_margin_weights(own, setting.learner)
        local.fit(own.X, own.y, weights, own.groups, progress=progress)
        settings.append(setting)
        members.append(Member(metric=metric, classifier=local, weight=float(share)))
    return replace(choice, settings=settings, weights=shares), members


@dataclass(frozen=True, eq=False)
class _RegionTrials:
    data: Encoded
    code: CodeLike
    options: SearchOptions
    progress: Progress | None

    def loss_around(self, setting: Setting, others: list[_Neighbourhood]) -> float:
        """Return the loss on the test rows of neighbourhoods that another metric found."""
        everyone = np.arange(len(self.data.classes))
        near = [self._around(one.train[0], everyone, one.test) for one in others]
        return (
            self._losses(self._forms(setting)[:1], near, [setting.learner.C]).item() if near else 0
        )

    def best(self, setting: Setting) -> tuple[Setting, Encoded]:
        """Return the setting with regions, and the rows to fit it on."""
        data, forms = self.data, self._forms(setting)
        if data.is_text or not (near := self.neighbourhoods()):
            return forms[0], data
        factors = (1.0,) if "C" in self.options.fixed else _C_FACTORS
        Cs = setting.learner.C * np.array(factors)
        losses = self._losses(forms, near, Cs.tolist())
        handicaps = _COSTLY_METRICS ** np.arange(len(forms))[:, None] * Cs**_COSTLY_C
        best = np.unravel_index((losses * handicaps).argmin(), losses.shape)
        form, C = forms[best[0]], float(Cs[best[1]])
        form = replace(form, learner=clone(form.learner).set_params(C=C))
        if len(data.classes) > 1.5 * _PLENTY_OF_ROWS:
            kept = stratified_sample(data.classes, _PLENTY_OF_ROWS, self.options.seed)
            thinned = [self._around(one.train[0], kept, one.test) for one in near]
            if self._losses([form], thinned, [C]).item() <= _COSTLY_ROWS * losses[best]:
                return replace(form, n_rows=len(kept)), data.take(kept)
        return form, data

    def _forms(self, setting: Setting) -> list[Setting]:
        shared = replace(setting, region_size=_LARGE * (4 if self.data.is_text else 1))
        if setting.metric is None or not isinstance(self.data.X, np.ndarray):
            return [shared]
        scaling = "standard" if setting.metric.scaling == "robust" else setting.metric.scaling
        metric = clone(setting.metric).set_params(n_steps=32, scaling=scaling)
        gamma = {} if "gamma" in self.options.fixed else {"gamma": 1.0}
        learner = clone(setting.learner).set_params(**gamma)
        return [shared, replace(setting, learner=learner, region_size=_SMALL, region_metric=metric)]

    def neighbourhoods(self) -> list[_Neighbourhood]:
        data, seed, found = self.data, self.options.seed, []
        everyone = np.arange(len(data.classes))
        wanted = int(np.clip(len(everyone) // _ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS))
        for anchor in np.random.default_rng(seed).choice(everyone, 4 * wanted):
            near = self._around(anchor, everyone, everyone[:0]).train
            core = near[:_TEST_REACH]
            classes = np.unique(data.classes[core], return_inverse=True)[1]
            # Where nearly all rows are of one class, every candidate is right.
            is_mixed = np.bincount(classes).max() < 0.98 * len(core)
            if is_mixed and (folds := grouped_folds(classes, data.groups[core], seed, 1, 3)):
                found.append(self._around(anchor, near, core[folds[0][1]]))
            if len(found) == wanted:
                break
        return found

    def _around(self, anchor: int, among: Array, test: Array) -> _Neighbourhood:
        X, groups = self.data.X, self.data.groups
        distances = distances_from(X if len(among) == X.shape[0] else X[among], _row(X, anchor))
        near = np.argpartition(distances, min(2 * _LARGE, len(among) - 1))[: 2 * _LARGE]
        near = among[near[np.argsort(distances[near], kind="stable")]]
        return _Neighbourhood(near[~np.isin(groups[near], groups[test])], test)

    def _losses(self, forms: list[Setting], near: list[_Neighbourhood], Cs: list[float]) -> Array:
        """Return the test rows' total loss, of shape (len(forms), len(Cs))."""
        found = map_sharing_cores(
            lambda job, n_jobs: self._path_losses(*job, Cs, n_jobs),
            list(product(forms, near)),
            self.options.n_jobs,
            "Trying regions",
            self.progress,
        )
        return np.asarray(np.reshape(found, (len(forms), len(near), len(Cs))).sum(axis=1))

    def _path_losses(
        self, form: Setting, near: _Neighbourhood, Cs: list[float], n_jobs: Jobs
    ) -> list[float]:
        train = self.data.take(near.train[: round(form.region_size * _WITH_FRINGE)])
        test, metric = self.data.take(near.test), None
        if np.ptp(train.classes) == 0:
            return [float(test.weights @ log_losses(test.classes == train.classes[0]))] * len(Cs)
        if form.region_metric is not None:
            learner = clone(form.region_metric)
            metric = learner.fit(train.X, train.classes, train.weights, train.groups).metric_
        X = mapped(metric, train.X)
        task = make_task(X, train.y, form.learner, sample_weight=train.weights, n_jobs=n_jobs)
        code, is_known = designed(task, self.code)[1], np.isin(test.classes, train.classes)
        known = test.take(np.flatnonzero(is_known))
        classes, X_test = np.searchsorted(task.labels, known.y), mapped(metric, known.X)
        losses, chances = [], np.zeros(len(is_known))
        for columns in task.fit_path(code, Cs):
            # Uncalibrated, the columns would look best at a C too large for noisy rows.
            scores, stage = columns.scores(X_test, n_jobs), task.decoding_stage(code, columns.scale)
            calibration = calibrate_scores(stage, classes, scores, known.weights)
            probabilities = stage.with_calibration(calibration).probabilities(scores)
            chances[is_known] = probabilities[np.arange(len(classes)), classes]
            losses.append(float(test.weights @ (log_losses(chances) + _FLOOR)))
        return losses


def _row(X: Matrix, place: int) -> Array:
    return as_dense(X[place]).ravel()
