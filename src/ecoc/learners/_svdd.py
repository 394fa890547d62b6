"""Support vector data description: the least ball in a kernel's space that holds most samples."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from ecoc._skl2onnx import OnnxConvertible
from ecoc._threads import thread_count
from ecoc._typing import Array, Jobs, Matrix, MatrixLike
from ecoc._validation import checked_weights
from ecoc.learners._binary import all_or_nothing
from ecoc.learners._kernel_options import (
    KernelOptions,
    check_nu,
    check_positive,
    warn_unless_converged,
)
from ecoc.learners._rows import NUMERIC_ROWS
from ecoc.solver import (
    DualProblems,
    DualSolution,
    Expansion,
    KernelFunction,
    Solver,
    centred,
    median_origin,
    squared_norms,
)


class SVDD(OnnxConvertible, KernelOptions, OutlierMixin, BaseEstimator):
    """The ball of Tax and Duin (2004), for every kernel, with optional negative examples.

    Parameters
    ----------
    nu : float in (0, 1], default=0.1
        At most this share of the samples lies outside, and at least this share are support vectors.
    C : float, default=None
        If given, replaces `nu`: the price of a sample outside, equal to 1 / (nu * n_samples). From
        1 up the ball holds every sample. At 1 / n_samples and below it is the mean, with radius 0.
    kernel, gamma, degree, coef0, max_iter, cache_size, n_jobs
        As in `SVM`.
    tol : float, default=1e-3
        On the scale of `sklearn.svm.OneClassSVM`, whose coefficients sum to nu * n_samples.

    Attributes
    ----------
    radius_ : float
    support_ : ndarray of shape (n_support,)
    support_vectors_ : array of shape (n_support, n_features)
    dual_coef_ : ndarray of shape (1, n_support)
        The centre is this mix of the support vectors. It sums to 1.
    offset_ : float
        Minus the squared radius: ``decision_function = score_samples - offset_``.
    n_iter_ : int
    """

    def __init__(
        self,
        *,
        nu: float = 0.1,
        C: float | None = None,
        kernel: str | KernelFunction = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float | str = "auto",
        n_jobs: Jobs = "auto",
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs

    def fit(
        self, X: MatrixLike, y: Any = None, sample_weight: Any = None, negative: Any = None
    ) -> Self:
        """Fit the ball. `y` is ignored; `negative` is a boolean mask of samples to keep outside."""
        with all_or_nothing(self):
            self._fit(validate_data(self, X, **NUMERIC_ROWS), sample_weight, negative)
        return self

    def _fit(self, X: Matrix, sample_weight: Any, negative: Any) -> None:
        given_weights = checked_weights(sample_weight, X.shape[0])
        weights = np.ones(X.shape[0]) if given_weights is None else given_weights
        groups = np.where(weights > 0, _checked_negative(negative, len(weights)), -1)
        if not (groups == 0).any():
            raise ValueError("Every sample is negative or has weight zero; leave one for the ball.")
        solver = self._solver(X, np.maximum(groups, 0), given_weights, self.n_jobs)
        diagonal = solver.diagonal()
        (solution,) = solver.solve(self._dual(solver, diagonal, groups, weights))
        warn_unless_converged(solution, self.max_iter)
        self._read_ball(solver, diagonal, solution)

    def _dual(self, solver: Solver, diagonal: Array, groups: Array, weights: Array) -> DualProblems:
        """State the dual, scaled so that its coefficients sum to `total` as LIBSVM's do."""
        mass = np.where(groups == 0, weights, 0.0)
        if self.C is not None:
            check_positive(self.C, "C")
        else:
            check_nu(self.nu)
        outside = min(self.nu * mass.sum() if self.C is None else 1 / self.C, mass.sum())
        if outside > mass.sum() * (1 - 1e-12):  # The ball is the mean, whatever the negatives.
            outside, groups = mass.sum(), np.where(groups == 0, 0, -1)
        total = max(outside, 1.0)
        cost = total / outside
        return DualProblems(
            signs=np.array([[1], [-1]], np.int8),
            groups=groups,
            weights=weights,
            Cs=[cost],
            margin=0.0,
            diagonal=diagonal,
            start=_farthest_first(solver, diagonal, cost * mass, total),
            tol=_scaled_tol(self.tol, np.abs(diagonal[groups == 0]), total),
            max_iter=self._max_iter(len(groups)),
        )

    def _read_ball(self, solver: Solver, diagonal: Array, solution: DualSolution) -> None:
        total = solution.coefs.sum()
        centre = solver.expansion(replace(solution, coefs=solution.coefs / total), np.zeros(1))
        self.n_iter_ = int(solution.n_iter[0])
        # A sample's squared distance is 2 * gradient / total + norm.
        mean_diagonal = float(centre.coef.toarray()[:, 0] @ diagonal[centre.support])
        norm = mean_diagonal / 2 - float(solution.product[0]) / total**2
        epsilon = np.finfo(np.float32 if solution.use_float32 else np.float64).eps
        rounding = float(16 * solution.error[0] / total + 4 * epsilon * abs(mean_diagonal))
        squared_radius = 2 * float(solution.bias[0]) / total + norm
        squared_radius = squared_radius if squared_radius > rounding else 0.0
        farthest_inside = max(2 * float(solution.up_max[0]) / total + norm, squared_radius)
        # Among identical samples, rounding errors add up instead of cancelling.
        boundary = max(farthest_inside + rounding, float(64 * epsilon * abs(mean_diagonal)))
        self._set_ball(centre, norm, squared_radius, boundary)
        if self.kernel == "linear":  # The solver's norm was about an origin of its own.
            self.coef_ = np.asarray(self.dual_coef_ @ self.support_vectors_)
            self.centre_norm_ = float(np.sum(self.coef_**2))
        elif self.kernel == "precomputed":
            constant = np.allclose(diagonal, diagonal[0], rtol=1e-6, atol=0)
            self.constant_diagonal_ = float(diagonal[0]) if constant else None
            self.training_diagonal_ = diagonal

    def _set_ball(
        self, centre: Expansion, centre_norm: float, squared_radius: float, boundary: float
    ) -> None:
        self.centre_, self.kernel_, self.support_ = centre, centre.kernel, centre.support
        self.support_vectors_, self.dual_coef_ = centre.vectors, centre.coef.toarray().T
        self.radius_, self.offset_ = float(np.sqrt(squared_radius)), -squared_radius
        self.centre_norm_, self.boundary_ = centre_norm, boundary

    def score_samples(self, X: MatrixLike, *, diagonal: Any = None) -> Array:
        """Return minus each sample's squared distance from the centre.

        A precomputed kernel does not hold k(x, x) for new samples. Pass it as `diagonal`, unless it
        is the same for all samples, as under rbf.
        """
        check_is_fitted(self)
        samples = validate_data(self, X, reset=False, **NUMERIC_ROWS)
        if self.kernel_.name == "linear":
            vectors = self.centre_.support_vectors
            origin = median_origin(vectors)
            moved, centre = centred(samples, origin), self.dual_coef_[0] @ centred(vectors, origin)
            distances = squared_norms(moved) - 2 * (moved @ centre) + centre @ centre
        else:
            products = self.centre_.evaluate(samples, thread_count(self.n_jobs))[:, 0]
            distances = self._diagonal(samples, diagonal) - 2 * products + self.centre_norm_
        # Samples that the solver cannot tell from the boundary are on it, and so inside.
        on_boundary = (distances > -self.offset_) & (distances <= self.boundary_)
        return np.where(on_boundary, self.offset_, -np.maximum(distances, 0))

    def _diagonal(self, X: Matrix, given: Any) -> Any:
        if self.kernel_.name != "precomputed":
            return self.kernel_.diagonal(X)
        if given is not None:
            given = check_array(given, ensure_2d=False, input_name="diagonal")
            if given.shape != X.shape[:1]:
                raise ValueError(f"diagonal must hold one value for each of {X.shape[0]} samples.")
            return given
        if self.constant_diagonal_ is not None:
            return self.constant_diagonal_
        is_square = X.shape[0] == X.shape[1]
        if is_square and np.array_equal(X.diagonal(), self.training_diagonal_):  # Training kernel.
            return self.training_diagonal_
        raise ValueError(
            "This precomputed kernel's k(x, x) varies, so distances need it: pass diagonal=."
        )

    def decision_function(self, X: MatrixLike, *, diagonal: Any = None) -> Array:
        """Return the squared radius less each sample's squared distance: not negative inside."""
        return self.score_samples(X, diagonal=diagonal) - self.offset_

    def predict(self, X: MatrixLike, *, diagonal: Any = None) -> Array:
        """Return +1 for samples inside the ball or on it, and -1 for the others."""
        return np.where(self.decision_function(X, diagonal=diagonal) >= 0, 1, -1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags


def _checked_negative(negative: Any, n_samples: int) -> Array:
    mask = np.zeros(n_samples, bool) if negative is None else np.asarray(negative)
    if mask.shape != (n_samples,) or mask.dtype != bool:
        raise ValueError(
            f"negative must be a boolean mask over the {n_samples} samples of X; "
            f"got shape {mask.shape} and type {mask.dtype}."
        )
    return mask.astype(np.intp)


def _scaled_tol(tol: float, diagonal: Array, total: float) -> float:
    """Follow the kernel's scale where `tol` would be too loose to bite, or too tight to reach.

    It is never loosened past the samples' own spread, so a ball lost in rounding gets a warning.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        reachable = min(1e-13 * total * diagonal.max(), tol * np.sqrt(diagonal).var())
    return float(max(tol * min(1.0, diagonal.mean() or 1.0), reachable))


def _farthest_first(
    solver: Solver, diagonal: Array, bounds: Array, total: float
) -> sparse.csc_array:
    """Share out `total` among the samples farthest from the mean: often nearly the answer."""
    distances = solver.distances_from_mean(bounds / bounds.sum())
    order = np.argsort(-distances, kind="stable")
    left = total - (np.cumsum(bounds[order]) - bounds[order])
    slack = 1e-12 * total  # Rounding must not leave a coefficient just off its bound.
    coefs = np.where(left > bounds[order] - slack, bounds[order], left)
    used = coefs > slack
    return sparse.csc_array((coefs[used], order[used], [0, used.sum()]), shape=(len(bounds), 1))
