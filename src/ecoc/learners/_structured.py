"""A linear SVM that knows the classes inside each side of a column."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Literal, cast

import numpy as np
from scipy import sparse
from sklearn.utils import check_scalar

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, Jobs, Matrix, Progress, as_dense, is_sparse
from ecoc.learners._base import MARGIN_SCALE, ColumnModel, Trainer
from ecoc.learners._binary import BinaryLearner
from ecoc.learners._kernel_options import check_positive
from ecoc.learners._linear import LinearColumns
from ecoc.learners._svm import SVM

#: The transformed samples are dense, so sparse input may have at most this many cells (2 GB).
_MAX_SPARSE_CELLS = 2**28


class StructuredSVM(BinaryLearner):
    """A linear SVM that prefers directions along which each original class varies little.

    After Wang, Chen and Xue (2012). It minimises ``|w|^2 / 2 + strength * w'Sw / 2`` plus C times
    the hinge losses, where S is summed over the classes that take part in a column.

    Parameters
    ----------
    C : float, default=1.0
        The price of a margin error.
    assumption : {"cluster", "manifold"}, default="cluster"
        What a class adds to S: its covariance, or half the mean outer product of the differences
        between its neighbouring samples.
    strength : float, default=1.0
        The weight of S. Zero gives ``SVM(kernel="linear")``.
    n_neighbors : int, default=5
        Under the manifold assumption, how many samples of its own class each one is linked to.
    tol, max_iter, cache_size, n_jobs
        As in `SVM`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
    coef_ : ndarray of shape (1, n_features)
    intercept_ : ndarray of shape (1,)
    n_iter_ : ndarray of shape (1,)
    """

    model_: LinearColumns

    def __init__(
        self,
        *,
        C: float = 1.0,
        assumption: str = "cluster",
        strength: float = 1.0,
        n_neighbors: int = 5,
        tol: float = 1e-3,
        max_iter: int = -1,
        cache_size: float | Literal["auto"] = "auto",
        n_jobs: Jobs = "auto",
    ) -> None:
        self.C = C
        self.assumption = assumption
        self.strength = strength
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.n_jobs = n_jobs

    def prepare(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Trainer:
        check_positive(self.C, "C")
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=1)
        if not (isinstance(self.strength, Real) and 0 <= float(self.strength) < np.inf):
            raise ValueError(f"strength must be finite and at least 0; got {self.strength!r}.")
        if self.assumption not in ("cluster", "manifold"):
            raise ValueError(
                f'assumption must be "cluster" or "manifold"; got {self.assumption!r}.'
            )
        if is_sparse(X) and X.shape[0] * X.shape[1] > _MAX_SPARSE_CELLS:
            raise ValueError(
                f"StructuredSVM makes X dense, and its {X.shape[0]:,} x {X.shape[1]:,} cells are "
                f'more than {_MAX_SPARSE_CELLS:,}. Use TruncatedSVD first, or SVM(kernel="linear").'
            )
        X = as_dense(X).astype(np.float64, copy=False)
        return _StructuredTrainer(self, X, np.ones(len(X)) if weights is None else weights, n_jobs)

    @property
    def coef_(self) -> Array:
        return self.model_.coef.T

    @property
    def intercept_(self) -> Array:
        return self.model_.intercept


@dataclass(frozen=True, eq=False)
class _StructuredTrainer(Trainer):
    """The problem is a plain linear SVM's on samples multiplied by (I + strength * S)^(-1/2)."""

    options: StructuredSVM
    X: Array
    weights: Array
    n_jobs: Jobs

    def fit(
        self, matrix: Array, sample_codewords: Array, progress: Progress | None = None
    ) -> ColumnModel:
        return self._fit(matrix, sample_codewords, [self.options.C], progress)[0]

    def fit_path(
        self, matrix: Array, sample_codewords: Array, Cs: Sequence[float]
    ) -> list[ColumnModel]:
        return self._fit(matrix, sample_codewords, Cs, None)

    def _fit(
        self, matrix: Array, sample_codewords: Array, Cs: Sequence[float], progress: Progress | None
    ) -> list[ColumnModel]:
        members = [np.flatnonzero(sample_codewords == codeword) for codeword in range(len(matrix))]
        models = [_blank(self.X.shape[1], matrix.shape[1]) for _ in Cs]
        # Columns over the same classes have the same S, and so share one kernel cache.
        supports, groups = np.unique(matrix.T != 0, axis=0, return_inverse=True)
        with single_threaded_blas():
            roots = [self._root(samples) for samples in members]
            for group, support in enumerate(supports):
                codewords, columns = np.flatnonzero(support), np.flatnonzero(groups == group)
                whiten = _whitener(np.vstack([roots[codeword] for codeword in codewords]))
                parts = self._fit_svms(
                    matrix[np.ix_(codewords, columns)],
                    [members[codeword] for codeword in codewords],
                    whiten,
                    Cs,
                )
                for model, part in zip(models, parts, strict=True):
                    for name in ("coef", "intercept", "n_iter", "converged"):
                        getattr(model, name)[..., columns] = getattr(part, name)
                if progress is not None:
                    progress("Fitting columns", int(np.sum(groups <= group)), len(groups))
        return list(models)

    def _fit_svms(
        self,
        matrix: Array,
        members: list[Array],
        whiten: Callable[[Array], Array],
        Cs: Sequence[float],
    ) -> list[LinearColumns]:
        """Fit on these codewords' whitened samples, and return models of the original features."""
        samples = np.concatenate(members)
        codewords = np.repeat(np.arange(len(members)), [len(own) for own in members])
        shared = {name: getattr(self.options, name) for name in ("tol", "max_iter", "cache_size")}
        trainer = SVM(kernel="linear", **shared).prepare(
            whiten(self.X[samples]), codewords, self.weights[samples], self.n_jobs
        )
        parts = cast(list[LinearColumns], trainer.fit_path(matrix, codewords, Cs))
        return [replace(part, coef=whiten(part.coef.T).T) for part in parts]

    def _root(self, samples: Array) -> Array:
        """Return R, no taller than wide, such that R'R is the class's part of strength * S."""
        X, weights = self.X[samples], self.weights[samples]
        if len(X) < 2:
            return X[:0]
        X -= np.average(X, axis=0, weights=weights)
        if self.options.assumption == "manifold":
            from sklearn.neighbors import kneighbors_graph

            graph = kneighbors_graph(X, min(self.options.n_neighbors, len(X) - 1))
            a, b = sparse.triu(graph + graph.T).nonzero()
            X, weights = (X[a] - X[b]) / np.sqrt(2), weights[a] * weights[b]
        X *= np.sqrt(self.options.strength * weights / weights.sum())[:, None]
        return np.asarray(np.linalg.qr(X, mode="r"))


def _whitener(root: Array) -> Callable[[Array], Array]:
    """Return the product with (I + R'R)^(-1/2), which needs no features-by-features matrix."""
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    shrink = 1 - 1 / np.hypot(1, singular)
    return lambda X: X - (X @ axes.T * shrink) @ axes


def _blank(n_features: int, n_columns: int) -> LinearColumns:
    return LinearColumns(
        scale=MARGIN_SCALE,
        coef=np.zeros((n_features, n_columns)),
        intercept=np.zeros(n_columns),
        n_iter=np.zeros(n_columns, dtype=np.int64),
        converged=np.zeros(n_columns, dtype=bool),
    )
