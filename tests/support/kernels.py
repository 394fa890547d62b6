"""Kernels and optimality conditions, worked out the slow and obvious way in float64."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


def gram(A, B, name="rbf", gamma=1.0, degree=3, coef0=0.0):
    A, B = (np.asarray(M.toarray() if sparse.issparse(M) else M, dtype=float) for M in (A, B))
    metrics = {"rbf": "sqeuclidean", "exponential": "euclidean", "laplacian": "cityblock"}
    if name in metrics:
        return np.exp(-gamma * cdist(A, B, metrics[name]))  # From direct differences.
    if name == "sigmoid":
        return np.tanh(gamma * A @ B.T + coef0)
    return A @ B.T if name == "linear" else (gamma * A @ B.T + coef0) ** degree


def kkt_violation(K, signs, coefs, bounds):
    """How far an SVM's signed dual coefficients are from optimal, by LIBSVM's measure."""
    low, high = np.minimum(0, signs * bounds), np.maximum(0, signs * bounds)
    assert np.all((low <= coefs) & (coefs <= high))
    assert abs(coefs.sum()) <= 1e-9 * np.abs(coefs).sum()
    gradient = signs - K @ coefs
    return gradient[coefs < high].max() - gradient[coefs > low].min()


def overlapping(n_rows, n_features=5, n_classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    return rng.normal(size=(n_classes, n_features))[y] + rng.normal(size=(n_rows, n_features)), y
