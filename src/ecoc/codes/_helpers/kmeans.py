"""Weighted k-means for the many small groups that subclass designs split.

scikit-learn's takes milliseconds to start, runs OpenMP, which is unsafe before a fork, and sets
the process's BLAS limits behind the back of other threads.
"""

import numpy as np
from sklearn.utils.extmath import row_norms

from ecoc._typing import Array, Matrix, as_dense

_MAX_ROUNDS = 20


def kmeans(points: Matrix, weights: Array, n_clusters: int, rng: np.random.Generator) -> Array:
    """Number each point's cluster. There are fewer clusters if too few points differ."""
    clusters = _seed_clusters(points, weights, n_clusters, rng)
    for _ in range(_MAX_ROUNDS):
        previous, clusters = clusters, nearest(points, centroids(points, weights, clusters))
        if np.array_equal(previous, clusters):
            break
    return _renumbered(clusters)


def centroids(points: Matrix, weights: Array, clusters: Array) -> Array:
    """Return the weighted mean of each cluster that has a point."""
    clusters = _renumbered(clusters)
    members = (np.arange(clusters.max() + 1)[:, None] == clusters) * weights
    return np.asarray(members @ points / members.sum(axis=1, keepdims=True))


def nearest(points: Matrix, centres: Array) -> Array:
    closeness = points @ centres.T
    closeness -= 0.5 * np.einsum("ij,ij->i", centres, centres)
    return np.asarray(closeness.argmax(axis=1))


def _renumbered(clusters: Array) -> Array:
    present = np.bincount(clusters) > 0
    return clusters if present.all() else (np.cumsum(present) - 1)[clusters]


def _seed_clusters(
    points: Matrix, weights: Array, n_clusters: int, rng: np.random.Generator
) -> Array:
    """Cluster by greedy k-means++: of a few far points drawn, the most useful is the next seed."""
    norms = row_norms(points, squared=True)
    clusters, distances = np.zeros(len(weights), dtype=np.intp), np.full(len(weights), np.inf)
    for cluster in range(n_clusters):
        odds = np.cumsum(weights * distances if cluster else weights)
        if odds[-1] <= 1e-12 * (weights @ norms) and cluster:
            break
        drawn = np.searchsorted(odds, odds[-1] * rng.random(3 if cluster else 1))
        seeds = as_dense(points[drawn])
        to_seeds = np.maximum(norms[:, None] + norms[drawn] - 2 * (points @ seeds.T), 0)
        to_seed = to_seeds[:, (weights @ np.minimum(to_seeds, distances[:, None])).argmin()]
        clusters[to_seed < distances] = cluster
        distances = np.minimum(distances, to_seed)
    return clusters
