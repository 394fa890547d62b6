"""SVDD balls around groups of classes, and measures of how separable two groups are."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from ecoc._typing import Array, Matrix
from ecoc.codes._designs.hecoc.space import Space
from ecoc.learners import SVDD
from ecoc.learners.ball import Ball, small_ball

#: Up to this many rows, a ball is solved from its whole kernel matrix.
_SMALL_BALL = 400
#: Radii that add up to less than this share of the centres' norms are rounding noise.
_LEAST_RADIUS = 1e-6


class _Solution(NamedTuple):
    """What comparing balls needs of a `Ball`. Its support vectors are rows of the space."""

    support: Array
    coef: Array
    centre_norm: float
    radius: float
    boundary: float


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
        return self.space.take(self.rows)

    @property
    def weights(self) -> Array | None:
        return None if self.space.weights is None else self.space.weights[self.rows]

    @cached_property
    def ball(self) -> SVDD:
        return self.fitted.as_svdd(nu=self.space.nu, C=self.space.C)

    @cached_property
    def fitted(self) -> Ball:
        space, solution = self.space, self.solution
        return Ball(
            kernel=space.kernel,
            width=len(self.rows) if space.pairwise else space.X.shape[1],
            support=self.rows.searchsorted(solution.support),
            vectors=None if space.pairwise else space.X[solution.support],
            coef=solution.coef,
            centre_norm=solution.centre_norm,
            radius=solution.radius,
            boundary=solution.boundary,
        )

    @cached_property
    def solution(self) -> _Solution:
        space, rows, weights = self.space, self.rows, self.weights
        if len(rows) > _SMALL_BALL:
            svdd = SVDD(nu=space.nu, C=space.C, kernel=space.kernel.name, gamma=space.kernel.gamma)
            svdd.fit(self.X, sample_weight=weights)
            support, coef = rows[svdd.support_], svdd.dual_coef_[0]
            return _Solution(support, coef, svdd.centre_norm_, svdd.radius_, svdd.boundary_)
        cost = space.C or 1 / (space.nu * (len(rows) if weights is None else weights.sum()))
        bounds = cost if weights is None else cost * weights
        gaps, places = space.all_gaps, rows
        if gaps is None:
            gaps, places = space.gaps(rows), np.arange(len(rows))
        coef, spread, radius, boundary = small_ball(gaps, places, bounds)
        mean_diagonal = float(coef @ space.diagonal[rows]) if space.pairwise else 1.0
        boundary += 1e-13 * float(space.diagonal[rows[0]])
        (used,) = coef.nonzero()
        return _Solution(rows[used], coef[used], mean_diagonal - spread, radius, boundary)

    def merged(self, other: "Group") -> "Group":
        rows = np.concatenate([self.rows, other.rows])
        rows = rows[self.space.ranks[rows].argsort()[: self.space.max_samples]]
        rows.sort()
        return Group(self.space, self.classes | other.classes, rows)

    def products(self, rows: Array) -> Array:
        """Return the inner products of the ball's centre with these rows of the space."""
        space, (support, coef, _, radius, _) = self.space, self.solution
        if space.pairwise:
            return np.asarray(space.X[np.ix_(rows, support)] @ coef)
        if space.all_gaps is not None:
            gaps = coef.astype(np.float32) @ space.all_gaps.take(support, axis=0)
            return np.asarray(np.subtract(1, gaps.take(rows), dtype=np.float64))
        if space.resolves(radius**2, support):
            return space.single_sums(support, coef, rows)
        return self.fitted.centre().evaluate(space.X[rows], space.n_threads)[:, 0]


#: Yields, for each of the groups from some index on, its separability from those before it.
Measure = Callable[[Sequence[Group], int], Iterator[Array]]


def centres(groups: Sequence[Group], start: int) -> Iterator[Array]:
    """The distance between two balls' centres over the sum of their radii."""
    supports, coefs, norms, radii, _ = zip(*[group.solution for group in groups], strict=True)
    support, coef = np.concatenate(supports), np.concatenate(coefs)
    norm, radius = np.array(norms), np.array(radii)
    firsts = np.fromiter(accumulate(map(len, supports), initial=0), np.intp)
    for index in range(start, len(groups)):
        terms = groups[index].products(support[: firsts[index]])
        terms *= coef[: len(terms)]
        both_norms = norm[:index] + norms[index]
        squared_distances = both_norms - 2 * np.add.reduceat(terms, firsts[:index])
        least = _LEAST_RADIUS * np.sqrt(np.abs(both_norms)) + 1e-30
        both_radii = np.maximum(radius[:index] + radii[index], least)
        yield np.sqrt(np.maximum(squared_distances, 0)) / both_radii


def overlap(first: Group, second: Group) -> float:
    """The share of two groups' rows that lie outside the other group's ball."""
    outside = np.concatenate([_outside(first, second.rows), _outside(second, first.rows)])
    weights, rows = first.space.weights, np.concatenate([second.rows, first.rows])
    return float(np.average(outside, weights=None if weights is None else weights[rows]))


def _outside(group: Group, rows: Array) -> Array:
    norms = group.space.diagonal[rows]
    squared_distances = norms - 2 * group.products(rows) + group.solution.centre_norm
    return np.asarray(squared_distances > group.solution.boundary)


def get_measure(separability: Any) -> Measure:
    """Return the measure for HECOC's ``separability`` option."""
    if separability == "centres":
        return centres
    function = overlap if separability == "overlap" else separability
    if not callable(function):
        raise ValueError(
            f'separability must be "centres", "overlap" or a function; got {separability!r}.'
        )

    def measure(groups: Sequence[Group], start: int) -> Iterator[Array]:
        for index in range(start, len(groups)):
            values = np.array([function(other, groups[index]) for other in groups[:index]], float)
            if values.ndim != 1 or not (np.isfinite(values) & (values >= 0)).all():
                raise ValueError(
                    "The separability function must return a finite number, 0 or more."
                )
            yield values

    return measure
