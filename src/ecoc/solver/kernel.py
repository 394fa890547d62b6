"""The kernel functions on offer, with scikit-learn's meanings."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix

KERNELS = ("rbf", "poly", "linear", "precomputed")


@dataclass(frozen=True)
class Kernel:
    name: str = "rbf"
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise ValueError(
                f"kernel must be one of {', '.join(KERNELS)}; got {self.name!r}. For any other, "
                'pass its matrix with kernel="precomputed".'
            )
        if not (isinstance(self.gamma, Real) and 0 <= float(self.gamma) < np.inf):
            raise ValueError(
                f'gamma must be "scale", "auto" or a number from 0 up; got {self.gamma!r}.'
            )
        if not (isinstance(self.degree, Integral) and 0 <= self.degree <= 1000):
            raise ValueError(f"degree must be an integer from 0 to 1000; got {self.degree!r}.")
        if not (isinstance(self.coef0, Real) and np.isfinite(self.coef0)):
            raise ValueError(f"coef0 must be a finite number; got {self.coef0!r}.")

    def diagonal(self, X: Matrix) -> Array:
        """Return k(x, x) for each row; a precomputed X must be square."""
        if self.name == "rbf":
            return np.ones(X.shape[0])
        if self.name == "precomputed":
            return np.asarray(X.diagonal(), dtype=np.float64)
        if self.name == "linear":
            return squared_norms(X)
        with np.errstate(over="ignore"):
            return (self.gamma * squared_norms(X) + self.coef0) ** self.degree


def squared_norms(X: Matrix) -> Array:
    if sparse.issparse(X):
        return np.asarray(X.astype(np.float64).power(2).sum(axis=1)).ravel()
    return np.einsum("ij,ij->i", X, X, dtype=np.float64)
