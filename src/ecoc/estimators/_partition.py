"""Cutting samples into regions of about one size, each with a fringe from its neighbours."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.engine import class_sample
from ecoc.estimators._regions import (
    members_by_region,
    nearest_centres,
    origin_and_tie,
    relative_distances,
)

#: k-means works on so many samples per centre.
_SAMPLES_PER_CENTRE, _LLOYD_STEPS = 100, 10
#: A sample can be in the fringes of this many regions.
_NEIGHBOURS = 3
#: A region of one class also gets so many of the nearest samples of other classes.
_OPPONENTS, _OPPONENT_POOL = 20, 20_000
#: Equal samples cannot be cut apart. A region keeps at most this many times its size of them.
_MOST_EXCESS = 8


@dataclass(frozen=True, eq=False)
class Partition:
    centres: Array
    #: Per region: how far beyond its border its fringe reaches.
    reaches: Array
    #: Each sample's own region.
    owners: Array
    #: Per region: the samples to fit on, which are of two classes at least.
    samples: list[Array]

    @classmethod
    def of(cls, X: Matrix, classes: Array, size: int, overlap: float, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        centres = _centres(X, max(round(len(classes) / size), 1), rng)
        owners, outside, neighbours, depths = borders(X, centres)
        by_depth = np.argsort(depths, kind="stable")
        near = dict(members_by_region(neighbours[by_depth]))
        pool = class_sample(classes, max(_OPPONENT_POOL // (classes.max() + 1), 5), rng)
        samples, reaches = [], np.zeros(len(centres))
        for region, own in members_by_region(owners):
            if len(own) > _MOST_EXCESS * size:
                own = _thinned(own, classes[own], _MOST_EXCESS * size, rng)
            n_fringe = round(overlap * max(size, 2 * size - len(own)))
            if len(fringe := by_depth[near.get(region, own[:0])[:n_fringe]]):
                reaches[region] = depths[fringe[-1]]
            chosen = np.concatenate([own, outside[fringe]])
            if (classes[chosen] == classes[own[0]]).all():
                others = pool[classes[pool] != classes[own[0]]]
                nearest = np.argsort(distances_from(X[others], centres[region]), kind="stable")
                chosen = np.concatenate([chosen, others[nearest[:_OPPONENTS]]])
            samples.append(np.sort(chosen))
        return cls(centres, reaches, owners, samples)


def borders(X: Matrix, centres: Array) -> tuple[Array, Array, Array, Array]:
    """Return each sample's region, and three arrays with an entry per sample and nearby region.

    These hold the sample, that other region, and the sample's distance from their border.
    """
    n_near = min(_NEIGHBOURS, len(centres) - 1)
    owners = nearest_centres(X, centres)
    neighbours = np.empty((len(owners), n_near), np.int32)
    depths = np.empty(neighbours.shape, np.float32)
    gaps = np.sqrt([((centres - centre) ** 2).sum(axis=1) for centre in centres]) + 1e-300
    for chunk, distances in relative_distances(X, centres, origin_and_tie(centres)[0]):
        everyone, own = np.arange(len(distances)), owners[chunk]
        least, distances[everyone, own] = distances[everyone, own], np.inf
        for rank in range(n_near):
            neighbours[chunk, rank] = other = distances.argmin(axis=1)
            depths[chunk, rank] = (distances[everyone, other] - least) / (2 * gaps[own, other])
            distances[everyone, other] = np.inf
    return owners, np.arange(len(owners)).repeat(n_near), neighbours.ravel(), depths.ravel()


def distances_from(X: Matrix, point: Array) -> Array:
    """Return the samples' squared distances from a point, up to a constant."""
    if is_sparse(X):
        return np.asarray(X.power(2).sum(axis=1)).ravel() - 2 * (X @ point)
    offsets = X - point
    return np.asarray(np.einsum("ij,ij->i", offsets, offsets))


def _centres(X: Matrix, n_centres: int, rng: np.random.Generator) -> Array:
    """Lloyd's k-means, except that the centres of small cells move into the largest ones."""
    X = X[rng.permutation(X.shape[0])[: n_centres * _SAMPLES_PER_CENTRE]].astype(np.float64)
    centres, usual = as_dense(X[:n_centres]).copy(), X.shape[0] / n_centres
    for step in range(_LLOYD_STEPS):
        owners = nearest_centres(X, centres)
        counts = np.bincount(owners, minlength=n_centres)
        entries = 1 / counts[owners], (owners, np.arange(len(owners)))
        means = sparse.csr_matrix(entries, (n_centres, len(owners))) @ X
        centres[counts > 0] = as_dense(means)[counts > 0]
        order = np.argsort(counts, kind="stable")
        for small, large in zip(order, order[::-1], strict=True):
            if step >= _LLOYD_STEPS - 2 or counts[large] < 1.5 * usual or counts[small] > usual / 2:
                break
            towards = as_dense(X[rng.choice(np.flatnonzero(owners == large), 1)])[0]
            centres[small] = 0.9 * centres[large] + 0.1 * towards
    return centres[np.unique(nearest_centres(X, centres))]


def _thinned(samples: Array, classes: Array, size: int, rng: np.random.Generator) -> Array:
    """Keep about `size` samples at random, and a few of every class."""
    kept = np.union1d(rng.permutation(len(samples))[:size], class_sample(classes, 5, rng))
    return np.asarray(samples[kept])
