"""The kernel functions: one table that says what each is, and what follows from it.

Every kernel is a transform of one measure between two samples. The rest of the package reads the
table, so a new pair of a measure and a transform needs only its line.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from math import log, sqrt
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix, as_dense, is_sparse

KernelFunction = Callable[[Matrix, Matrix], Matrix]


class Measure(IntEnum):
    """The number that a kernel takes from two samples."""

    PRECOMPUTED = 0
    DOT_PRODUCT = 1
    SQUARED_DISTANCE = 2
    EUCLIDEAN_DISTANCE = 3
    MANHATTAN_DISTANCE = 4


class Transform(IntEnum):
    """How the measure m becomes the kernel's value."""

    IDENTITY = 0
    #: exp(-gamma * m)
    EXP = 1
    #: (gamma * m + coef0) ** degree
    POWER = 2
    #: tanh(gamma * m + coef0)
    TANH = 3


class KernelType(NamedTuple):
    measure: Measure
    transform: Transform
    #: The options that it uses.
    parameters: tuple[str, ...] = ()
    #: The multiples of ``gamma="scale"`` that a search should try.
    gamma_factors: tuple[float, ...] = ()

    @property
    def is_distance(self) -> bool:
        return self.measure >= Measure.SQUARED_DISTANCE


KERNELS = {
    "rbf": KernelType(Measure.SQUARED_DISTANCE, Transform.EXP, ("gamma",), (1 / 16, 1 / 4, 1, 4)),
    "exponential": KernelType(Measure.EUCLIDEAN_DISTANCE, Transform.EXP, ("gamma",), (1 / 4, 1, 4)),
    "laplacian": KernelType(Measure.MANHATTAN_DISTANCE, Transform.EXP, ("gamma",), (1 / 4, 1, 4)),
    "poly": KernelType(
        Measure.DOT_PRODUCT, Transform.POWER, ("gamma", "degree", "coef0"), (1 / 4, 1)
    ),
    "sigmoid": KernelType(Measure.DOT_PRODUCT, Transform.TANH, ("gamma", "coef0"), (1 / 4, 1)),
    "linear": KernelType(Measure.DOT_PRODUCT, Transform.IDENTITY),
    "precomputed": KernelType(Measure.PRECOMPUTED, Transform.IDENTITY),
}


def kernel_type(kernel: str | KernelFunction) -> KernelType:
    """Look up a ``kernel`` option. The solver takes a function's values as precomputed."""
    if callable(kernel):
        return KERNELS["precomputed"]
    if not (isinstance(kernel, str) and kernel in KERNELS):
        raise ValueError(
            f"kernel must be one of {', '.join(KERNELS)}, or a function of two matrices; "
            f"got {kernel!r}."
        )
    return KERNELS[kernel]


