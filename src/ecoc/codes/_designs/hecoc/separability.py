"""Measures of how separable two groups of classes are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from ecoc._typing import Array
from ecoc.codes._designs.hecoc.space import Group

#: Radii that add up to less than this share of the centres' norms are rounding noise.
_MIN_RADIUS = 1e-6

SeparabilityFunction: TypeAlias = Callable[[Group, Group], float]


class Separability(ABC):
    """Compares the groups of a growing tree, whose nodes are numbered as in SciPy's linkage."""

    def __init__(self, leaves: Sequence[Group]) -> None:
        self.groups = list(leaves)
        #: Which nodes exist and have not been merged yet.
        self.is_root = np.arange(2 * len(leaves) - 1) < len(leaves)

    def merge(self, first: int, second: int, union: Group) -> None:
        """Replace two roots by a new node."""
        self.is_root[first] = self.is_root[second] = False
        self.is_root[len(self.groups)] = True
        self.groups.append(union)

    @abstractmethod
    def from_earlier(self, node: int) -> Array:
        """Return a root's separability from each node before it. Only those of roots count."""


class _BetweenCentres(Separability):
    """The distance between two balls' centres over the sum of their radii."""

    def __init__(self, leaves: Sequence[Group]) -> None:
        super().__init__(leaves)
        # The roots' support vectors, end to end, each with its coefficient and its node.
        self.support = np.concatenate([leaf.support for leaf in leaves])
        self.coef = np.concatenate([leaf.coef for leaf in leaves])
        self.owners = np.repeat(np.arange(len(leaves)), [len(leaf.coef) for leaf in leaves])
        self.norms, self.radii = np.zeros((2, len(self.is_root)))
        self.norms[: len(leaves)] = [leaf.centre_norm for leaf in leaves]
        self.radii[: len(leaves)] = [leaf.radius for leaf in leaves]

    def merge(self, first: int, second: int, union: Group) -> None:
        node = len(self.groups)
        super().merge(first, second, union)
        kept = self.is_root[self.owners]
        self.support = np.concatenate([self.support[kept], union.support])
        self.coef = np.concatenate([self.coef[kept], union.coef])
        self.owners = np.concatenate([self.owners[kept], np.full(len(union.coef), node)])
        self.norms[node], self.radii[node] = union.centre_norm, union.radius

    def from_earlier(self, node: int) -> Array:
        group, end = self.groups[node], self.owners.searchsorted(node)
        terms = group.space.centre_products(group, self.support[:end]) * self.coef[:end]
        norms = self.norms[:node] + group.centre_norm
        squared_distances = norms - 2 * np.bincount(self.owners[:end], terms, node)
        noise = _MIN_RADIUS * np.sqrt(np.abs(norms)) + 1e-30
        radii = np.maximum(self.radii[:node] + group.radius, noise)
        return np.asarray(np.sqrt(np.maximum(squared_distances, 0)) / radii)


class _PairByPair(Separability):
    def __init__(self, function: SeparabilityFunction, leaves: Sequence[Group]) -> None:
        super().__init__(leaves)
        self.function = function

    def from_earlier(self, node: int) -> Array:
        others = np.flatnonzero(self.is_root[:node])
        given = np.array([self.function(self.groups[i], self.groups[node]) for i in others], float)
        if given.ndim != 1 or not (np.isfinite(given) & (given >= 0)).all():
            raise ValueError("The separability function must return a finite number, 0 or more.")
        values = np.zeros(node)
        values[others] = given
        return values


def _overlap(first: Group, second: Group) -> float:
    """The share of two groups' samples that lie outside the other group's ball."""
    outside = np.concatenate([_outside(first, second.samples), _outside(second, first.samples)])
    weights, samples = first.space.weights, np.concatenate([second.samples, first.samples])
    return float(np.average(outside, weights=None if weights is None else weights[samples]))


def _outside(group: Group, samples: Array) -> Array:
    products = group.space.centre_products(group, samples)
    squared_distances = group.space.diagonal[samples] - 2 * products + group.centre_norm
    return np.asarray(squared_distances > group.boundary)


def get_measure(option: str | SeparabilityFunction) -> Callable[[Sequence[Group]], Separability]:
    """Resolve HECOC's ``separability`` option."""
    if option == "centres":
        return _BetweenCentres
    function = _overlap if option == "overlap" else option
    if not callable(function):
        raise ValueError(
            f'separability must be "centres", "overlap" or a function; got {option!r}.'
        )
    return partial(_PairByPair, function)
