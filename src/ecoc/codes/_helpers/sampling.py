"""The samples that a data-driven design looks at."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array
from ecoc.engine import Task

#: These designs hold several tables with an entry for each pair of classes.
MAX_CLASSES = 5_000
#: However rare a class is, this many of its samples are drawn.
_MIN_PER_CLASS = 8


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
    quotas = np.maximum(counts * max_samples // n_samples, _MIN_PER_CLASS)
    order = np.lexsort((rng.permutation(n_samples), task.y))
    ranks = np.arange(n_samples) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.sort(order[ranks < np.repeat(quotas, counts)])
