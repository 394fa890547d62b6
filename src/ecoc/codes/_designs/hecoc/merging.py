"""Growing class trees from the leaves up, by merging the least separable groups."""

import heapq
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ecoc._typing import Array
from ecoc.codes._designs.hecoc.separability import Separability
from ecoc.codes._designs.hecoc.space import Group

#: The penalty for merging two sets of classes, given as bit masks. Merges of the lowest penalty
#: come first, whatever their separability.
Penalty = Callable[[int, int], int]


def separability_matrix(measure: Separability) -> Array:
    """Return the leaves' symmetric matrix of separabilities, with zeros on the diagonal."""
    matrix = np.zeros((len(measure.groups),) * 2)
    for leaf in range(1, len(matrix)):
        matrix[leaf, :leaf] = matrix[:leaf, leaf] = measure.from_earlier(leaf)
    return matrix


def merges(
    measure: Separability,
    matrix: Array,
    union: Callable[[Group, Group], Group],
    penalty: Penalty | None = None,
) -> Iterator[tuple[int, int, float, int]]:
    """Yield the rows of a SciPy linkage, given the leaves' `separability_matrix`.

    A heap holds each root's best merge with an earlier node. That can only get worse as nodes
    are merged, so an entry is renewed only when it comes to the top.
    """
    groups, is_root = measure.groups, measure.is_root
    heap: list[tuple[int, float, int, int, Array, Array | None]] = []

    def add(node: int, values: Array) -> None:
        penalties = None
        if penalty is not None:
            penalties, others = np.zeros(node, np.int8), np.flatnonzero(is_root[:node])
            penalties[others] = [penalty(groups[node].classes, groups[i].classes) for i in others]
        push(node, values, penalties)

    def push(node: int, values: Array, penalties: Array | None) -> None:
        allowed, lowest = is_root[:node], 0
        if penalties is not None:
            lowest = penalties.min(where=allowed, initial=np.iinfo(np.int8).max)
            allowed = allowed & (penalties == lowest)
        partner = int(np.where(allowed, values, np.inf).argmin())
        if allowed[partner]:
            heapq.heappush(heap, (lowest, values[partner], partner, node, values, penalties))

    for leaf in range(1, len(matrix)):
        add(leaf, matrix[leaf, :leaf])
    while True:
        _, height, partner, node, values, penalties = heapq.heappop(heap)
        if is_root[node] and is_root[partner]:
            size = (groups[partner].classes | groups[node].classes).bit_count()
            yield partner, node, height, size
            if size == len(matrix):
                return
            new_node, joined = len(groups), union(groups[partner], groups[node])
            measure.merge(partner, node, joined)
            # When a long chain gains a class, its sample seldom changes, and so neither do these.
            unchanged = node == new_node - 1 and joined.samples is groups[node].samples
            add(new_node, np.append(values, 0) if unchanged else measure.from_earlier(new_node))
        elif is_root[node]:
            push(node, values, penalties)


def repeat_penalty(linkages: Sequence[Array]) -> Penalty:
    """Penalise a merge by the columns of earlier trees that it would repeat."""
    n_classes = len(linkages[0]) + 1
    trees = [_siblings(linkage, range(n_classes)) for linkage in linkages]
    used = {pair for tree in trees for pair in tree}
    # The last merge leaves no choice, so a side of an earlier root is avoided as it forms.
    root_sides = {tree[-1][side] for tree in trees for side in (0, 1)}
    return lambda first, second: ((first, second) in used) + (first | second in root_sides)


def rearrangement_penalty(
    linkage: Array, classes: Sequence[int], otherwise: Penalty | None
) -> Penalty:
    """Put last any merge that would rearrange a tree whose leaves are `classes`."""
    siblings = set(_siblings(linkage, classes))
    known = sum(1 << int(index) for index in classes)

    def penalty(first: int, second: int) -> int:
        pair = (first & known, second & known)
        if all(pair) and pair not in siblings:
            return 3
        return 0 if otherwise is None else otherwise(first, second)

    return penalty


def _siblings(linkage: Array, classes: Sequence[int]) -> list[tuple[int, int]]:
    """Return the bit masks of each node's two sides, in both orders, the root's last."""
    masks = [1 << int(index) for index in classes]
    pairs = []
    for left, right in linkage[:, :2].astype(int):
        pairs += [(masks[left], masks[right]), (masks[right], masks[left])]
        masks.append(masks[left] | masks[right])
    return pairs
