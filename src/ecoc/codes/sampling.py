"""The samples that a data-driven design looks at, and their place in a Euclidean space."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array, Matrix
from ecoc.codes.features import design_features
from ecoc.engine import Task

#: These designs hold several tables with an entry for each pair of classes.
MAX_CLASSES = 5_000
#: However rare a class is, this many of its rows are sampled.
_LEAST_PER_CLASS = 8
_LANDMARKS = 256


def design_sample(task: Task, max_samples: int | None, rng: np.random.Generator) -> Array:
    """Return the sorted indices of about `max_samples` samples, in the classes' proportions."""
    if task.n_classes > MAX_CLASSES:
        raise ValueError(
            f"This design takes {MAX_CLASSES:,} classes at most; y has {task.n_classes:,}. "
            'Use "hecoc" or "dense".'
        )
    n_samples = len(task.y)
    if max_samples is not None:
        check_scalar(max_samples, "max_samples", Integral, min_val=2)
    if max_samples is None or n_samples <= max_samples:
        return np.arange(n_samples)
    counts = np.bincount(task.y)
    quotas = np.maximum(counts * max_samples // n_samples, _LEAST_PER_CLASS)
    order = np.lexsort((rng.permutation(n_samples), task.y))
    ranks = np.arange(n_samples) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[ranks < np.repeat(quotas, counts)])


def design_points(task: Task, samples: Array | None = None) -> Matrix:
    """Return standardised features or, given a kernel, coordinates in its feature space.

    Those are projections on the span of some evenly spaced samples (Nystroem's method).
    """
    if not task.pairwise:
        return design_features(task, samples)
    rows = np.arange(len(task.y)) if samples is None else samples
    landmarks = rows[np.linspace(0, len(rows) - 1, min(len(rows), _LANDMARKS), dtype=int)]
    values, vectors = np.linalg.eigh(design_features(task, landmarks))
    kept = values > 1e-10 * np.abs(values).max()
    if not kept.any():
        return np.zeros((len(rows), 1))
    return task.X[np.ix_(rows, landmarks)] @ (vectors[:, kept] / np.sqrt(values[kept]))
