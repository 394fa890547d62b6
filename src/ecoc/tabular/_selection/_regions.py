"""Regions for a large table: their learner, size, metric and C are chosen by trial fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from sklearn.base import clone

from ecoc._typing import Array, Jobs, Progress
from ecoc.codes import CodeLike
from ecoc.estimators import KernelLogistic, LearnedMetric, LocalClassifier, Member
from ecoc.tabular._selection._blending import log_losses
from ecoc.tabular._selection._candidates import SearchOptions, Setting, class_tree
from ecoc.tabular._selection._choice import ChosenModel, classifier_for
from ecoc.tabular._selection._encoded import Encoded
from ecoc.tabular._selection._neighbourhoods import MappedRows, Neighbourhood
from ecoc.tabular._selection._side_by_side import map_sharing_cores
from ecoc.tabular._selection._tiny_classes import hard_margin_weights
from ecoc.tabular._splits import stratified_sample

#: An SVM's small regions have a metric each, and its large ones share it.
_SMALL, _LARGE = 1500, 4000
#: Kernel logistic regression costs the same for a row in any region, and does best in large ones.
_LOGISTIC_SIZE, _LOGISTIC_GAMMA = 6000, 0.6
#: Tuning SVMs takes longer than all else, so first one is tried with this C. They are tuned if it
#: saves this share of the logistic model's loss, or if that model's own estimate of C is so high
#: that the borders must be sharper than its few landmarks can draw.
_TRIAL_C, _PROMISING_GAIN, _SHARP_C = 15.0, 0.01, 50.0
#: If it saves this share, logistic regression is given up.
_DECISIVE_GAIN = 0.05
#: Multiples of the C that was tuned on a sample, which is far sparser than the table.
_C_FACTORS = (0.25, 1.0, 4.0)
#: What is slower to fit must lower the loss clearly: own metrics, all rows and a second SVM by
#: these factors.
_COSTLY_METRICS, _COSTLY_ROWS, _COSTLY_AVERAGE = 1.05, 1.02, 1.08
#: A few trials are a noisy guide, so they overrule the likelier choice only by this factor.
_CLEAR = 1.015
#: It is added to each row's loss, so that next to no loss does not make small gains look clear.
_FLOOR = 0.1
#: Where classes overlap, most rows are support vectors. More rows than this then swell the model
#: and may teach it nothing.
_PLENTY_OF_ROWS = 400_000


@dataclass(frozen=True, eq=False)
class _Candidate:
    setting: Setting
    rows: MappedRows


class RegionSearch:
    def __init__(self, options: SearchOptions, data: Encoded, progress: Progress | None) -> None:
        self._options, self._data, self._progress = options, data, progress
        self._by_metric: dict[str, MappedRows] = {}
        self._fitted: dict[_Candidate, LocalClassifier] = {}

    def fitted(
        self, search: Callable[[], tuple[ChosenModel, float]]
    ) -> tuple[ChosenModel, list[Member]]:
        """Choose and fit. Only if SVMs stand a chance are they tuned, by `search` on a sample.

        That also returns the factor by which an average of its settings beats the best of them.
        Where the trials are close, a logistic model comes last, with half of the weight.
        """
        logistic, svm_gain = self._best_logistic()
        if logistic is not None and svm_gain < _PROMISING_GAIN:
            regions = self._regions(logistic, "ova").regions_.classifiers
            if np.median([one.members_[0].classifier.C_ for one in regions]) < _SHARP_C:
                return self._assembled([logistic], np.ones(1), "ova")
        choice, gain_of_averaging = search()
        choice = choice.weightiest(2)
        candidates, shares = self._under_metrics(choice.settings), choice.weights
        if len(candidates) > 1 and gain_of_averaging < _COSTLY_AVERAGE:
            # Settings that were level on the sample need not be at the table's own density.
            near = candidates[0].rows.survey
            shared = [replace(one, setting=self._forms(one)[0]) for one in candidates]
            best = self._losses(shared, near, choice.code).argmin() if near else 0
            candidates, shares = [candidates[best]], np.ones(1)
        candidates = [self._tuned(one, choice.code) for one in candidates]
        if logistic is not None and svm_gain < _DECISIVE_GAIN:
            candidates, shares = [*candidates, logistic], np.append(shares, 1) / 2
        return self._assembled(candidates, shares, choice.code)

    def _best_logistic(self) -> tuple[_Candidate | None, float]:
        """Return it if one may be used, and the share of its loss that an untuned SVM saves."""
        if not self._options.is_learner_open(self._data):
            return None, 0.0
        svms = self._under_metrics(self._options.settings(self._data))
        if not (near := svms[0].rows.survey):
            return None, 0.0
        candidates = [replace(one, setting=self._logistic_form(one.setting)) for one in svms]
        chances = self._chances(candidates, near, "ova")[:, 0]
        best = (self._mean_losses(chances, near) * _CLEAR ** np.arange(len(svms))).argmin()
        learner = clone(svms[best].setting.learner).set_params(C=_TRIAL_C, gamma=1.0)
        svm = replace(svms[best], setting=replace(self._forms(svms[best])[0], learner=learner))
        others = self._chances([svm], near, class_tree(0, self._options.seed))[0, 0]
        mixtures = np.array([chances[best], (chances[best] + others) / 2, others])
        alone, *with_svm = self._mean_losses(mixtures, near)
        # Its own metric adapts a region to a part of the table that is unlike the rest.
        form = replace(candidates[best].setting, region_metric=_region_metric(svm.setting))
        return replace(candidates[best], setting=form), 1 - float(min(with_svm) / alone)

    def _logistic_form(self, setting: Setting) -> Setting:
        kernel, seed = setting.learner.kernel, self._options.seed
        learner = KernelLogistic(kernel=kernel, gamma=_LOGISTIC_GAMMA, random_state=seed)
        return replace(setting, learner=learner, region_size=_LOGISTIC_SIZE)

    def _tuned(self, svm: _Candidate, code: CodeLike) -> _Candidate:
        """Give an SVM regions and a C."""
        forms = [replace(svm, setting=form) for form in self._forms(svm)]
        if self._data.is_text or not (near := svm.rows.neighbourhoods):
            return forms[0]
        factors = (1.0,) if "C" in self._options.fixed else _C_FACTORS
        Cs = svm.setting.learner.C * np.array(factors)
        losses = self._losses(forms, near, code, Cs.tolist())
        handicaps = _COSTLY_METRICS ** np.arange(len(forms))[:, None] * _CLEAR ** (
            np.array(factors) != 1
        )
        best = np.unravel_index((losses * handicaps).argmin(), losses.shape)
        form = forms[best[0]].setting
        form = replace(form, learner=clone(form.learner).set_params(C=float(Cs[best[1]])))
        if len(self._data.classes) > 1.5 * _PLENTY_OF_ROWS:
            thinned = replace(svm, setting=replace(form, n_rows=_PLENTY_OF_ROWS))
            if self._losses([thinned], near, code).item() <= _COSTLY_ROWS * losses[best]:
                return thinned
        return replace(svm, setting=form)

    def _forms(self, svm: _Candidate) -> list[Setting]:
        setting = svm.setting
        shared = replace(setting, region_size=_LARGE * (4 if self._data.is_text else 1))
        if setting.metric is None or not isinstance(svm.rows.data.X, np.ndarray):
            return [shared]
        metric = _region_metric(setting)
        gamma = {} if "gamma" in self._options.fixed else {"gamma": 1.0}
        learner = clone(setting.learner).set_params(**gamma)
        return [shared, replace(setting, learner=learner, region_size=_SMALL, region_metric=metric)]

    def _under_metrics(self, settings: list[Setting]) -> list[_Candidate]:
        """Learn each setting's metric on all the rows, unless that has been done."""
        settings = [
            replace(one, metric=one.metric and clone(one.metric).set_params(n_steps=100))
            for one in settings
        ]
        names = [f"{one.metric!r} {one.ignores_text}" for one in settings]
        new = {n: one for n, one in zip(names, settings, strict=True) if n not in self._by_metric}
        learned = map_sharing_cores(
            lambda one, _: MappedRows.of(one, self._data, self._options.seed),
            list(new.values()),
            self._options.n_jobs,
            "Learning metrics",
            self._progress,
        )
        self._by_metric.update(zip(new, learned, strict=True))
        return [_Candidate(one, self._by_metric[n]) for n, one in zip(names, settings, strict=True)]

    def _chances(
        self,
        candidates: list[_Candidate],
        near: list[Neighbourhood],
        code: CodeLike,
        Cs: list[float] | None = None,
    ) -> Array:
        """Return the test rows' chances, of shape (candidates, Cs, rows). No `Cs` is their own."""
        samples = {one: self._sample(one.setting) for one in candidates}

        def trial(job: tuple[_Candidate, Neighbourhood], n_jobs: Jobs) -> Array:
            form, rows = job[0].setting, job[0].rows
            own = rows.around(job[1], samples[job[0]])
            return rows.chances(form, own, code, Cs or [form.learner.C], n_jobs)

        jobs = list(product(candidates, near))
        found = map_sharing_cores(
            trial, jobs, self._options.n_jobs, "Trying regions", self._progress
        )
        return np.stack(np.hsplit(np.hstack(found), len(candidates)))

    def _losses(
        self,
        candidates: list[_Candidate],
        near: list[Neighbourhood],
        code: CodeLike,
        Cs: list[float] | None = None,
    ) -> Array:
        return self._mean_losses(self._chances(candidates, near, code, Cs), near)

    def _mean_losses(self, chances: Array, near: list[Neighbourhood]) -> Array:
        weights = self._data.weights[np.concatenate([one.test for one in near])]
        return np.asarray(log_losses(chances) @ weights / weights.sum() + _FLOOR)

    def _sample(self, form: Setting) -> Array | None:
        classes, seed = self._data.classes, self._options.seed
        return stratified_sample(classes, form.n_rows, seed) if form.n_rows else None

    def _regions(self, candidate: _Candidate, code: CodeLike) -> LocalClassifier:
        if candidate not in self._fitted:
            setting, data = candidate.setting, candidate.rows.data
            if (sample := self._sample(setting)) is not None:
                data = data.take(sample)
            local = classifier_for(setting, code, data, self._options)
            weights = hard_margin_weights(data, setting.learner)
            local.fit(data.X, data.y, weights, data.groups, progress=self._progress)
            self._fitted[candidate] = local
        return self._fitted[candidate]

    def _assembled(
        self, candidates: list[_Candidate], shares: Array, code: CodeLike
    ) -> tuple[ChosenModel, list[Member]]:
        members = [
            Member(metric=one.rows.metric, classifier=self._regions(one, code), weight=float(share))
            for one, share in zip(candidates, shares, strict=True)
        ]
        settings = [one.setting for one in candidates]
        return ChosenModel(settings=settings, weights=shares, code=code), members


def _region_metric(setting: Setting) -> LearnedMetric:
    """Return a brief second metric, for rows that the setting's own has mapped."""
    assert setting.metric is not None
    scaling = "standard" if setting.metric.scaling == "robust" else setting.metric.scaling
    metric: LearnedMetric = clone(setting.metric).set_params(n_steps=32, scaling=scaling)
    return metric
