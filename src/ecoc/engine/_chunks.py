"""The one loop that scores and decodes any number of samples in bounded memory."""

from collections.abc import Callable

import numpy as np

from ecoc._native.arrays import PADDING, even_parts
from ecoc._threads import map_on_threads, quiet_blas, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners import ColumnModel, KernelColumns, LinearColumns, take_rows

# Scores held at once (64 MB), and scores or losses that one thread decodes at a time.
_CHUNK_CELLS = 2**23
_TILE_CELLS = 2**17
#: From so many kernel columns on, a thread scores and decodes at least so many samples together.
_MANY_COLUMNS, _KERNEL_SAMPLES = 256, 128


def map_chunks(
    decode: Callable[[Array], Array],
    X: Matrix,
    code_book: Array,
    n_jobs: Jobs,
    columns: ColumnModel | None = None,
) -> Array:
    """Return ``decode(columns.scores(X))``. Without `columns`, X holds the scores themselves."""
    n_samples, width = X.shape[0], max(*code_book.shape, columns.n_columns if columns else 0)
    step, tile = max(PADDING, _CHUNK_CELLS // width), max(PADDING, _TILE_CELLS // width)
    # Where a score costs little, it pays to decode the scores while they are in the CPU's cache.
    by_tile = isinstance(columns, LinearColumns)
    if isinstance(columns, KernelColumns) and width >= _MANY_COLUMNS and isinstance(X, np.ndarray):
        tile = min(step, max(tile, _KERNEL_SAMPLES))
        by_tile = n_samples > tile

    def decode_tile(part: Matrix) -> Array:
        return decode(columns.scores(part, 1) if columns and by_tile else part)

    for start in range(0, n_samples or 1, step):
        chunk = X if n_samples <= step else take_rows(X, slice(start, start + step))
        if columns and not by_tile:
            chunk = columns.scores(chunk, n_jobs)
        if n_samples <= tile:
            with quiet_blas(n_samples * code_book.size):
                return decode(columns.scores(chunk, n_jobs) if columns and by_tile else chunk)
        n_threads = thread_count(n_jobs)
        tiles = [chunk[part] for part in even_parts(chunk.shape[0], tile, n_threads)]
        with single_threaded_blas():
            results = map_on_threads(decode_tile, tiles, n_threads)
        if start == 0:
            out = np.empty((n_samples, *results[0].shape[1:]), dtype=results[0].dtype)
        np.concatenate(results, out=out[start : start + step])
    return out