@dataclass(frozen=True)
class Kernel:
    """A kernel and its parameters, which mean what they do in scikit-learn."""

    #: A key of `KERNELS`, or a function that returns the kernel between two sets of samples.
    name: str | KernelFunction = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        kernel_type(self.name)
        if not (isinstance(self.gamma, Real) and 0 <= float(self.gamma) < np.inf):
            raise ValueError(
                f'gamma must be "scale", "auto" or a number from 0 up; got {self.gamma!r}.'
            )
        if not (isinstance(self.degree, Integral) and 0 <= self.degree <= 1000):
            raise ValueError(f"degree must be an integer from 0 to 1000; got {self.degree!r}.")
        if not (isinstance(self.coef0, Real) and np.isfinite(self.coef0)):
            raise ValueError(f"coef0 must be a finite number; got {self.coef0!r}.")

    @property
    def type(self) -> KernelType:
        return kernel_type(self.name)

    @property
    def is_linear(self) -> bool:
        return self.type[:2] == (Measure.DOT_PRODUCT, Transform.IDENTITY)

    @property
    def feature_scale(self) -> float:
        """The factor on the features that absorbs gamma, and turns exp(-m) into 2 ** -m."""
        if "gamma" not in self.type.parameters:
            return 1.0
        factor = self.gamma / log(2) if self.type.transform == Transform.EXP else self.gamma
        is_quadratic = self.type.measure in (Measure.DOT_PRODUCT, Measure.SQUARED_DISTANCE)
        return float(sqrt(factor) if is_quadratic else factor)

    def call(self, X: Matrix, Y: Matrix) -> Array:
        """Return the checked values of a kernel that is a user's function."""
        assert callable(self.name)
        values = self.name(X, Y)
        values = as_dense(values).astype(np.float64, copy=False)
        if values.shape != (X.shape[0], Y.shape[0]):
            raise ValueError(
                f"The kernel function must return one value for each pair of samples, of shape "
                f"{(X.shape[0], Y.shape[0])}; it returned shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise ValueError("The kernel function returned NaN or infinity.")
        return values

    def diagonal(self, X: Matrix) -> Array:
        """Return k(x, x) for each sample; a precomputed X must be square."""
        if callable(self.name):
            parts = (X[first : first + 64] for first in range(0, X.shape[0], 64))
            return np.concatenate([self.call(part, part).diagonal() for part in parts])
        if self.type.measure == Measure.PRECOMPUTED:
            return np.asarray(X.diagonal(), dtype=np.float64)
        measures = np.zeros(X.shape[0]) if self.type.is_distance else squared_norms(X)
        with np.errstate(over="ignore"):
            match self.type.transform:
                case Transform.EXP:
                    return np.exp(-self.gamma * measures)
                case Transform.POWER:
                    return (self.gamma * measures + self.coef0) ** self.degree
                case Transform.TANH:
                    return np.tanh(self.gamma * measures + self.coef0)
                case Transform.IDENTITY:
                    return measures


def scale_gamma(
    X: Matrix, weights: Array | None = None, kernel: str | KernelFunction = "rbf"
) -> float:
    """Return the number that ``gamma="scale"`` stands for, counting each sample by its weight.

    For scikit-learn's kernels it is 1 / (features * variance of all cells). For the others it is
    one over a typical distance between two samples.
    """
    shares = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    measure = kernel_type(kernel).measure
    with np.errstate(over="ignore", invalid="ignore"):
        if is_sparse(X):
            X = rows = sparse.csr_array(X, dtype=np.float64, copy=True)
            rows.sum_duplicates()
            means = shares @ X
        else:
            means = np.einsum("i,ij->j", shares, X)
        if measure == Measure.MANHATTAN_DISTANCE:
            spread = _mean_deviation(X, shares, means, np.abs)
        elif measure == Measure.EUCLIDEAN_DISTANCE:
            spread = np.sqrt(2 * _mean_deviation(X, shares, means, np.square))
        else:
            spread = _mean_deviation(X, shares, np.full_like(means, means.mean()), np.square)
        # The mean of identical values is itself rounded, which must not pass for a spread.
        is_constant = X.shape[0] == 1 or (X[-1:] != X[:1]).sum() == 0 == (X[1:] != X[:-1]).sum()
    if not np.isfinite(spread):
        raise ValueError("The variance of X overflows. Scale the features, with StandardScaler.")
    return 1.0 if spread <= 1e-300 or is_constant else float(1 / spread)


def _mean_deviation(X: Matrix, shares: Array, centre: Array, size: np.ufunc) -> float:
    """Return the weighted mean over the samples of ``size(x - centre).sum()``."""
    if is_sparse(X):
        entry_shares = np.repeat(shares, np.diff(X.indptr))
        stored = np.bincount(X.indices, entry_shares, len(centre))
        is_full = np.bincount(X.indices, minlength=len(centre)) == X.shape[0]
        zeros = np.where(is_full, 0, 1 - stored) * size(centre)
        return float((entry_shares * size(X.data - centre[X.indices])).sum() + zeros.sum())
    step = max(1, 2**16 // X.shape[1])  # A copy of this much of X stays in the CPU's cache.
    parts = (slice(first, first + step) for first in range(0, len(X), step))
    return float(sum(np.einsum("i,ij->", shares[part], size(X[part] - centre)) for part in parts))


def squared_norms(X: Matrix) -> Array:
    if is_sparse(X):
        return np.asarray(X.astype(np.float64).power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)
