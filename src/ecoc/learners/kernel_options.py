"""The options that SVM and SVDD share, checked and turned into the solver's terms."""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from ecoc._threads import thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.solver import Expansion, Kernel, SharedKernel, Solution, kernel_type, scale_gamma
from ecoc.solver.scoring import entries

#: More rows than this would take days, and overflow the solver's 32-bit positions before long.
MOST_ROWS = 20_000_000


class KernelOptions:
    kernel: str
    gamma: float | str
    degree: int
    coef0: float
    tol: float
    max_iter: int
    cache_size: float

    def _shared_kernel(
        self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs
    ) -> SharedKernel:
        check_positive(self.tol, "tol")
        check_positive(self.cache_size, "cache_size")
        if not isinstance(self.max_iter, Integral) or (self.max_iter < 1 and self.max_iter != -1):
            raise ValueError(f"max_iter must be a positive integer or -1; got {self.max_iter!r}.")
        if X.shape[0] > MOST_ROWS:
            raise ValueError(
                f"X has {X.shape[0]:,} rows, and a kernel learner takes at most {MOST_ROWS:,}. "
                "Fit on a sample, or use Logistic."
            )
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"A precomputed kernel must be a square matrix for fitting; got shape {X.shape}."
            )
        kernel = Kernel(self.kernel, self._gamma(X, weights), self.degree, self.coef0)
        cache_bytes = int(self.cache_size * 2**20)
        return SharedKernel(
            kernel, X, classes, cache_bytes=cache_bytes, n_threads=thread_count(n_jobs)
        )

    def _gamma(self, X: Matrix, weights: Array | None) -> Any:
        if not (isinstance(self.gamma, str) and self.gamma in ("scale", "auto")):
            return self.gamma
        if self.gamma == "auto" or "gamma" not in kernel_type(self.kernel).parameters:
            return 1 / X.shape[1]
        return scale_gamma(X, weights, self.kernel)

    def _max_steps(self, n_rows: int) -> int:
        return max(10_000_000, 100 * n_rows) if self.max_iter == -1 else self.max_iter


def check_positive(value: Any, name: str) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ValueError(f"{name} must be a positive, finite number; got {value!r}.")


def check_nu(nu: Any) -> None:
    if not (isinstance(nu, Real) and 0 < float(nu) <= 1):
        raise ValueError(f"nu must be above 0 and at most 1; got {nu!r}.")


def expansion_of(shared: SharedKernel, coefs: Any, intercept: Array, single: bool) -> Expansion:
    """Keep the support vectors, class by class so that a column meets its own in runs."""
    used = np.zeros(coefs.shape[0], dtype=bool)
    used[coefs.indices] = True
    support = shared.layout.samples[~shared.layout.is_padding & used[shared.layout.samples]]
    if 1 < len(intercept) == shared.classes.max():  # As in a tree.
        support = _by_first_column(support, coefs)
    ranks = np.empty(len(used), np.int32)
    ranks[support] = np.arange(len(support))
    return Expansion(
        kernel=shared.kernel,
        vectors=None if shared.kernel.name == "precomputed" else shared.X[support],
        support=support,
        coef=sparse.csc_array(
            (coefs.data, ranks[coefs.indices], coefs.indptr), shape=(len(support), len(intercept))
        ),
        intercept=intercept,
        single=single,
    )


def _by_first_column(support: Array, coefs: Any) -> Array:
    """Put together the vectors that only one branch needs, so that prediction can skip them."""
    samples, columns, _ = entries(coefs)
    first_columns = np.full(coefs.shape[0], coefs.shape[1])
    np.minimum.at(first_columns, samples, columns)
    return support[first_columns[support].argsort(kind="stable")]


def warn_unless_converged(solution: Solution) -> None:
    if not solution.converged.all():
        warnings.warn(
            f"The solver stopped short of tol on {np.sum(~solution.converged)} of "
            f"{len(solution.converged)} problems, at its iteration cap or the limit of float64. "
            "Try scaling the features (StandardScaler), a lower C, or a higher max_iter or tol.",
            ConvergenceWarning,
            stacklevel=4,
        )
