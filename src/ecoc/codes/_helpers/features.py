"""Finite, standardised features to design a code on, whatever the learner is given."""

from typing import Any

import numpy as np
from scipy import sparse

from ecoc._native.compiling import compiled_loop, plain
from ecoc._native.spans import span
from ecoc._typing import Array, Matrix, SparseMatrix, as_dense, is_sparse
from ecoc.engine import Task
from ecoc.learners import take_rows

#: A text column gives indicators for this many of its commonest values.
_MAX_CATEGORIES = 32
#: A spread below this share of a feature's largest value is rounding noise.
_CONSTANT = 1e-14
_TINY = 1e-300
_LANDMARKS = 256


def design_features(
    task: Task, samples: Array | None = None, *, standardize: bool = True
) -> Matrix:
    """Return the task's X, or that of some `samples`, as finite float64 features.

    Text becomes indicators, and a missing or infinite cell its feature's mean. Standardising
    uses the weighted mean and variance of the returned samples, and turns constant features to
    zero. Sparse input comes back as CSR, is not centred and counts missing cells as zero.
    A precomputed kernel comes back as given, cut to `samples` both ways.
    """
    chosen = np.arange(len(task.y)) if samples is None else samples
    if task.pairwise:
        kernel = task.X if samples is None else task.X[np.ix_(chosen, chosen)]
        return as_dense(kernel).astype(np.float64, copy=False)
    weights = task.weights_of(chosen)
    shares = weights / weights.sum()
    if is_sparse(task.X):
        return _sparse_features(sparse.csr_matrix(task.X)[chosen], shares, standardize)
    return _dense_features(_numbers(take_rows(task.X, chosen), shares), shares, standardize)


def design_points(task: Task, samples: Array | None = None) -> Matrix:
    """Return standardised features or, given a kernel, coordinates in its feature space.

    Those are projections on the span of some evenly spaced samples (Nystroem's method).
    """
    if not task.pairwise:
        return design_features(task, samples)
    chosen = np.arange(len(task.y)) if samples is None else samples
    landmarks = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), _LANDMARKS), dtype=int)]
    values, vectors = np.linalg.eigh(design_features(task, landmarks))
    kept = values > 1e-10 * np.abs(values).max()
    if not kept.any():
        return np.zeros((len(chosen), 1))
    return task.X[np.ix_(chosen, landmarks)] @ (vectors[:, kept] / np.sqrt(values[kept]))


def _numbers(X: Any, shares: Array) -> Array:
    if isinstance(X, np.ndarray):
        X = X.reshape(len(X), -1)
        if X.dtype.kind in "biuf":
            return X.astype(np.float64, copy=False)
    import pandas as pd

    return np.column_stack([_encoded(column, shares) for _, column in pd.DataFrame(X).items()])


def _encoded(column: Any, shares: Array) -> Array:
    """Return a pandas column as numbers if it holds numbers, and else as indicators."""
    import pandas as pd

    try:
        return np.asarray(pd.to_numeric(column).to_numpy(dtype=np.float64, na_value=np.nan))
    except (TypeError, ValueError):
        _, values = np.unique(column.map(str).to_numpy(dtype=object), return_inverse=True)
        commonest = np.argsort(-np.bincount(values, shares), kind="stable")[:_MAX_CATEGORIES]
        return np.asarray(values[:, None] == commonest, dtype=np.float64)


def _dense_features(X: Array, shares: Array, standardize: bool) -> Array:
    """Fill in and standardise X, which is overwritten."""
    if not np.isfinite(X).all():
        known = np.isfinite(X)
        X[~known] = 0
        X = np.where(known, X, (shares @ X) * _reciprocal(shares @ known))
    if standardize:
        X = plain(X)
        _standardize(X.ravel(), shares, *np.zeros((3, X.shape[1])))
    return X


@compiled_loop
def _standardize(cells: Array, shares: Array, factors: Array, means: Array, squares: Array) -> None:
    """Work in place on a flattened matrix. The last three arrays hold a zero for each feature."""
    X, width = span(cells), len(means)
    factor, mean, square = span(factors), span(means), span(squares)
    for i in range(len(shares)):
        for j in range(width):
            factor[j] = max(factor[j], abs(X[i * width + j]))
    for j in range(width):  # Squares must not overflow.
        factor[j] = 1 / factor[j] if factor[j] > _TINY else 0.0
    for i in range(len(shares) - 1, -1, -1):  # Nor may an offset cost the mean its digits.
        row, share = X[i * width :], span(shares)[i]
        for j in range(width):
            row[j] = row[j] * factor[j] - X[j] * factor[j]
            mean[j] += share * row[j]
    for i in range(len(shares)):
        row, share = X[i * width :], span(shares)[i]
        for j in range(width):
            square[j] += share * (row[j] - mean[j]) * (row[j] - mean[j])
    for j in range(width):
        factor[j] = 1 / np.sqrt(square[j]) if square[j] > _CONSTANT**2 else 0.0
    for i in range(len(shares)):
        row = X[i * width :]
        for j in range(width):
            row[j] = (row[j] - mean[j]) * factor[j]


def _sparse_features(X: SparseMatrix, shares: Array, standardize: bool) -> SparseMatrix:
    X = X.astype(np.float64)
    X.sum_duplicates()
    X.data[~np.isfinite(X.data)] = 0
    if standardize:
        from sklearn.utils.sparsefuncs import mean_variance_axis

        X.data *= _reciprocal(abs(X).max(axis=0).toarray().ravel())[X.indices]
        _, variances = mean_variance_axis(X, axis=0, weights=shares)
        # Without centring, the variance of a constant is only as exact as its square.
        X.data *= _reciprocal(np.sqrt(np.abs(variances)), least=np.sqrt(_CONSTANT))[X.indices]
    X.eliminate_zeros()
    return X


def _reciprocal(values: Array, least: float = _TINY) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros(len(values)), where=values > least))
