"""The samples that HECOC designs on, and SVDD balls around groups of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.learners import SVDD, Ball, take_rows
from ecoc.solver import BallSolver, Kernel, SmallBlocks

#: Up to this many samples, a ball is solved from all the distances among them.
_SMALL_BALL = 400
#: Float32 kernel values can measure a squared distance of this many times their rounding error.
_MIN_FLOAT32_DISTANCE = 3e4


class FeatureSpace:
    """Samples in a kernel's feature space, and the options by which balls are fitted to them.

    X holds finite features in order of class, or a square kernel. A `half_distance` is half the
    squared distance between two samples there, which is 1 - k(x, z) under the Gaussian kernel.
    """

    def __init__(
        self,
        X: Matrix,
        weights: Array | None,
        kernel: Kernel,
        *,
        nu: float,
        C: float | None,
        n_threads: int,
    ) -> None:
        self.X, self.weights, self.kernel = X, weights, kernel
        self.nu, self.C, self.n_threads = nu, C, n_threads
        self.pairwise = kernel.name == "precomputed"
        self.diagonal = kernel.diagonal(X)
        capacity = min(X.shape[0], _SMALL_BALL)
        self._solver = BallSolver(capacity)
        if not self.pairwise:
            self._blocks = SmallBlocks(kernel, X, capacity, n_threads)
            self._resolution = _MIN_FLOAT32_DISTANCE * self._blocks.errors

    def take(self, samples: Array) -> Matrix:
        return self.X[np.ix_(samples, samples)] if self.pairwise else self.X[samples]

    def group(self, classes: int, samples: Array) -> "Group":
        """Fit a ball to the sorted `samples`, which stand for the classes in this bit mask."""
        weights = None if self.weights is None else self.weights[samples]
        if len(samples) > _SMALL_BALL:
            svdd = SVDD(nu=self.nu, C=self.C, kernel=self.kernel.name, gamma=self.kernel.gamma)
            svdd.set_params(n_jobs=self.n_threads).fit(self.take(samples), sample_weight=weights)
            support, coef = samples[svdd.support_], svdd.dual_coef_[0]
            norm, radius, boundary = svdd.centre_norm_, svdd.radius_, svdd.boundary_
            return Group(self, classes, samples, support, coef, norm, radius, boundary)
        cost = self.C or 1 / (self.nu * (len(samples) if weights is None else weights.sum()))
        bounds = cost if weights is None else cost * weights
        coef, mean_half_distance, radius, boundary = self._solver.solve(
            self._half_distances(samples), bounds
        )
        norm = (float(coef @ self.diagonal[samples]) if self.pairwise else 1.0) - mean_half_distance
        boundary += 1e-13 * float(self.diagonal[samples[0]])
        (used,) = coef.nonzero()
        return Group(self, classes, samples, samples[used], coef[used], norm, radius, boundary)

    def centre_products(self, group: "Group", samples: Array) -> Array:
        """Return the inner products of the centre of a group's ball with these samples."""
        support, coef = group.support, group.coef
        if self.pairwise:
            return np.asarray(self.X[np.ix_(samples, support)] @ coef)
        if self._resolves(group.radius**2, support):
            return self._blocks.dot(samples, support, coef)
        return group.as_ball().centre().evaluate(self.X[samples], self.n_threads)[:, 0]

    def _resolves(self, squared_distances: Any, samples: Array) -> Any:
        """Whether float32 kernel values among these samples can measure such distances."""
        return squared_distances > np.maximum.reduce(self._resolution.take(samples))

    def _half_distances(self, samples: Array) -> Array:
        """Return them among these sorted samples, in float32 and perhaps with spare columns."""
        if self.pairwise:
            return _to_half_distances(self.take(samples)).astype(np.float32, order="C")
        values = self._blocks.half_distances(samples)
        # Consecutive samples are nearly always of one class, so theirs are the typical distances.
        is_resolved = self._resolves(values.diagonal(-1), samples)
        if 4 * np.count_nonzero(is_resolved) >= 3 * len(is_resolved):
            return values
        X = self.X[samples]
        if not is_sparse(X):
            X = X - X[len(X) // 2]  # An offset would take the products' digits.
        X = X * (2 * self.kernel.gamma) ** 0.5
        products = X @ X.T
        exponents = _to_half_distances(as_dense(products))
        return np.asarray((1 - np.exp(-exponents.clip(0))).astype(np.float32, order="C"))


def _to_half_distances(products: Array) -> Array:
    """Turn inner products into half the squared distances, in place."""
    halves = products.diagonal() / 2
    np.subtract(halves[:, None], products, out=products)
    return np.asarray(np.add(products, halves, out=products))


@dataclass(eq=False)
class Group:
    """One or more classes, and their ball. A user's separability function is given two of these.

    Attributes
    ----------
    X : ndarray or sparse matrix
        The samples that stand for the group, as the design sees them. With a precomputed kernel,
        the kernel among them.
    weights : ndarray or None
    ball : SVDD
        Fitted on `X`.
    """

    space: FeatureSpace
    #: Bit k is set if the group holds class k.
    classes: int
    #: Indices into the space, as are those in `support`. The rest is as in `Ball`.
    samples: Array
    support: Array
    coef: Array
    centre_norm: float
    radius: float
    boundary: float
    _svdd: SVDD | None = None

    @property
    def X(self) -> Matrix:
        return self.space.take(self.samples)

    @property
    def weights(self) -> Array | None:
        return None if self.space.weights is None else self.space.weights[self.samples]

    @property
    def ball(self) -> SVDD:
        if self._svdd is None:
            self._svdd = self.as_ball().as_svdd(nu=self.space.nu, C=self.space.C)
        return self._svdd

    def as_ball(self) -> Ball:
        """Return the ball as data that needs the space no longer."""
        space = self.space
        return Ball(
            kernel=space.kernel,
            width=len(self.samples) if space.pairwise else space.X.shape[1],
            support=self.samples.searchsorted(self.support),
            vectors=None if space.pairwise else take_rows(space.X, self.support),
            coef=self.coef,
            centre_norm=self.centre_norm,
            radius=self.radius,
            boundary=self.boundary,
        )
