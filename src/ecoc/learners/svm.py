"""The support vector machine, with all of a code's columns trained over one kernel cache."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.learners.base import MARGIN_SCALE, ColumnModel, Trainer
from ecoc.learners.binary import BinaryLearner
from ecoc.learners.kernel_columns import KernelColumns
from ecoc.learners.kernel_options import (
    KernelOptions,
    check_positive,
    expansion_of,
    warn_unless_converged,
)
from ecoc.learners.linear import LinearColumns
from ecoc.solver import Expansion, Programs, SharedKernel, Solution


class SVM(KernelOptions, BinaryLearner):
    """A binary support vector classifier whose options mean what `sklearn.svm.SVC`'s do.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin error.
    kernel : str or callable, default="rbf"
        "rbf", "exponential", "laplacian", "poly", "sigmoid", "linear", "precomputed", or a
        function that returns the kernel matrix between two sets of samples.
    gamma : float, "scale" or "auto", default="scale"
        "scale" is 1 / (n_features * weighted variance of X), the same for every column of a code.
    degree : int, default=3
    coef0 : float, default=0.0
    tol : float, default=1e-3
        The violation of the optimality conditions at which a column stops.
    max_iter : int, default=-1
        The most steps for one column; -1 allows ten million, or 100 a row if that is more.
    cache_size : float, default=2048
        The most megabytes of kernel values to keep, for all columns and threads together.
    n_jobs : int, None or "auto", default="auto"
        Threads when it is used alone. Inside `ECOCClassifier`, that one's option counts.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    n_iter_ : ndarray of shape (1,)
    support_, dual_coef_, intercept_ : ndarray
        As in `SVC`. A linear kernel keeps no support vectors, and has `coef_` instead.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float = 2048,
        n_jobs: Jobs = "auto",
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs

    def prepare(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Trainer:
        check_positive(self.C, "C")
        shared = self._shared_kernel(X, classes, weights, n_jobs)
        return _SVMTrainer(self, shared, np.ones(len(classes)) if weights is None else weights)

    @property
    def support_(self) -> Array:
        return self._expansion().support

    @property
    def dual_coef_(self) -> Array:
        return self._expansion().coef.toarray().T

    @property
    def coef_(self) -> Array:
        if not isinstance(self.model_, LinearColumns):
            raise AttributeError('coef_ exists only with kernel="linear".')
        return self.model_.coef.T

    @property
    def intercept_(self) -> Array:
        model = self.model_
        return model.intercept if isinstance(model, LinearColumns) else self._expansion().intercept

    def _expansion(self) -> Expansion:
        if not isinstance(self.model_, KernelColumns):
            raise AttributeError("A linear kernel keeps no support vectors; see coef_.")
        return self.model_.expansion

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


class _SVMTrainer(Trainer):
    def __init__(self, options: SVM, shared: SharedKernel, weights: Array) -> None:
        self.options, self.shared, self.weights = options, shared, weights

    def fit(
        self, matrix: Array, sample_rows: Array, progress: Progress | None = None
    ) -> ColumnModel:
        return self._model(self._solve(matrix, sample_rows, self.options.C, None, progress))

    def fit_path(self, matrix: Array, sample_rows: Array, Cs: Sequence[float]) -> list[ColumnModel]:
        models, start = [], None
        for C in Cs:
            check_positive(C, "C")
            solution = self._solve(matrix, sample_rows, C, start, None)
            models.append(self._model(solution))
            start = solution.coefs
        return models

    def _solve(
        self, matrix: Array, sample_rows: Array, C: float, start: Any, progress: Progress | None
    ) -> Solution:
        programs = Programs(
            signs=matrix,
            groups=sample_rows,
            weights=self.weights,
            cost=C,
            margin=1.0,
            start=start,
            tol=self.options.tol,
            max_steps=self.options._max_steps(len(sample_rows)),
        )

        solution = self.shared.solve(programs, progress and partial(progress, "Fitting columns"))
        warn_unless_converged(solution)
        return solution

    def _model(self, solution: Solution) -> ColumnModel:
        common: Any = {
            "scale": MARGIN_SCALE,
            "n_iter": solution.steps,
            "converged": solution.converged,
        }
        if self.options.kernel != "linear":
            expansion = expansion_of(self.shared, solution.coefs, solution.bias, solution.single)
            return KernelColumns(expansion=expansion, **common)
        # The solver's bias belongs to centred rows, and their weights are the more precise too.
        frame = self.shared.frame
        coef = _weights(frame.centred(self.shared.X), solution.coefs)
        moved = np.flatnonzero(frame.origin)
        intercept = solution.bias - np.einsum("f,fc->c", frame.origin[moved], coef[moved])
        return LinearColumns(coef=coef, intercept=intercept, **common)


def _weights(X: Matrix, coefs: Any) -> Array:
    """Return ``X.T @ coefs``, dense and with a row per feature."""
    if not sparse.issparse(X):
        return np.ascontiguousarray(X.T @ coefs)
    return np.asarray((X.T.tocsr() @ coefs.tocsr()).toarray())
