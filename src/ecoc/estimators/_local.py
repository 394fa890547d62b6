"""A classifier for each region of the data, at a cost that is linear in the samples."""

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, check_scalar, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed

from ecoc._threads import single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix, Progress, Seed
from ecoc._validation import seed_of
from ecoc.engine import Calibration, calibrate_losses
from ecoc.estimators._composite import (
    Labelled,
    ProbabilityClassifier,
    fitted_clone,
    record_inputs,
    training_rows,
)
from ecoc.estimators._partition import Partition, borders
from ecoc.estimators._regions import Regions, class_losses, members_by_region

#: To calibrate, a fifth of some regions' samples is held out, until there are about so many.
_CALIBRATION_SAMPLES = 2000


class LocalClassifier(MetaEstimatorMixin, ProbabilityClassifier):
    """Partition the samples by k-means, and fit a clone of a classifier on each region.

    A sample is answered by the region with the nearest centre, so scale the features first, best
    with `LearnedMetric`. Regions are fitted through joblib: on threads, or by the back end of an
    enclosing ``joblib.parallel_config``, whose workers get only their regions' samples.

    Parameters
    ----------
    estimator : classifier or pipeline
        It needs no ``predict_proba``. It gets rows of numbers without column names, and its own
        ``n_jobs`` is set to 1.
    region_size : int, default=2000
        The mean number of a region's own samples.
    overlap : float, default=0.5
        The fringe, which is the nearest samples beyond a region's border, as a share of its size.
    calibrate : bool, default=True
        Whether to fit a few regions twice, to calibrate the probabilities on held-out samples.
    n_jobs : int, None or "auto", default="auto"
    random_state : int, RandomState or None, default=None
        Seeds the partition. None is 0.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    regions_ : Regions
        The ``centres``, the fitted ``classifiers`` and the calibration.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    regions_: Regions

    def __init__(
        self,
        estimator: Any,
        *,
        region_size: int = 2000,
        overlap: float = 0.5,
        calibrate: bool = True,
        n_jobs: Jobs = "auto",
        random_state: Seed = None,
    ) -> None:
        self.estimator = estimator
        self.region_size = region_size
        self.overlap = overlap
        self.calibrate = calibrate
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        progress: Progress | None = None,
    ) -> Self:
        """Fit every region. Calibration keeps each of `groups` on one side.

        `progress` is called with (what is being done, steps finished, steps in all).
        """
        check_scalar(self.region_size, "region_size", Integral, min_val=2)
        check_scalar(self.overlap, "overlap", Real, min_val=0)
        X, inputs = training_rows(X)
        data = Labelled(X, y, sample_weight, groups)
        labels, classes = data.classes()
        seed = seed_of(self.random_state)
        with single_threaded_blas():
            partition = Partition.of(data.X, classes, self.region_size, self.overlap, seed)
        trials = list(_trials(partition, classes, data.groups, seed)) if self.calibrate else []
        estimator = single_threaded(self.estimator)
        parts = [*partition.samples, *(train for train, _ in trials)]
        jobs = ((estimator, *data.take(samples)) for samples in parts)
        fitted = self._map(fitted_clone, jobs, len(parts), progress)

        classifiers, n_regions = fitted[: len(partition.samples)], len(partition.samples)
        held_out = [
            (_all_losses(model, data.X[test], labels), classes[test], data.weights_of(test))
            for model, (_, test) in zip(fitted[n_regions:], trials, strict=True)
        ]
        class_weights = np.bincount(classes, data.weights).astype(float)
        calibration, smoothing = _calibration(held_out, self.region_size)
        self.regions_ = Regions(
            centres=partition.centres,
            reaches=partition.reaches,
            classifiers=classifiers,
            classes=[np.searchsorted(labels, one.classes_) for one in classifiers],
            class_weights=class_weights,
            calibration=calibration,
            smoothing=smoothing,
        )
        self.classes_ = labels
        record_inputs(self, inputs)
        return self

    @available_if(lambda self: hasattr(self.estimator, "partial_fit"))
    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Pass more samples to the regions that they lie in or near. The partition stays.

        `classes` is ignored, since a new class may come with any call.
        """
        if not hasattr(self, "regions_"):
            return self.fit(X, y, sample_weight)
        data, old = Labelled(self._rows(X), y, sample_weight, None), self.regions_
        owners, outside, neighbours, depths = borders(data.X, old.centres)
        within = depths <= old.reaches[neighbours]
        samples = np.concatenate([np.arange(len(owners)), outside[within]])
        parts = dict(members_by_region(np.concatenate([owners, neighbours[within]])))
        jobs = ((old.classifiers[r], *data.take(samples[part])[:3]) for r, part in parts.items())
        changed = dict(zip(parts, self._map(_updated, jobs, len(parts), None), strict=True))

        classifiers = [changed.get(region, one) for region, one in enumerate(old.classifiers)]
        labels = np.union1d(self.classes_, data.y)
        class_weights = (
            np.bincount(np.searchsorted(labels, data.y), data.weights, len(labels)) * 1.0
        )
        class_weights[np.searchsorted(labels, self.classes_)] += old.class_weights
        places = [np.searchsorted(labels, one.classes_) for one in classifiers]
        self.regions_ = replace(
            old, classifiers=classifiers, classes=places, class_weights=class_weights
        )
        self.classes_ = labels
        return self

    def add_features(self, like: Array) -> Self:
        """Append 0/1 features that were 0 so far, each weighted as the existing one in `like`."""
        old = self.regions_
        self.regions_ = replace(
            old,
            centres=np.pad(old.centres, [(0, 0), (0, len(like))]),
            classifiers=[copy.copy(one).add_features(like) for one in old.classifiers],
        )
        record_inputs(self, {"n_features_in_": self.n_features_in_ + len(like)})
        return self

    def predict_proba(self, X: Any) -> Array:
        """Return a probability above zero for every class, whichever the sample's region."""
        X = self._rows(X)
        return self.regions_.predict_proba(X, self.n_jobs)

    def _map(
        self,
        function: Callable[..., Any],
        jobs: Iterable[tuple[Any, ...]],
        total: int,
        progress: Progress | None,
    ) -> list[Any]:
        n_threads = thread_count(self.n_jobs)
        run = Parallel(n_threads, prefer="threads", return_as="generator", batch_size=1)
        # Dask would scatter arrays that it saw among the arguments, and lose them with a worker.
        calls = (delayed(_on_one_thread)(partial(function, *job)) for job in jobs)
        results, report = [], progress or (lambda *_: None)
        report("Fitting regions", 0, total)
        with single_threaded_blas():  # For this process's threads; each call holds a remote worker.
            for result in run(calls):
                results.append(result)
                report("Fitting regions", len(results), total)
        return results

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self.estimator).input_tags.sparse
        return tags


