"""Samples as compiled code reads them: centred, with gamma absorbed, in one precision.

Features that many samples have are held dense, and the rest sparse. A measure between two samples
is the sum of those over the two parts. Dense features on a `Lattice` are held as bytes instead.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from ecoc._native.compiling import compiled_loop
from ecoc._native.simd import HAS_BYTE_PRODUCTS
from ecoc._native.spans import span
from ecoc._native.structs import Struct
from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.solver._kernels import Kernel, Measure, Transform, squared_norms
from ecoc.solver._lattice import LATTICE_FEATURES, Lattice

#: A feature that this share of the samples have is quicker to handle dense.
_DENSE_SHARE = 0.16
#: The origin is found from about this many samples.
_ORIGIN_SAMPLES = 64
#: Dot products give squared distances faster than differences do on most CPUs, but lose precision
#: as the squared norms grow.
_MOST_NORM_FOR_PRODUCTS, _MOST_MEAN_NORM_FOR_PRODUCTS = 64.0, 4.0
_LEAST_FEATURES_FOR_PRODUCTS = 32
#: Past this many features, the rounding of their sum outgrows that of the terms.
_SHORT_SUM, _SHORT_DISTANCE_SUM = 64, 1024
#: NumPy sums a longer row in one order when it is alone, and in another within a batch.
_EINSUM_FEATURES = 8192
#: Costs, in vectorised multiplications: of a transform, and of a sparse feature in both samples.
_TRANSFORM_COST, _SPARSE_COST = 20, 32
_NO_INDICES, _NO_INDPTR = np.empty(0, np.uint32), np.empty(0, np.int64)


@dataclass(eq=False)
class Samples(Struct):
    #: The dense features, or the rows of a precomputed kernel.
    dense: Array
    #: The sparse features, as CSR with sorted indices. With none, even `indptr` is empty.
    data: Array
    indices: Array
    indptr: Array
    #: Squared norms (L1 norms for the Manhattan distance) of the sparse part if there is one.
    #: Otherwise they are 0 where no loop could use them, and NaN for a sample off the lattice.
    norms: Array


@dataclass(eq=False)
class KernelParameters(Struct):
    measure: int
    transform: int
    degree: int
    coef0: float
    #: Whether dense squared distances are found as x.x + y.y - 2 x.y.
    uses_norms: bool
    #: The squared distance between neighbouring levels, if the features are bytes; or else 0.
    squared_step: float


def median_origin(X: Matrix) -> Array:
    """Return a point amid the samples. It is 0 in features where most of a sparse X is."""
    # A median, since one stray value would drag a mean away from all the other samples.
    some = X[:: X.shape[0] // _ORIGIN_SAMPLES + 1]
    origin = np.zeros(X.shape[1])
    features: Array | slice = slice(None)
    if is_sparse(X):
        features = np.flatnonzero(2 * np.bincount(X.indices, minlength=X.shape[1]) > X.shape[0])
        some = as_dense(some[:, features])
    if len(some):
        origin[features] = np.sort(some, axis=0)[len(some) // 2]
    return origin


def centred(X: Matrix, origin: Array) -> Matrix:
    """Return a float64 copy of X less the origin, sparse if X is."""
    if not is_sparse(X):
        return X - origin
    shift = sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(origin[None])
    return sparse.csr_array(X) - shift


class Preprocessing:
    """The form in which a kernel is best evaluated on the samples X, and on others like them.

    Distances do not move with the origin, so centring is free, and saves the digits that an offset
    would take. The same holds for a dual solution under a linear kernel, if `centre_linear`.
    """

    def __init__(
        self, kernel: Kernel, X: Matrix, dtype: DTypeLike, *, centre_linear: bool = False
    ) -> None:
        self.kernel, kind = kernel, kernel.type
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.is_precomputed = kind.measure == Measure.PRECOMPUTED
        self._scale = kernel.feature_scale
        self.origin = np.zeros(X.shape[1])
        #: Per feature: its column in the dense part, or -1. None if all features are dense.
        self._columns: Array | None = None
        self._has_norms = (
            kind.measure == Measure.SQUARED_DISTANCE and X.shape[1] >= _LEAST_FEATURES_FOR_PRODUCTS
        )
        sparse_cost = 0.0
        if is_sparse(X) and not self.is_precomputed:
            shares = np.bincount(X.indices, minlength=X.shape[1]) / max(X.shape[0], 1)
            is_dense = shares >= _DENSE_SHARE
            if not is_dense.all():
                self._columns = np.where(is_dense, np.cumsum(is_dense) - 1, -1).astype(np.int32)
                (self._common,) = is_dense.nonzero()
                sparse_cost = _SPARSE_COST * (float(np.square(shares[~is_dense]).sum()) + 1)
        self.lattice = self._guess_lattice(X)
        if self.lattice:
            self.samples: Samples = self.apply(X)
        if not self.lattice or len(self.off_lattice(self.samples)):
            if kind.is_distance or (kernel.is_linear and centre_linear):
                self.origin = median_origin(X)
            self.lattice = None
            self.samples = self.apply(X)
        #: Of one kernel value, in vectorised multiplications.
        self.cost = self.samples.dense.shape[1] + sparse_cost + _TRANSFORM_COST
        self.cost *= not self.is_precomputed
        step = self.lattice.step * self._scale if self.lattice else 0.0
        self.parameters = KernelParameters(
            int(kind.measure),
            int(kind.transform),
            int(kernel.degree),
            float(kernel.coef0),
            self._may_use_norms(),
            step * step,
        )

    @property
    def is_sparse(self) -> bool:
        return self._columns is not None

    def apply(self, X: Matrix) -> Samples:
        """What overflows float32 becomes infinite, which shows in rounding errors or scores."""
        if self._columns is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                return self._split(sparse.csr_array(X), self._columns)
        X, norms = as_dense(X), np.zeros(X.shape[0], self.dtype)
        if self.is_precomputed:
            with np.errstate(over="ignore"):
                dense = np.ascontiguousarray(X, self.dtype)
        elif self.lattice:
            dense, is_off = self.lattice.encode(_flattened(X), X.shape[1])
            norms[is_off] = np.nan
        else:
            dense = self._scaled(X, self.origin)
            if self._has_norms:
                norms = _row_norms(dense)
        return Samples(dense, norms[:0], _NO_INDICES, _NO_INDPTR, norms)

    def off_lattice(self, samples: Samples) -> Array:
        """Return the numbers of the samples that bytes cannot hold. Their values will be wrong."""
        return np.isnan(samples.norms).nonzero()[0] if self.lattice else _NO_INDICES

    def _guess_lattice(self, X: Matrix) -> Lattice | None:
        may_suit = (
            HAS_BYTE_PRODUCTS
            and X.shape[1] in LATTICE_FEATURES
            and self.kernel.type.measure in (Measure.SQUARED_DISTANCE, Measure.EUCLIDEAN_DISTANCE)
            and self.dtype == np.float32
            and not self.is_sparse
        )
        lattice = Lattice.guess(as_dense(X)) if may_suit else None
        # The squared step must be an ordinary float32 number.
        return lattice if lattice and 1e-15 < lattice.step * self._scale < 1e15 else None

    def _scaled(self, X: Array, origin: Array) -> Array:
        dense = np.empty(X.shape, self.dtype)
        _centre_and_scale(_flattened(X), origin, self._scale, dense.ravel())
        return dense

    def _split(self, X: sparse.csr_array, columns: Array) -> Samples:
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        n_samples, origin, columns = X.shape[0], self.origin[self._common], columns.take(X.indices)
        common, rare = np.flatnonzero(columns >= 0), np.flatnonzero(columns < 0)
        common_indptr = common.searchsorted(X.indptr)
        dense = np.zeros((n_samples, len(origin)))
        owners = np.arange(n_samples).repeat(np.diff(common_indptr))
        dense[owners, columns.take(common)] = X.data.take(common)

        indptr = X.indptr - common_indptr
        data = (X.data.take(rare) * np.float64(self._scale)).astype(self.dtype)
        is_manhattan = self.kernel.type.measure == Measure.MANHATTAN_DISTANCE
        sizes = (np.abs if is_manhattan else np.square)(data, dtype=np.float64)
        norms, (filled,) = np.zeros(n_samples, self.dtype), np.diff(indptr).nonzero()
        norms[filled] = np.add.reduceat(sizes, indptr[filled])
        indices = X.indices.take(rare).astype(np.uint32)
        return Samples(self._scaled(dense, origin), data, indices, indptr, norms)

    def _may_use_norms(self) -> bool:
        norms = self.samples.norms
        return bool(
            self._has_norms
            and not (self.is_sparse or self.lattice)
            and norms.max(initial=0) <= _MOST_NORM_FOR_PRODUCTS
            and norms.sum() <= _MOST_MEAN_NORM_FOR_PRODUCTS * len(norms)
        )

    def rounding_errors(self) -> Array:
        """Estimate, for each sample, the typical rounding error in its kernel values."""
        samples, kernel = self.samples, self.kernel.type
        roundoff = np.float64(np.finfo(self.dtype).eps / 2)
        if self.lattice:  # A value may have been moved to its level.
            return np.full(len(samples.norms), roundoff * (1 + self.lattice.extent * self._scale))
        dense_norms, sparse_norms = samples.norms.astype(np.float64), np.zeros(1)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.is_sparse or not (self._has_norms or self.is_precomputed):
                dense_norms, sparse_norms = squared_norms(samples.dense), dense_norms
            if self.is_precomputed:  # Its diagonal bounds nothing, unless it is positive definite.
                size = np.maximum(samples.dense.max(axis=1), -samples.dense.min(axis=1)) / 3
            elif kernel.is_distance:
                size = self._distance_errors(dense_norms, sparse_norms)
            else:
                size = self._product_errors(dense_norms + sparse_norms)
            if not self.is_precomputed:
                short = _SHORT_DISTANCE_SUM if kernel.is_distance else _SHORT_SUM
                size *= max(1, samples.dense.shape[1] / short) ** 0.5
            return size * roundoff

    def _distance_errors(self, dense_norms: Array, sparse_norms: Array) -> Array:
        measure = self.kernel.type.measure
        if self.parameters.uses_norms:
            return 1 + dense_norms
        # Only near samples matter, and rounding their features is what shifts them. In float64
        # the features are as exact as the user's own.
        spread = 1 if measure == Measure.MANHATTAN_DISTANCE else max(1, self.samples.dense.shape[1])
        shifts = (
            np.sqrt(dense_norms / spread)
            if self.dtype == np.float32
            else np.zeros_like(dense_norms)
        )
        if measure == Measure.EUCLIDEAN_DISTANCE:
            return 1 + shifts + 2 * np.sqrt(sparse_norms)
        return 1 + shifts + sparse_norms

    def _product_errors(self, norms: Array) -> Array:
        kernel, factor = self.kernel, 1.0
        if kernel.type.transform == Transform.POWER:
            norms, factor = (norms + abs(kernel.coef0)) ** kernel.degree, max(1, kernel.degree / 2)
        # Products are typically well under the bound that the samples' norms set.
        size = np.sqrt(norms) * (factor * np.sqrt(norms.max(initial=0)) / 3)
        return size + 1 if kernel.type.transform == Transform.TANH else size


def _row_norms(X: Array) -> Array:
    """Return squared norms in X's precision, with the same digits in any batch."""
    if X.shape[1] <= _EINSUM_FEATURES:
        return np.einsum("ij,ij->i", X, X)
    with np.errstate(over="ignore"):
        return np.square(X).sum(axis=1)


def _flattened(X: Array) -> Array:
    """Numba compiles anew for each type and write flag, so every input takes one of two forms."""
    values = np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else np.float64).ravel()
    values.setflags(write=False)
    return values


@compiled_loop
def _centre_and_scale(samples: Array, origin: Array, scale: float, result: Array) -> None:
    given, centre, out = span(samples), span(origin), span(result)
    for first in range(0, len(out), max(len(centre), 1)):
        for feature in range(len(centre)):
            out[first + feature] = (given[first + feature] - centre[feature]) * scale
