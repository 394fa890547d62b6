"""Fitted regions as plain data: route each sample to the nearest centre, and ask its classifier."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix, is_sparse
from ecoc.engine import Calibration

_CHUNK_CELLS = 2**17
#: Distances this close, relative to the centres' spread, are tied. BLAS rounds a sample's
#: distances differently from batch to batch, which must not change its region.
_TIE = 1e-9
_LEAST_PROBABILITY = 1e-300


@dataclass(frozen=True, eq=False, kw_only=True)
class Regions:
    centres: Array
    #: Per region: how far beyond its border the samples that it was fitted on reach.
    reaches: Array
    classifiers: list[Any]
    #: Per region, the indices of its classifier's classes among all classes.
    classes: list[Array]
    #: The total weight of each class.
    class_weights: Array
    #: It maps a region's `class_losses` to probabilities,
    calibration: Calibration
    #: and then this share of them is replaced by the classes' frequencies.
    smoothing: float

    def predict_proba(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        prior = self.class_weights / self.class_weights.sum()
        probabilities = np.tile(self.smoothing * prior, (X.shape[0], 1))

        def answer(part: tuple[int, Array]) -> None:
            region, samples = part
            losses = class_losses(self.classifiers[region], X[samples])
            shares = (1 - self.smoothing) * self.calibration.probabilities(losses)
            probabilities[np.ix_(samples, self.classes[region])] += shares

        with single_threaded_blas():
            parts = list(members_by_region(nearest_centres(X, self.centres)))
            map_on_threads(answer, parts, thread_count(n_jobs))
        return probabilities


def class_losses(classifier: Any, X: Matrix) -> Array:
    """Return how far each class falls short of the best, in whatever the classifier offers."""
    if hasattr(classifier, "predict_proba"):
        scores = np.log(np.maximum(classifier.predict_proba(X), _LEAST_PROBABILITY, dtype=float))
    elif hasattr(classifier, "decision_function"):
        scores = np.asarray(classifier.decision_function(X), dtype=float)
        scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
    else:
        scores = 1.0 * (classifier.predict(X)[:, None] == classifier.classes_)
    return np.asarray(scores.max(axis=1, keepdims=True) - scores)


def origin_and_tie(centres: Array) -> tuple[Array, float]:
    """Return the point to measure from, and how close two squared distances must be to tie.

    Neither is swayed by a centre that lies far off, on an outlier.
    """
    origin = centres[((centres - centres.mean(axis=0)) ** 2).sum(axis=1).argmin()]
    spreads = np.sort(((centres - origin) ** 2).sum(axis=1))
    return origin, _TIE * float(spreads[len(spreads) // 2])


def relative_distances(X: Matrix, centres: Array, origin: Array) -> Iterator[tuple[slice, Array]]:
    """Yield chunks of samples, with their squared distances less a constant for each sample."""
    directions = np.ascontiguousarray(-2 * (centres - origin).T)
    offsets = (directions**2).sum(axis=0) / 4
    if is_sparse(X):
        offsets -= origin @ directions
    step = max(_CHUNK_CELLS // len(centres), 64)
    for start in range(0, X.shape[0], step):
        chunk = slice(start, start + step)
        distances = (X[chunk] if is_sparse(X) else X[chunk] - origin) @ directions
        distances += offsets
        yield chunk, distances


def nearest_centres(X: Matrix, centres: Array) -> Array:
    nearest, (origin, tie) = np.empty(X.shape[0], np.intp), origin_and_tie(centres)
    for chunk, distances in relative_distances(X, centres, origin):
        nearest[chunk] = (distances <= distances.min(axis=1, keepdims=True) + tie).argmax(axis=1)
    return nearest


def members_by_region(regions: Array) -> Iterator[tuple[int, Array]]:
    """Yield each region that occurs, and where."""
    order = np.argsort(regions, kind="stable")
    found, starts = np.unique(regions[order], return_index=True)
    return zip(found.tolist(), np.split(order, starts[1:]), strict=False)
