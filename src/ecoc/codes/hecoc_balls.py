"""SVDD balls around groups of classes, and measures of how separable two groups are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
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
#: Up to about this many multiplications, NumPy is done before compiled code is set up.
_SMALL_SUM = 4_000_000
#: Float32 serves where typical rows lie this far apart, as gamma times the squared distance.
#: Nearer, their kernel values round to 1; farther, their products lose digits.
_SINGLE_SPREAD = (2e-3, 1.0)
#: What an exponential costs, in multiplications.
_EXP_COST = 64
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
        X, kernel, nu, C = self.X, self.space.kernel, self.space.nu, self.space.C
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        if len(self.rows) > _SMALL_BALL:
            svdd = SVDD(nu=nu, C=C, kernel=kernel.name, gamma=kernel.gamma)
            return Ball.of(svdd.fit(X, sample_weight=weights))
        gram = X if self.space.pairwise else _gaussian(X, X, kernel.gamma)
        return small_ball(kernel, X, gram, weights * (C or 1 / (nu * weights.sum())))

    @cached_property
    def support(self) -> Array:
        return np.asarray(self.rows[self.fitted.support])

    def merged(self, other: "Group") -> "Group":
        rows = np.concatenate([self.rows, other.rows])
        rows = rows[np.argsort(self.space.ranks[rows])[: self.space.max_samples]]
        return Group(self.space, self.classes | other.classes, np.sort(rows))

    def products(self, rows: Array) -> Array:
        """Return the inner products of the ball's centre with these rows of the space."""
        space, ball = self.space, self.fitted
        if space.pairwise:
            return np.asarray(space.X[np.ix_(rows, self.support)] @ ball.coef)
        X = space.X[rows] if sparse.issparse(space.X) else space.X.take(rows, axis=0)
        if len(rows) * (ball.vectors.size + _EXP_COST * len(ball.coef)) <= _SMALL_SUM:
            return np.asarray(ball.coef @ _gaussian(ball.vectors, X, ball.kernel.gamma))
        single = _suits_single(ball.radius**2)
        return ball.centre(single=single).evaluate(X, space.n_threads)[:, 0]


def _gaussian(A: Matrix, B: Matrix, gamma: float) -> Array:
    """Return the kernel between two small sets of rows."""
    origin = 0 if sparse.issparse(A) else A[0]  # An offset would take the products' digits.
    A, B = ((rows - origin) * gamma**0.5 for rows in (A, B))
    norms_a, norms_b = squared_norms(A), squared_norms(B)
    if sparse.issparse(A):
        exponents = (A @ B.T).toarray()
    elif _suits_single(np.sort(norms_a)[len(A) // 2]):
        exponents = A.astype(np.float32) @ B.astype(np.float32).T
    else:
        exponents = A @ B.T
    exponents *= 2
    exponents -= norms_a.astype(exponents.dtype)[:, None]
    exponents -= norms_b.astype(exponents.dtype)
    return np.asarray(np.exp(np.minimum(exponents, 0, out=exponents), out=exponents), np.float64)


def _suits_single(spread: float) -> bool:
    return bool(_SINGLE_SPREAD[0] < spread < _SINGLE_SPREAD[1])


#: The separability of one group from each of some others.
Measure = Callable[[Group, Sequence[Group]], Array]


def centres(group: Group, others: Sequence[Group]) -> Array:
    """The distance between two balls' centres over the sum of their radii."""
    supports = [other.support for other in others]
    terms = group.products(np.concatenate(supports))
    terms *= np.concatenate([other.fitted.coef for other in others])
    inner = np.add.reduceat(terms, np.cumsum([0, *map(len, supports[:-1])]))
    norms = group.fitted.centre_norm + np.array([other.fitted.centre_norm for other in others])
    radii = group.fitted.radius + np.array([other.fitted.radius for other in others])
    least = _LEAST_RADIUS * np.sqrt(np.abs(norms)) + np.finfo(np.float32).tiny
    return np.asarray(np.sqrt(np.maximum(norms - 2 * inner, 0)) / np.maximum(radii, least))


def overlap(first: Group, second: Group) -> float:
    """The share of two groups' rows that lie outside the other group's ball."""
    outside = np.concatenate([_outside(first, second.rows), _outside(second, first.rows)])
    weights, rows = first.space.weights, np.concatenate([second.rows, first.rows])
    return float(np.average(outside, weights=None if weights is None else weights[rows]))


def _outside(group: Group, rows: Array) -> Array:
    norms = group.space.X[rows, rows] if group.space.pairwise else 1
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