def single_threaded(estimator: Any) -> Any:
    """Return a clone that leaves the other cores, and their share of the memory, to other fits."""
    given = estimator.get_params()
    names = [name for name in given if name.split("__")[-1] == "n_jobs"]
    return clone(estimator).set_params(**{name: 1 for name in names if given[name] is not None})


def _on_one_thread(call: Callable[[], Any]) -> Any:
    with single_threaded_blas():
        return call()


def _updated(classifier: Any, X: Matrix, y: Array, weights: Array | None) -> Any:
    given = {} if weights is None else {"sample_weight": weights}
    return copy.deepcopy(classifier).partial_fit(X, y, **given)


def _trials(
    partition: Partition, classes: Array, groups: Array | None, seed: int
) -> Iterator[tuple[Array, Array]]:
    """Yield, for a few regions, samples to fit on and samples of their own to test on."""
    rng, n_held = np.random.default_rng(seed), 0
    numbers = (
        np.arange(len(classes)) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    is_held = (rng.random(numbers.max() + 1) < 0.2)[numbers]
    for region in rng.permutation(len(partition.samples)):
        samples = partition.samples[region]
        train = samples[~is_held[samples]]
        test = samples[is_held[samples] & (partition.owners[samples] == region)]
        if len(test) and len(np.unique(classes[train])) > 1:
            yield train, test
            if (n_held := n_held + len(test)) >= _CALIBRATION_SAMPLES:
                return


def _all_losses(classifier: Any, X: Matrix, labels: Array) -> Array:
    """Return `class_losses` for all the classes: infinite for those that it lacks."""
    losses = np.full((X.shape[0], len(labels)), np.inf)
    losses[:, np.searchsorted(labels, classifier.classes_)] = class_losses(classifier, X)
    return losses


def _calibration(
    held_out: list[tuple[Array, Array, Array]], size: int
) -> tuple[Calibration, float]:
    """Also return the chance of a class that the region has never shown."""
    least = 0.5 / (size + 1)  # Jeffreys' estimate after no such case.
    if not held_out:
        return Calibration(), least
    losses, classes, weights = map(np.concatenate, zip(*held_out, strict=True))
    surprises = np.average(np.isinf(losses[np.arange(len(classes)), classes]), weights=weights)
    return calibrate_losses(losses, classes, weights), float(np.clip(surprises, least, 0.5))
