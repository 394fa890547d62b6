"""The leave-one-out error of kernel ridge regression on one batch, and its gradient.

With H = (K + ridge * I)^-1 and A = H Y, leaving sample i out gives it the residual A[i] / H[i, i]
(Rasmussen and Williams 2006, section 5.4.2). Y holds the centred one-hot labels. Leaving out a
group g likewise gives its samples the residuals H[g, g]^-1 A[g].
"""

import numpy as np
from scipy.linalg import lapack

from ecoc._native.compiling import compiled_loop, compiled_sums
from ecoc._typing import Array

#: The kernels for which a metric can be learned, each with gamma = 1.
METRIC_KERNELS = ("rbf", "exponential", "laplacian")

_LAPACK_SIZE = 64
#: Euclidean distances below this are rounding, and have no direction.
_LEAST_DISTANCE = 2e-3


def loo_gradient(
    Z: Array, Y: Array, weights: Array, ridge: float, kernel: str, groups: Array | None = None
) -> tuple[float, Array, float]:
    """Return the mean squared error, and its derivatives by Z and by the ridge's logarithm.

    All arrays are float32, and Z is centred. With `groups`, each is left out as a whole.
    """
    distances = pairwise_distances(Z, kernel)
    K = np.exp(-np.minimum(distances, 20))  # Beyond that, products would be slow denormals.
    np.fill_diagonal(K, 1 + ridge)
    H = _inverse(K)
    A, shares = H @ Y, weights / weights.sum()
    if groups is None:
        errors, U, by_kernel = _leaving_samples_out(H, A, shares)
    else:
        errors, U, by_kernel = _leaving_groups_out(H, A, shares, groups)
    by_kernel -= np.hstack([U, A]) @ np.hstack([A, U]).T
    by_ridge = ridge * float(np.trace(by_kernel))
    np.fill_diagonal(by_kernel, 0)

    pulls = np.multiply(by_kernel, K, out=by_kernel)
    if kernel == "laplacian":
        by_sample = np.empty_like(Z.T, order="C")
        _sum_signed(np.ascontiguousarray(Z.T), pulls, by_sample)
        return float(errors.sum()), -2 * by_sample.T, by_ridge
    if kernel == "exponential":
        distances[distances < _LEAST_DISTANCE] = np.inf
        pulls /= 2 * distances
    return float(errors.sum()), 4 * (pulls @ Z - pulls.sum(axis=1)[:, None] * Z), by_ridge


def _leaving_groups_out(
    H: Array, A: Array, shares: Array, groups: Array
) -> tuple[Array, Array, Array]:
    """Return each sample's error, U and P. By K, their sum has the derivative P - U A' - A U'."""
    are_mates = groups[:, None] == groups
    block_inverses = _inverse(H * are_mates)
    residuals = block_inverses @ A
    V = block_inverses @ (residuals * shares[:, None])
    M = residuals @ V.T * are_mates
    return shares * (residuals**2).sum(axis=1), H @ V, H @ (M + M.T) @ H


def _leaving_samples_out(H: Array, A: Array, shares: Array) -> tuple[Array, Array, Array]:
    """The same for groups of one sample, in a fraction of the time. It overwrites H."""
    h = H.diagonal()
    residuals = A / h[:, None]
    errors = shares * np.einsum("ij,ij->i", residuals, residuals)
    U = H @ (residuals * (shares / h)[:, None])
    H *= np.sqrt(2 * errors / h)
    return errors, U, H @ H.T


def pairwise_distances(Z: Array, kernel: str) -> Array:
    """Return minus the kernel's logarithm among centred float32 samples."""
    if kernel == "laplacian":
        distances = np.zeros((len(Z), len(Z)), np.float32)
        _add_manhattan(np.ascontiguousarray(Z.T), distances)
        return distances
    norms, ones = np.einsum("ij,ij->i", Z, Z)[:, None], np.ones((len(Z), 1), np.float32)
    distances = np.hstack([-2 * Z, norms, ones]) @ np.hstack([Z, ones, norms]).T
    np.maximum(distances, 0, out=distances)
    return np.sqrt(distances, out=distances) if kernel == "exponential" else distances


def _inverse(K: Array) -> Array:
    """Invert by blocks. That is as fast as SciPy's LAPACK, which would hold the GIL throughout."""
    if len(K) <= _LAPACK_SIZE:
        factor, failed = lapack.spotrf(K, lower=True)
        if failed:
            raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
        factor = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        return np.asarray(factor.T @ factor)
    half, inverse = len(K) // 2, np.empty_like(K)
    first = _inverse(K[:half, :half])
    solved = first @ K[:half, half:]
    inverse[half:, half:] = second = _inverse(K[half:, half:] - K[half:, :half] @ solved)
    inverse[:half, half:] = corner = -solved @ second
    inverse[half:, :half] = corner.T
    inverse[:half, :half] = first - corner @ solved.T
    return inverse


@compiled_loop
def _add_manhattan(features: Array, distances: Array) -> None:
    for i in range(features.shape[1]):
        for k in range(features.shape[0]):
            own = features[k, i]
            for j in range(features.shape[1]):
                distances[i, j] += abs(own - features[k, j])


@compiled_loop
def _sum_signed(features: Array, pulls: Array, sums: Array) -> None:
    for i in range(features.shape[1]):
        for k in range(features.shape[0]):
            sums[k, i] = _signed_sum(features[k, i], features[k], pulls[i])


@compiled_sums
def _signed_sum(own: float, others: Array, pulls: Array) -> float:
    total = zero = np.float32(0)
    for j in range(len(others)):
        pull = pulls[j]
        total += (pull if own > others[j] else zero) - (pull if own < others[j] else zero)
    return total  # type: ignore[return-value]
