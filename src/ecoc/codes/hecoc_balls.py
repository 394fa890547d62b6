"""SVDD balls around groups of classes, and measures of how separable two groups are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.learners import SVDD
from ecoc.learners.ball import Ball, small_ball
from ecoc.solver import Kernel
from ecoc.solver.kernel import squared_norms

#: Up to this many rows, a ball is solved from its whole kernel matrix.
_SMALL_BALL = 400
#: Up to this many rows in all, one kernel matrix serves every ball.
_SMALL_SPACE = 1600
#: Float32 serves where rows of one class lie this far apart, as gamma times the squared distance.
#: Nearer, their kernel values round to 1.
_LEAST_SINGLE_SPREAD = 2e-3
#: Radii that add up to less than this share of the centres' norms are rounding noise.
_LEAST_RADIUS = 1e-6


@dataclass(frozen=True, eq=False)
class Space:
    """The rows that a code is designed on, and how balls are fitted to them."""

    #: Finite features, or a square kernel.
    X: Matrix
    weights: Array | None
    #: When a group has more than `max_samples` rows, those of the lowest rank stand for it.
    ranks: Array
    max_samples: int | None
    kernel: Kernel
    nu: float
    C: float | None
    n_threads: int

    @property
    def pairwise(self) -> bool:
        return self.kernel.name == "precomputed"

    @cached_property
    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.X)

    @cached_property
    def all_gaps(self) -> Array | None:
        return self.gaps(self.X) if self.X.shape[0] <= _SMALL_SPACE else None

    def gaps(self, X: Matrix) -> Array:
        """Return half the squared distances among rows, in the kernel's space, as float32."""
        if self.pairwise:
            gaps = np.add.outer(X.diagonal(), X.diagonal()) / 2 - X
        else:
            gaps = _gaussian_gaps(X, self.kernel.gamma)
        return np.ascontiguousarray(gaps, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Group:
    """One or more classes. A user's separability function is given two of these.

    Attributes
    ----------
    X : ndarray or sparse matrix
        The rows that stand for the group, as the design sees them. With a precomputed kernel,
        the kernel among those rows.
    weights : ndarray or None
    ball : SVDD
        Fitted on `X`.
    """

    space: Space
    #: Bit k is set if the group holds class k.
    classes: int
    rows: Array

    @property
    def X(self) -> Matrix:
        X = self.space.X
        return X[np.ix_(self.rows, self.rows)] if self.space.pairwise else X[self.rows]

    @property
    def weights(self) -> Array | None:
        return None if self.space.weights is None else self.space.weights[self.rows]

    @cached_property
    def ball(self) -> SVDD:
        return self.fitted.as_svdd(nu=self.space.nu, C=self.space.C)

    @cached_property
    def fitted(self) -> Ball:
        space, kernel, n_rows = self.space, self.space.kernel, len(self.rows)
        weights = np.ones(n_rows) if space.weights is None else space.weights[self.rows]
        if n_rows > _SMALL_BALL:
            svdd = SVDD(nu=space.nu, C=space.C, kernel=kernel.name, gamma=kernel.gamma)
            return Ball.of(svdd.fit(self.X, sample_weight=weights))
        bounds = weights * (space.C or 1 / (space.nu * weights.sum()))
        if space.all_gaps is None:
            coef, spread, radius, boundary = small_ball(
                space.gaps(self.X), np.arange(n_rows), bounds
            )
        else:
            coef, spread, radius, boundary = small_ball(space.all_gaps, self.rows, bounds)
        (support,) = coef.nonzero()
        return Ball(
            kernel=kernel,
            width=n_rows if space.pairwise else space.X.shape[1],
            support=support,
            vectors=None if space.pairwise else space.X[self.rows[support]],
            coef=coef[support],
            centre_norm=(float(coef @ space.diagonal[self.rows]) if space.pairwise else 1) - spread,
            radius=radius,
            boundary=boundary + 1e-13 * float(space.diagonal[self.rows[0]]),
        )

    @cached_property
    def terms(self) -> tuple[Array, Array, float, float]:
        """The support vectors' rows and coefficients, the centre's squared norm, and the radius."""
        ball = self.fitted
        return self.rows[ball.support], ball.coef, ball.centre_norm, ball.radius

    def merged(self, other: "Group") -> "Group":
        rows = np.concatenate([self.rows, other.rows])
        rows = rows[self.space.ranks[rows].argsort()[: self.space.max_samples]]
        return Group(self.space, self.classes | other.classes, np.sort(rows))

    def products(self, rows: Array) -> Array:
        """Return the inner products of the ball's centre with these rows of the space."""
        space, (support, coef, _, radius) = self.space, self.terms
        if space.pairwise:
            return np.asarray(space.X[np.ix_(rows, support)] @ coef)
        if space.all_gaps is not None:
            gaps = coef.astype(np.float32) @ space.all_gaps.take(support, axis=0)
            return np.asarray(np.subtract(1, gaps.take(rows), dtype=np.float64))
        X = space.X[rows] if sparse.issparse(space.X) else space.X.take(rows, axis=0)
        centre = self.fitted.centre(single=radius**2 > _LEAST_SINGLE_SPREAD)
        return centre.evaluate(X, space.n_threads)[:, 0]


def _gaussian_gaps(X: Matrix, gamma: float) -> Array:
    """Return one minus the kernel among rows that are sorted by class."""
    if sparse.issparse(X):
        X = X * (2 * gamma) ** 0.5
        products = (X @ X.T).toarray()
    else:
        origin = X[len(X) // 2]  # An offset would take the products' digits.
        X = np.subtract(X, origin, out=np.empty(X.shape, _precision(X, origin, gamma)))
        X *= (2 * gamma) ** 0.5
        products = X @ X.T
    halves = products.diagonal() / 2
    products -= halves[:, None]
    products -= halves
    np.exp(np.minimum(products, 0, out=products), out=products)
    return np.asarray(np.subtract(1, products, out=products))


def _precision(X: Array, origin: Array, gamma: float) -> type:
    """Choose float32 unless neighbouring rows differ too little beside their norms, or beside 1."""
    step = len(X) // 16 + 1
    spreads = np.sort(squared_norms(X[1::step] - X[:-1:step]))
    size = max(1, gamma * squared_norms(X[::step] - origin).max())
    is_enough = len(spreads) and gamma * spreads[len(spreads) // 4] > _LEAST_SINGLE_SPREAD * size
    return np.float32 if is_enough else np.float64


#: The separability of one group from each of some others.
Measure = Callable[[Group, Sequence[Group]], Array]


def centres(group: Group, others: Sequence[Group]) -> Array:
    """The distance between two balls' centres over the sum of their radii."""
    supports, coefs, norms, radii = zip(*[other.terms for other in others], strict=True)
    terms = group.products(np.concatenate(supports))
    terms *= np.concatenate(coefs)
    inner = np.add.reduceat(terms, list(accumulate(map(len, supports[:-1]), initial=0)))
    both_norms = group.fitted.centre_norm + np.array(norms)
    both_radii = group.fitted.radius + np.array(radii)
    least = _LEAST_RADIUS * np.sqrt(np.abs(both_norms)) + 1e-30
    return np.asarray(
        np.sqrt(np.maximum(both_norms - 2 * inner, 0)) / np.maximum(both_radii, least)
    )


def overlap(first: Group, second: Group) -> float:
    """The share of two groups' rows that lie outside the other group's ball."""
    outside = np.concatenate([_outside(first, second.rows), _outside(second, first.rows)])
    weights, rows = first.space.weights, np.concatenate([second.rows, first.rows])
    return float(np.average(outside, weights=None if weights is None else weights[rows]))


def _outside(group: Group, rows: Array) -> Array:
    norms = group.space.diagonal[rows]
    squared_distances = norms - 2 * group.products(rows) + group.fitted.centre_norm
    return np.asarray(squared_distances > group.fitted.boundary)


def get_measure(separability: Any) -> Measure:
    """Return the measure for HECOC's ``separability`` option."""
    if separability == "centres":
        return centres
    function = overlap if separability == "overlap" else separability
    if not callable(function):
        raise ValueError(
            f'separability must be "centres", "overlap" or a function; got {separability!r}.'
        )

    def measure(group: Group, others: Sequence[Group]) -> Array:
        values = np.array([function(other, group) for other in others], dtype=np.float64)
        if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError("The separability function must return a finite number, 0 or more.")
        return values

    return measure
