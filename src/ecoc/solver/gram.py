"""The whole kernel matrix at once, which symmetry makes as cheap as half of its rows."""

import numpy as np

from ecoc._native.compiling import compiled_loop
from ecoc._native.simd import PADDING
from ecoc._threads import map_on_threads
from ecoc._typing import Array
from ecoc.solver.frame import AS_IS, GIVEN, PRODUCTS, SPARSE_PRODUCTS, Formula, Rows
from ecoc.solver.spread import Spread, empty_spread
from ecoc.solver.state import Source
from ecoc.solver.tiles import Targets, kernel_tile
from ecoc.solver.whole import mirror

#: The rows of the matrix that one program pays for: support vectors multiply with the features.
_ROWS_PER_FEATURE, _MOST_ROWS_EACH = 1.5, 400
#: With fewer features, a linear kernel sums the rows that moved, and wants few kernel rows.
_LEAST_LINEAR_FEATURES = 512
_STRIP_ROWS = 96
#: Multiplications that are worth starting threads for.
_LEAST_WORK = 2e7


def gram_pays(source: Source, n_programs: int, share: float) -> bool:
    """Whether programs over this share of the rows are likely to want most of the matrix."""
    formula, n_features = source.formula, source.rows.values.shape[1]
    if formula.pairing == GIVEN or not (source.costly or share == 1):
        return False
    if formula.pairing == SPARSE_PRODUCTS and share <= 0.5:
        return False  # Small programs compute only half of their squares as it is.
    linear = formula.pairing == PRODUCTS and formula.finish == AS_IS
    if linear and n_features < _LEAST_LINEAR_FEATURES:
        return False
    rows_each = min(_ROWS_PER_FEATURE * n_features, _MOST_ROWS_EACH)
    return rows_each * n_programs * share >= len(source.targets.ids)


def with_gram(source: Source, n_threads: int) -> Source:
    """Return the source with its cache given over to the matrix, if that fits."""
    cache, n_rows = source.cache, len(source.targets.ids)
    size = n_rows * (n_rows | PADDING)
    if size > cache.capacity:
        return source
    gram = cache.values[:size].reshape(n_rows, -1)
    cache.directory[:] = 0  # Its entries are about to be overwritten.
    fill_gram(source.formula, source.rows, source.targets, gram, n_threads)
    return source._replace(gram=gram)


def fill_gram(formula: Formula, rows: Rows, targets: Targets, gram: Array, n_threads: int) -> None:
    """Write the kernel among the targets into the first columns of a contiguous matrix."""
    flat, offsets = gram.ravel(), np.arange(len(gram)) * gram.shape[1]

    def fill(top: int) -> None:
        _fill_strip(formula, rows, targets, top, flat, gram, offsets, empty_spread(formula, rows))

    work = gram.size / 2 * (rows.values.shape[1] + 20)
    longest_first = range(0, len(gram), _STRIP_ROWS)[::-1]
    map_on_threads(fill, longest_first, n_threads if work > _LEAST_WORK else 1)


@compiled_loop
def _fill_strip(
    formula: Formula,
    rows: Rows,
    targets: Targets,
    top: int,
    flat: Array,
    gram: Array,
    offsets: Array,
    spread: Spread,
) -> None:
    """Fill some rows as far as the diagonal, and their columns above it."""
    origin, bottom = np.intp(0), min(top + _STRIP_ROWS, len(gram))
    ids, places = targets.ids[top:bottom], offsets[top:bottom]
    kernel_tile(formula, rows, ids, rows, targets, origin, bottom, flat, places, spread)
    mirror(gram, origin, top, top, bottom)
