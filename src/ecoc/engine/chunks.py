"""Scoring and decoding any number of rows in bounded memory."""

from collections.abc import Callable

import numpy as np

from ecoc._threads import map_on_threads, quiet_blas, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners.base import ColumnModel
from ecoc.learners.rows import take_rows

# Scores held at once (64 MB), and scores or losses that one thread decodes at a time.
_CHUNK_CELLS = 2**23
_TILE_CELLS = 2**17
_LEAST_ROWS = 16


def read_scores(
    model: ColumnModel, X: Matrix, read: Callable[[Array], Array], n_classes: int, n_jobs: Jobs
) -> Array:
    """Return ``read(model.scores(X))``, holding the scores of one chunk of rows at a time."""
    n_rows = X.shape[0]
    step = max(_LEAST_ROWS, _CHUNK_CELLS // max(model.n_columns, n_classes))

    def read_chunk(rows: Matrix) -> Array:
        return model.read(rows, lambda s, jobs: read_tiles(s, read, n_classes, jobs), n_jobs)

    if n_rows <= step:
        return read_chunk(X)
    for start in range(0, n_rows, step):
        chunk = read_chunk(take_rows(X, slice(start, start + step)))
        if start == 0:
            results = np.empty((n_rows, *chunk.shape[1:]), dtype=chunk.dtype)
        results[start : start + step] = chunk
    return results


def read_tiles(
    scores: Array, read: Callable[[Array], Array], n_classes: int, n_jobs: Jobs
) -> Array:
    """Return ``read(scores)``, computed on threads in tiles that fit the processor's cache."""
    step = max(_LEAST_ROWS, _TILE_CELLS // max(scores.shape[1], n_classes))
    if len(scores) <= step:
        with quiet_blas(scores.size * n_classes):
            return read(scores)
    tiles = [scores[start : start + step] for start in range(0, len(scores), step)]
    with single_threaded_blas():
        return np.concatenate(map_on_threads(read, tiles, thread_count(n_jobs)))
