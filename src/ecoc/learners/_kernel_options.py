"""The options that SVM and SVDD share, checked and turned into the solver's terms."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ecoc._threads import thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.solver import DualSolution, Kernel, KernelFunction, Solver, kernel_type, scale_gamma

#: More would take days, and overflow the solver's 32-bit indices before long.
_MOST_SAMPLES = 20_000_000


class KernelOptions:
    kernel: str | KernelFunction
    gamma: float | str
    degree: int
    coef0: float
    tol: float
    max_iter: int
    cache_size: float | str

    def _solver(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Solver:
        check_positive(self.tol, "tol")
        cache_bytes = None
        if self.cache_size != "auto":
            check_positive(self.cache_size, "cache_size")
            cache_bytes = int(float(self.cache_size) * 2**20)
        if not isinstance(self.max_iter, Integral) or (self.max_iter < 1 and self.max_iter != -1):
            raise ValueError(f"max_iter must be a positive integer or -1; got {self.max_iter!r}.")
        if X.shape[0] > _MOST_SAMPLES:
            raise ValueError(
                f"X has {X.shape[0]:,} rows, and a kernel learner takes at most {_MOST_SAMPLES:,}. "
                "Fit on a sample, or use Logistic."
            )
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"A precomputed kernel must be a square matrix for fitting; got shape {X.shape}."
            )
        gamma = resolved_gamma(self.gamma, self.kernel, X, weights)
        kernel = Kernel(self.kernel, gamma, self.degree, self.coef0)
        return Solver(kernel, X, classes, cache_bytes=cache_bytes, n_threads=thread_count(n_jobs))

    def _max_iter(self, n_samples: int) -> int:
        return max(10_000_000, 100 * n_samples) if self.max_iter == -1 else self.max_iter


def resolved_gamma(
    gamma: float | str, kernel: str | KernelFunction, X: Matrix, weights: Array | None
) -> Any:
    """Work out "scale" and "auto". Any other value is left for `Kernel` to check."""
    if not (isinstance(gamma, str) and gamma in ("scale", "auto")):
        return gamma
    if gamma == "auto" or "gamma" not in kernel_type(kernel).parameters:
        return 1 / X.shape[1]
    return scale_gamma(X, weights, kernel)


def check_positive(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive, finite number; got {value!r}.")


def check_nu(nu: Any) -> None:
    if not (isinstance(nu, Real) and 0 < float(nu) <= 1):
        raise ValueError(f"nu must be above 0 and at most 1; got {nu!r}.")


def warn_unless_converged(solution: DualSolution, max_iter: int) -> None:
    if solution.converged.all():
        return
    message = (
        f"The solver stopped short of tol on {np.sum(~solution.converged)} of "
        f"{len(solution.converged)} problems, at its iteration cap or the limit of float64. "
        "Try scaling the features (StandardScaler), a lower C, or a higher max_iter or tol."
    )
    if (solution.n_iter == max_iter).any():  # Programs written for SVC filter on its words.
        message = (
            f"Solver terminated early (max_iter={max_iter}).  Consider pre-processing your data "
            f"with StandardScaler or MinMaxScaler. {message}"
        )
    warnings.warn(message, ConvergenceWarning, stacklevel=4)
