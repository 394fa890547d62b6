"""Regions for a large table: their size, metric and C are tried on a few neighbourhoods."""

from dataclasses import replace
from itertools import product

import numpy as np
from sklearn.base import clone

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.engine import calibrate_losses, grouped_folds, make_task
from ecoc.estimators import DesignedFold, LearnedMetric, Member, distances_from
from ecoc.tabular.selection._blending import log_losses
from ecoc.tabular.selection._candidates import SearchOptions, Setting, mapped
from ecoc.tabular.selection._choice import ChosenModel
from ecoc.tabular.selection._encoded import Encoded
from ecoc.tabular.selection._side_by_side import map_sharing_cores

#: Small regions have a metric each, and suit clean data. Large ones share it, and suit noise.
_SMALL, _LARGE = 1500, 4000
_FRINGE = 1.5
#: Denser data bear a larger C than the sample on which it was tuned.
_C_FACTORS = (0.25, 1.0, 4.0)
#: What is slower to fit must win clearly: metrics by this factor, and C by this power of itself.
_COSTLY_METRICS, _COSTLY_C = 1.05, 0.003
#: It is added to each row's loss, so that next to no loss does not make small gains look clear.
_FLOOR = 0.01
#: One neighbourhood is tried for so many rows, within these limits.
_ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS = 25_000, 2, 6
#: Each row's own region is known to every candidate, so all are tested on that many nearest rows.
_TEST_REACH = _SMALL


def fit_regions(
    choice: ChosenModel, data: Encoded, options: SearchOptions, progress: Progress | None
) -> tuple[ChosenModel, list[Member]]:
    """Give each setting regions, and fit them."""
    report = progress or (lambda *_: None)
    settings, members = list[Setting](), list[Member]()
    for setting, weight in zip(choice.settings, choice.weights, strict=True):
        report("Learning metrics", len(members), len(choice.settings))
        if setting.metric is not None:
            setting = replace(setting, metric=clone(setting.metric).set_params(n_steps=100))
        metric = setting.learned_on(data)
        # Support vectors are most of a large model, and the solver works in float32 anyway.
        X = mapped(metric, data.X.astype(np.float32, copy=False))
        setting = _validated(setting, choice, replace(data, X=X), options, progress)
        local = choice.classifier(setting, data, options)
        local.fit(X, data.y, data.sample_weights, data.groups, progress=progress)
        settings.append(setting)
        members.append(Member(metric=metric, classifier=local, weight=float(weight)))
    return replace(choice, settings=settings), members


def _validated(
    setting: Setting,
    choice: ChosenModel,
    data: Encoded,
    options: SearchOptions,
    progress: Progress | None,
) -> Setting:
    forms = [replace(setting, region_size=_LARGE * (4 if data.is_text else 1))]
    if setting.metric is not None and isinstance(data.X, np.ndarray):
        own = LearnedMetric(**setting.metric.get_params()).set_params(numeric_features=None)
        own.set_params(n_steps=32, scaling="standard" if own.scaling == "robust" else own.scaling)
        gamma = {} if "gamma" in options.fixed else {"gamma": 1.0}
        learner = clone(setting.learner).set_params(**gamma)
        forms.append(Setting(setting.metric, learner, _SMALL, own))
    factors = (1.0,) if "C" in options.fixed else _C_FACTORS
    Cs = [setting.learner.C * factor for factor in factors]
    if data.is_text or not (trials := _neighbourhoods(data, options.seed)):
        return forms[0]

    def losses(job: tuple[Setting, tuple[Array, Array]], n_jobs: Jobs) -> Array:
        form, (train, test) = job
        part = data.take(np.append(test, train[: round(form.region_size * _FRINGE)]))
        return _held_out_losses(form, choice, part, len(test), Cs, n_jobs)

    jobs = list(product(forms, trials))
    found = map_sharing_cores(losses, jobs, options.n_jobs, "Trying regions", progress)
    tested = data.take(np.concatenate([test for _, test in trials]))
    costs = {}
    for place, form in enumerate(forms):
        for C, pooled in zip(
            Cs, np.hstack(found[place * len(trials) :][: len(trials)]), strict=True
        ):
            calibration = calibrate_losses(pooled, tested.classes, tested.weights)
            chances = calibration.probabilities(pooled)[np.arange(len(pooled)), tested.classes]
            handicap = _COSTLY_METRICS**place * C**_COSTLY_C
            costs[form, C] = tested.weights @ (log_losses(chances) + _FLOOR) * handicap
    form, C = min(costs, key=costs.__getitem__)
    return replace(form, learner=clone(form.learner).set_params(C=C))


def _neighbourhoods(data: Encoded, seed: int) -> list[tuple[Array, Array]]:
    """Return training rows, nearest first, and test rows around a few random rows."""
    n_rows, rng = len(data.classes), np.random.default_rng(seed)
    n_trials = int(np.clip(n_rows // _ROWS_PER_TRIAL, _LEAST_TRIALS, _MOST_TRIALS))
    trials = []
    for anchor in rng.choice(n_rows, 4 * n_trials):
        distances = distances_from(data.X, _row(data.X, anchor))
        near = np.argpartition(distances, min(2 * _LARGE, n_rows - 1))[: 2 * _LARGE]
        near = near[np.argsort(distances[near], kind="stable")]
        core = near[:_TEST_REACH]
        classes = np.unique(data.classes[core], return_inverse=True)[1]
        # Where nearly all rows are of one class, every candidate is right.
        if np.bincount(classes).max() < 0.98 * len(core) and (
            folds := grouped_folds(classes, data.groups[core], seed, 1, n_folds=3)
        ):
            test = core[folds[0][1]]
            trials.append((near[~np.isin(data.groups[near], data.groups[test])], test))
            if len(trials) == n_trials:
                break
    return trials


def _held_out_losses(
    form: Setting, choice: ChosenModel, part: Encoded, n_test: int, Cs: list[float], n_jobs: Jobs
) -> Array:
    """Return the losses of the first rows, of shape (len(Cs), n_test, n_classes)."""
    test, train = np.split(np.arange(len(part.classes)), [n_test])
    X = part.X
    if form.region_metric is not None:
        seen = part.take(train)
        metric = clone(form.region_metric).fit(seen.X, seen.classes, seen.weights, seen.groups)
        X = metric.transform(X)
    task = make_task(X, part.classes, form.learner, sample_weight=part.weights, n_jobs=n_jobs)
    losses = np.full((len(Cs), n_test, len(part.labels)), np.inf)
    losses[..., task.labels] = DesignedFold.of(task, choice.code, train).held_out_losses(
        task, Cs, test
    )
    return losses


def _row(X: Matrix, place: int) -> Array:
    return np.asarray(X[place] if isinstance(X, np.ndarray) else X[place].toarray().ravel())
