"""SVDD balls around groups of classes, and measures of how separable two groups are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ecoc._typing import Array, Matrix
from ecoc.learners import SVDD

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
    svdd_options: dict[str, Any]
    n_threads: int

    @property
    def pairwise(self) -> bool:
        return bool(self.svdd_options["kernel"] == "precomputed")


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
        return SVDD(**self.space.svdd_options).fit(self.X, sample_weight=self.weights)

    @cached_property
    def support(self) -> Array:
        return np.asarray(self.rows[self.ball.support_])

    def merged(self, other: "Group") -> "Group":
        rows = np.concatenate([self.rows, other.rows])
        rows = rows[np.argsort(self.space.ranks[rows])[: self.space.max_samples]]
        return Group(self.space, self.classes | other.classes, np.sort(rows))

    def products(self, rows: Array) -> Array:
        """Return the inner products of the ball's centre with these rows of the space."""
        X = self.space.X[np.ix_(rows, self.rows)] if self.space.pairwise else self.space.X[rows]
        return np.asarray(self.ball.centre_.evaluate(X, self.space.n_threads)[:, 0])


#: The separability of one group from each of some others.
Measure = Callable[[Group, Sequence[Group]], Array]


def centres(group: Group, others: Sequence[Group]) -> Array:
    """The distance between two balls' centres over the sum of their radii."""
    supports = [other.support for other in others]
    terms = group.products(np.concatenate(supports))
    terms *= np.concatenate([other.ball.dual_coef_[0] for other in others])
    inner = np.add.reduceat(terms, np.cumsum([0, *map(len, supports[:-1])]))
    norms = group.ball.centre_norm_ + np.array([other.ball.centre_norm_ for other in others])
    radii = group.ball.radius_ + np.array([other.ball.radius_ for other in others])
    least = _LEAST_RADIUS * np.sqrt(np.abs(norms)) + np.finfo(np.float32).tiny
    return np.asarray(np.sqrt(np.maximum(norms - 2 * inner, 0)) / np.maximum(radii, least))


def overlap(first: Group, second: Group) -> float:
    """The share of two groups' rows that lie outside the other group's ball."""
    outside = np.concatenate([_outside(first, second.rows), _outside(second, first.rows)])
    weights, rows = first.space.weights, np.concatenate([second.rows, first.rows])
    return float(np.average(outside, weights=None if weights is None else weights[rows]))


def _outside(group: Group, rows: Array) -> Array:
    norms = group.space.X[rows, rows] if group.space.pairwise else 1
    squared_distances = norms - 2 * group.products(rows) + group.ball.centre_norm_
    return np.asarray(squared_distances > group.ball.radius_**2 + _LEAST_RADIUS * norms)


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
