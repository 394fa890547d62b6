"""The rows that HECOC designs on, and their distances in the kernel's space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ecoc._threads import map_on_threads
from ecoc._typing import Array, Matrix
from ecoc.solver import Kernel
from ecoc.solver.frame import rounding_errors
from ecoc.solver.scoring import Vectors, as_terms, parts

#: Up to this many rows in all, one matrix of gaps serves every ball.
_SMALL_SPACE = 1600
#: Float32 serves for gaps of this many times the rounding error in a kernel value.
_LEAST_SINGLE_GAP = 3e4


@dataclass(frozen=True, eq=False)
class Space:
    """The rows that a code is designed on, and how balls are fitted to them.

    The gap between two rows is half their squared distance in the kernel's space.
    """

    #: Finite features in order of class, or a square kernel.
    X: Matrix
    weights: Array | None
    #: When a group has more than `max_samples` rows, those of the lowest rank stand for it.
    ranks: Array
    max_samples: int | None
    kernel: Kernel
    nu: float
    C: float | None
    n_threads: int

    @cached_property
    def pairwise(self) -> bool:
        return self.kernel.name == "precomputed"

    @cached_property
    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.X)

    @cached_property
    def all_gaps(self) -> Array | None:
        n_rows = self.X.shape[0]
        return self.gaps(np.arange(n_rows)) if n_rows <= _SMALL_SPACE else None

    def take(self, rows: Array) -> Matrix:
        return self.X[np.ix_(rows, rows)] if self.pairwise else self.X[rows]

    def gaps(self, rows: Array) -> Array:
        """Return the gaps among these sorted rows, as float32 with perhaps spare columns."""
        if self.pairwise:
            return _gaps_of(self.take(rows)).astype(np.float32, order="C")
        gaps = self._vectors.square(rows, self.n_threads)
        np.subtract(1, gaps, out=gaps)
        gaps.ravel()[:: gaps.shape[1] + 1] = 0
        neighbours = np.sort(gaps[:, : len(rows)].diagonal(1))  # These are nearly all of one class.
        if len(rows) == 1 or self.resolves(neighbours[len(neighbours) // 4], rows):
            return gaps
        return _gaussian_gaps(self.take(rows), self.kernel.gamma).astype(np.float32, order="C")

    def resolves(self, gap: float, rows: Array) -> bool:
        """Whether float32 kernel values can measure a gap of this size among these rows."""
        return bool(gap > _LEAST_SINGLE_GAP * self._errors[rows].max())

    def single_sums(self, support: Array, coef: Array, rows: Array) -> Array:
        """Return ``kernel(rows, support) @ coef``, from float32 kernel values."""
        vectors, size, sums = self._vectors, len(support), np.empty((len(rows), 1))
        terms = as_terms(np.arange(size), np.zeros(size, np.intp), coef, size)

        def fill(span: slice) -> None:
            vectors.sums(support, terms, vectors.rows, rows[span], sums[span])

        map_on_threads(fill, parts(len(rows), size * vectors.cost, self.n_threads), self.n_threads)
        return sums[:, 0]

    @cached_property
    def _vectors(self) -> Vectors:
        return Vectors(self.kernel, self.X, np.float32)

    @cached_property
    def _errors(self) -> Array:
        return rounding_errors(self._vectors.formula, self._vectors.rows)


def _gaussian_gaps(X: Matrix, gamma: float) -> Array:
    """Return one minus the kernel among the rows, in float64."""
    if not sparse.issparse(X):
        X = X - X[len(X) // 2]  # An offset would take the products' digits.
    X = X * (2 * gamma) ** 0.5
    products = X @ X.T
    gaps = _gaps_of(products.toarray() if sparse.issparse(X) else products)
    np.exp(np.minimum(np.negative(gaps, out=gaps), 0, out=gaps), out=gaps)
    return np.asarray(np.subtract(1, gaps, out=gaps))


def _gaps_of(products: Array) -> Array:
    """Turn inner products into half the squared distances, in place."""
    halves = products.diagonal() / 2
    np.subtract(halves[:, None], products, out=products)
    return np.asarray(np.add(products, halves, out=products))
