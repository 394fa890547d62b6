"""The `Logistic` estimator, and the trainer that hands its columns to a solver."""

import warnings
from collections.abc import Sequence
from functools import partial
from numbers import Integral, Real

import numpy as np
from scipy.special import expit, log_expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_scalar

from ecoc._threads import map_on_threads, single_threaded_blas, thread_count
from ecoc._typing import Array, Jobs, Matrix, MatrixLike, Progress
from ecoc.learners._base import ColumnModel, Trainer
from ecoc.learners._binary import BinaryLearner
from ecoc.learners._linear import LinearColumns
from ecoc.learners._logistic.problem import CoefficientPath, LogisticProblem
from ecoc.learners._logistic.solvers import LogisticSolver, best_solver

#: Columns with fewer values than this in all are fitted before a thread would have started.
_TRIVIAL_VALUES = 30_000


class Logistic(BinaryLearner):
    """Linear logistic regression with an L2 penalty, for two classes.

    It minimises the same objective as scikit-learn's ``LogisticRegression``. As the learner of an
    `ECOCClassifier`, it fits all columns together and scores them by one matrix product.

    Parameters
    ----------
    C : float, default=1.0
        The inverse strength of the penalty; ``numpy.inf`` means none.
    tol : float, default=1e-4
        A fit ends when no entry of the mean loss's gradient exceeds this, and the last step
        promised to lower the objective by less than this share.
    max_iter : int, default=100
        The most Newton iterations for one column.
    n_jobs : int, None or "auto", default="auto"
        The threads to use. Inside an `ECOCClassifier`, that estimator's option applies instead.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    coef_ : ndarray of shape (1, n_features)
    intercept_ : ndarray of shape (1,)
    n_iter_ : ndarray of shape (1,)
    """

    gives_probabilities = True
    model_: LinearColumns

    def __init__(
        self, C: float = 1.0, *, tol: float = 1e-4, max_iter: int = 100, n_jobs: Jobs = "auto"
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def prepare(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Trainer:
        if not (isinstance(self.tol, Real) and float(self.tol) >= 0):
            raise ValueError(f"tol must be a number of at least 0; got {self.tol!r}.")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)
        return _LogisticTrainer(self, X, weights, thread_count(n_jobs))

    @property
    def coef_(self) -> Array:
        return self.model_.coef.T

    @property
    def intercept_(self) -> Array:
        return self.model_.intercept

    def predict_proba(self, X: MatrixLike) -> Array:
        """Return each sample's probabilities of the two classes."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict_log_proba(self, X: MatrixLike) -> Array:
        """Return the logarithms of `predict_proba`, which stay finite however sure the model is."""
        return log_expit(np.outer(self.decision_function(X), [-1, 1]))


class _LogisticTrainer(Trainer):
    def __init__(self, learner: Logistic, X: Matrix, weights: Array | None, n_threads: int) -> None:
        self.C, self.tol, self.max_iter = learner.C, float(learner.tol), int(learner.max_iter)
        self.X, self.n_threads = X, n_threads
        self.weights = np.ones(X.shape[0]) if weights is None else weights
        self.solvers: dict[type[LogisticSolver], LogisticSolver] = {}

    def fit(
        self, matrix: Array, sample_codewords: Array, progress: Progress | None = None
    ) -> ColumnModel:
        return self._fit(matrix, sample_codewords, [self.C], progress)[0]

    def fit_path(
        self, matrix: Array, sample_codewords: Array, Cs: Sequence[float]
    ) -> list[ColumnModel]:
        return self._fit(matrix, sample_codewords, Cs, None)

    def _fit(
        self, matrix: Array, sample_codewords: Array, Cs: Sequence[float], progress: Progress | None
    ) -> list[ColumnModel]:
        for C in Cs:
            if not (isinstance(C, Real) and C > 0):
                raise ValueError(f"C must be a positive number; got {C!r}.")
        problem = LogisticProblem.of(
            matrix, sample_codewords, np.array(Cs, float), self.tol, self.max_iter
        )
        kind = best_solver(self.X, problem)
        if kind not in self.solvers:
            self.solvers[kind] = kind(self.X, self.weights)
        solution = self._solve(self.solvers[kind], problem, progress or (lambda *_: None))
        if not solution.converged.all():
            warnings.warn(
                f"Logistic did not converge on {np.sum(~solution.converged.all(axis=0))} of "
                f"{problem.n_columns} columns. Scale the features, lower C or raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return [solution.model(c, self.solvers[kind].centre) for c in range(len(Cs))]

    def _solve(
        self, solver: LogisticSolver, problem: LogisticProblem, progress: Progress
    ) -> CoefficientPath:
        solution = CoefficientPath.blank(problem, self.X.shape[1])
        finished: list[int] = []

        def solve(columns: slice) -> None:
            with np.errstate(all="ignore"):  # Overflow ends a fit, which then has not converged.
                solver.solve(problem, columns, solution)
            finished.append(int(columns.stop - columns.start))

        def report() -> None:
            progress("Fitting columns", sum(finished), problem.n_columns)

        if problem.column_sizes.sum() * self.X.shape[1] < _TRIVIAL_VALUES:
            solve(slice(0, problem.n_columns))
        else:
            with single_threaded_blas():
                batches = solver.batches(problem, self.n_threads)
                stop = partial(problem.stop.fill, True)
                map_on_threads(solve, batches, self.n_threads, stop=stop, poll=report)
        report()
        return solution
