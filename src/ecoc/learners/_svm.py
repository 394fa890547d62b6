"""The support vector machine, with all of a code's columns trained over one kernel cache."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.learners._base import MARGIN_SCALE, ColumnModel, Trainer
from ecoc.learners._binary import BinaryLearner
from ecoc.learners._kernel_columns import KernelColumns
from ecoc.learners._kernel_options import (
    KernelOptions,
    check_positive,
    resolved_gamma,
    warn_unless_converged,
)
from ecoc.learners._linear import LinearColumns
from ecoc.solver import DualProblems, DualSolution, Expansion, KernelFunction, Solver

#: Linear columns keep their weights, unless those would be more than this many, and outnumber
#: the values in the support vectors and their coefficients by this factor.
_FEW_WEIGHTS, _MOST_WEIGHTS_PER_VALUE = 2**22, 8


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
        "scale" is 1 / (n_features * variance of X), or one over a typical distance between samples
        for "exponential" and "laplacian". It is the same for every column of a code.
    degree : int, default=3
    coef0 : float, default=0.0
    tol : float, default=1e-3
        The violation of the optimality conditions at which a column stops.
    max_iter : int, default=-1
        The most iterations for one column; -1 allows ten million, or 100 a sample if that is more.
    cache_size : float or "auto", default="auto"
        The most megabytes of kernel values to keep, for all columns and threads together.
        "auto" takes what speeds the fit, within a share of the memory that the process may use.
    n_jobs : int, None or "auto", default="auto"
        Threads when it is used alone. Inside `ECOCClassifier`, that one's option counts.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    n_iter_ : ndarray of shape (1,)
    support_, dual_coef_, intercept_ : ndarray
        As in `SVC`. A linear kernel keeps no support vectors, and has `coef_` instead.
    """

    #: Whether a linear kernel too gives columns of support vectors, however few their weights.
    _keeps_support_vectors = False

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | KernelFunction = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float | str = "auto",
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

    def resolve(self, X: Matrix, sample_weight: Array | None) -> "SVM":
        if not isinstance(self.gamma, str):
            return self
        resolved = copy.copy(self)
        resolved.gamma = resolved_gamma(self.gamma, self.kernel, X, sample_weight)
        return resolved

    def prepare(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Trainer:
        check_positive(self.C, "C")
        solver = self._solver(X, classes, weights, n_jobs)
        return _SVMTrainer(self, solver, np.ones(len(classes)) if weights is None else weights)

    def _renumbered(self, model: ColumnModel, samples: Array) -> ColumnModel:
        if not isinstance(model, KernelColumns):
            return model
        expansion = replace(model.expansion, support=samples[model.expansion.support])
        return replace(model, expansion=expansion)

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
    def __init__(self, options: SVM, solver: Solver, weights: Array) -> None:
        self.options, self.solver, self.weights = options, solver, weights

    def fit(
        self, matrix: Array, sample_codewords: Array, progress: Progress | None = None
    ) -> ColumnModel:
        return self.fit_from(matrix, sample_codewords, None, progress)

    def fit_from(
        self,
        matrix: Array,
        sample_codewords: Array,
        start: sparse.csc_array | None,
        progress: Progress | None = None,
    ) -> ColumnModel:
        return self._fit(matrix, sample_codewords, [self.options.C], start, progress)[0]

    def fit_path(
        self, matrix: Array, sample_codewords: Array, Cs: Sequence[float]
    ) -> list[ColumnModel]:
        for C in Cs:
            check_positive(C, "C")
        rising = sorted(Cs)
        models = self._fit(matrix, sample_codewords, rising, None, None)
        return [models[rising.index(C)] for C in Cs]

    def _fit(
        self,
        matrix: Array,
        sample_codewords: Array,
        Cs: Sequence[float],
        start: sparse.csc_array | None,
        progress: Progress | None,
    ) -> list[ColumnModel]:
        problems = DualProblems(
            signs=matrix,
            groups=sample_codewords,
            weights=self.weights,
            Cs=Cs,
            margin=1.0,
            start=start,
            tol=self.options.tol,
            max_iter=self.options._max_iter(len(sample_codewords)),
        )
        solutions = self.solver.solve(problems, progress and partial(progress, "Fitting columns"))
        for solution in solutions:
            warn_unless_converged(solution, self.options.max_iter)
        return [self._model(solution) for solution in solutions]

    def _model(self, solution: DualSolution) -> ColumnModel:
        solver, intercept = self.solver, self.solver.intercepts(solution)
        common: dict[str, Any] = {
            "scale": MARGIN_SCALE,
            "n_iter": solution.n_iter,
            "converged": solution.converged,
        }
        if solver.kernel.is_linear and self._prefers_weights(solution.coefs):
            return LinearColumns(coef=solver.weights(solution), intercept=intercept, **common)
        expansion = solver.expansion(solution, intercept)
        return KernelColumns(expansion=expansion, **common)

    def _prefers_weights(self, coefs: sparse.csc_array) -> bool:
        X, n_columns = self.solver.X, coefs.shape[1]
        if self.options._keeps_support_vectors:
            return False
        n_values = coefs.shape[0] * X.size / X.shape[0] + coefs.nnz
        most = max(_FEW_WEIGHTS, _MOST_WEIGHTS_PER_VALUE * n_values)
        return bool(n_columns == 1 or X.shape[1] * n_columns <= most)
