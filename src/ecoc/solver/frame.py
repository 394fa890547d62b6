"""Rows as compiled code reads them: centred, scaled by the kernel's width, in one precision."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ecoc._native.arrays import aligned as aligned
from ecoc._native.compiling import compiled_loop
from ecoc._typing import Array, Matrix
from ecoc.solver._kernels import Kernel, Measure, Transform, squared_norms

# How two rows become one number.
DIFFERENCES, PRODUCTS, SPARSE_PRODUCTS, GIVEN = range(4)
# How that number becomes a kernel value.
AS_IS, EXP_OF_DISTANCE, EXP_OF_PRODUCT, POWER, TANH = range(5)

#: Products are quicker than differences on most CPUs, but lose precision as squared norms grow.
_MOST_NORM_FOR_PRODUCTS, _MOST_MEAN_NORM_FOR_PRODUCTS = 64.0, 4.0
_LEAST_FEATURES_FOR_PRODUCTS = 32
#: Above this share of stored cells, a dense copy is about as small as the sparse rows, and faster.
_DENSE_SHARE = 0.25
_ORIGIN_SAMPLE = 64
#: Past this many features, the rounding of their sum outgrows that of the terms.
_SHORT_SUM, _SHORT_RBF_SUM = 64, 1024


class Formula(NamedTuple):
    pairing: int
    finish: int
    degree: int
    coef0: float
    manhattan: bool
    root: bool


class Rows(NamedTuple):
    """Dense rows (or a precomputed kernel) in `values`, or sparse rows in the three CSR arrays."""

    values: Array
    data: Array
    indices: Array
    indptr: Array
    norms: Array


class Frame:
    """The coordinates in which a kernel is best evaluated near some reference rows.

    Neither an rbf kernel nor a solution over a linear one moves with the origin, so centring
    is free, and saves the digits that an offset would take.
    """

    def __init__(self, kernel: Kernel, reference: Matrix, *, centre_linear: bool) -> None:
        self.kernel = kernel
        n_rows, n_features = reference.shape
        self.scale = kernel.feature_scale
        self.manhattan = kernel.type.measure == Measure.MANHATTAN_DISTANCE
        self.sparse = sparse.issparse(reference) and (
            kernel.name != "precomputed" and reference.nnz < _DENSE_SHARE * n_rows * n_features
        )
        centrable: Any = slice(None)
        if self.sparse:
            stored = np.bincount(reference.indices, minlength=n_features)
            self.features = np.flatnonzero(stored)
            centrable = np.flatnonzero(2 * stored > n_rows)  # Centring would fill the others in.
        self.origin = np.zeros(n_features)
        if n_rows and (kernel.type.is_distance or (kernel.is_linear and centre_linear)):
            # A median, since one stray value would drag a mean away from all the other rows.
            sample = reference[:: n_rows // _ORIGIN_SAMPLE + 1][:, centrable]
            sample = sample.toarray() if sparse.issparse(sample) else sample
            self.origin[centrable] = np.sort(sample, axis=0)[len(sample) // 2]

    def centred(self, X: Matrix) -> Matrix:
        """Return a float64 copy of X less the origin."""
        if not (self.sparse and sparse.issparse(X)):
            return (X.toarray() if sparse.issparse(X) else X) - self.origin
        X = sparse.csr_array(X).astype(np.float64)
        if self.origin.any():
            X = X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(self.origin[None])
        return X

    def rows(self, X: Matrix, dtype: Any) -> Rows:
        if self.sparse:
            return self._sparse_rows(sparse.csr_array(X), dtype)
        X = X.toarray() if sparse.issparse(X) else X
        if self.kernel.name == "precomputed":
            with np.errstate(over="ignore"):
                values, norms = np.ascontiguousarray(X, dtype), np.zeros(len(X), dtype)
        else:
            values = np.empty(X.shape, dtype)
            _move(read_only(X), self.origin, self.scale, values)
            norms = np.einsum("ij,ij->i", values, values)
        no_entries = np.empty(0, np.uint32), np.empty(0, np.int64)
        return Rows(read_only(values), np.empty(0, dtype), *no_entries, norms)

    def _sparse_rows(self, X: Matrix, dtype: Any) -> Rows:
        X = self.centred(X) * self.scale
        X.sum_duplicates()
        norms = abs(X).sum(axis=1) if self.manhattan else squared_norms(X)
        unseen = X[:, np.setdiff1d(np.arange(X.shape[1]), self.features)]
        X = X[:, self.features]  # The others meet only zeros in the reference rows.
        if self.manhattan:
            X = sparse.hstack([X.maximum(0), (-X).maximum(0)], format="csr")
        else:
            X = sparse.hstack([X, sparse.csr_array(np.sqrt(squared_norms(unseen))[:, None])], "csr")
        X.sort_indices()
        with np.errstate(over="ignore"):
            data, norms = X.data.astype(dtype), norms.astype(dtype)
        no_values = read_only(np.empty((0, X.shape[1]), dtype))
        return Rows(no_values, data, X.indices.astype(np.uint32), X.indptr.astype(np.int64), norms)

    def formula(self, rows: Rows) -> Formula:
        """Choose the quickest way to pair these rows that keeps their precision."""
        kernel = self.kernel
        pairing = SPARSE_PRODUCTS if self.sparse else PRODUCTS
        finishes = {Transform.EXP: EXP_OF_PRODUCT, Transform.POWER: POWER, Transform.TANH: TANH}
        finish = finishes.get(kernel.type.transform, AS_IS)
        if kernel.name == "precomputed":
            pairing = GIVEN
        elif kernel.type.is_distance and not self.sparse:
            squared = kernel.type.measure == Measure.SQUARED_DISTANCE
            wide = squared and rows.values.shape[1] >= _LEAST_FEATURES_FOR_PRODUCTS
            near = rows.norms.max(initial=0) <= _MOST_NORM_FOR_PRODUCTS
            if not (
                wide and near and rows.norms.sum() <= _MOST_MEAN_NORM_FOR_PRODUCTS * len(rows.norms)
            ):
                pairing, finish = DIFFERENCES, EXP_OF_DISTANCE
        root = kernel.type.measure == Measure.EUCLIDEAN_DISTANCE
        degree, coef0 = int(kernel.degree), float(kernel.coef0)
        return Formula(pairing, finish, degree, coef0, self.manhattan, root)


def rounding_errors(formula: Formula, rows: Rows) -> Array:
    """Estimate, for each row, the typical rounding error in its kernel values."""
    norms = rows.norms.astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        if formula.finish == EXP_OF_DISTANCE and rows.norms.dtype == np.float64:
            size = np.ones(len(norms))  # The coordinates are as exact as the user's own.
        elif formula.finish == EXP_OF_DISTANCE:
            # Only near rows matter, and rounding their coordinates is what shifts them.
            size = 1 + np.sqrt(norms / (1 if formula.manhattan else rows.values.shape[1]))
        elif formula.finish == EXP_OF_PRODUCT:
            size = 1 + (2 * np.sqrt(norms) if formula.root else norms)
        else:
            if formula.pairing == GIVEN:
                norms = np.maximum(rows.values.max(axis=1), -rows.values.min(axis=1), dtype=float)
            elif formula.finish == POWER:
                norms = (norms + abs(formula.coef0)) ** formula.degree
            # Products are typically well under the bound that the rows' norms set.
            size = np.sqrt(norms) * np.sqrt(norms.max(initial=0)) / 3
            size *= max(1, formula.degree / 2) if formula.finish == POWER else 1
            size += formula.finish == TANH
    if formula.pairing in (DIFFERENCES, PRODUCTS):
        is_rbf = formula.finish in (EXP_OF_DISTANCE, EXP_OF_PRODUCT)
        size *= np.sqrt(max(1, rows.values.shape[1] / (_SHORT_RBF_SUM if is_rbf else _SHORT_SUM)))
    return size * (float(np.finfo(rows.norms.dtype).eps) / 2)


def read_only(array: Array) -> Array:
    """Numba compiles anew for each layout and write flag, so users' arrays all take this one."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


@compiled_loop
def _move(X: Array, origin: Array, scale: float, values: Array) -> None:
    for row in range(X.shape[0]):
        for feature in range(X.shape[1]):
            values[row, feature] = (X[row, feature] - origin[feature]) * scale
