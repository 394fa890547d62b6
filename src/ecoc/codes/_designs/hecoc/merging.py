"""Growing class trees from the leaves up, by merging the least separable groups."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ecoc._typing import Array
from ecoc.codes._designs.hecoc.balls import Group, Measure

#: How unwelcome it is to merge two sets of classes, given as bit masks. Merges of the lowest
#: penalty come first, whatever their separability.
Penalty = Callable[[int, int], int]


def separability_matrix(groups: Sequence[Group], measure: Measure) -> Array:
    """Return the symmetric matrix of separabilities, with zeros on the diagonal."""
    matrix = np.zeros((len(groups), len(groups)))
    for index, row in enumerate(measure(groups, 1), start=1):
        matrix[index, :index] = row
    return matrix + matrix.T


def merges(
    leaves: Sequence[Group], separability: Array, measure: Measure, penalty: Penalty | None = None
) -> Iterator[tuple[int, int, float, int]]:
    """Yield the rows of a SciPy linkage. Each union gets a ball of its own."""
    groups, nodes = list(leaves), list(range(len(leaves)))
    # The groups that remain fill the leading rows and columns of both matrices.
    values = separability.copy()
    np.fill_diagonal(values, np.inf)
    penalties = np.array([_penalties(groups, index, penalty) for index in range(len(groups))])
    for node in range(len(leaves), 2 * len(leaves) - 1):
        size = len(groups)
        candidates = values[:size, :size]
        if penalty is not None:
            current = penalties[:size, :size]
            candidates = np.where(current == current.min(), candidates, np.inf)
        first, second = divmod(int(candidates.argmin()), size)
        union = groups[first].merged(groups[second])
        left, right = sorted([nodes[first], nodes[second]])
        yield left, right, values[first, second], union.classes.bit_count()

        groups[first], nodes[first] = union, node
        _remove(second, lists=[groups, nodes], matrices=[values, penalties])
        if others := groups[:first] + groups[first + 1 :]:
            row = next(measure([*others, union], len(others)))
            row = np.concatenate([row[:first], [np.inf], row[first:]])
            values[first, : size - 1] = values[: size - 1, first] = row
            row = _penalties(groups, first, penalty)
            penalties[first, : size - 1] = penalties[: size - 1, first] = row


def _penalties(groups: Sequence[Group], index: int, penalty: Penalty | None) -> Array:
    row = np.zeros(len(groups), dtype=np.int8)
    if penalty is not None:
        row[:] = [penalty(groups[index].classes, other.classes) for other in groups]
        row[index] = np.iinfo(np.int8).max
    return row


def _remove(index: int, lists: list[list], matrices: list[Array]) -> None:
    """Move the last group into the place of another, which costs less than closing the gap."""
    last = len(lists[0]) - 1
    for items in lists:
        items[index] = items[last]
        items.pop()
    for matrix in matrices:
        matrix[index] = matrix[last]
        matrix[:, index] = matrix[:, last]


def repeats(linkages: Sequence[Array]) -> Penalty:
    """Penalise a merge by the columns of earlier trees that it would repeat."""
    n_classes = len(linkages[0]) + 1
    trees = [_siblings(linkage, range(n_classes)) for linkage in linkages]
    used = {pair for tree in trees for pair in tree}
    # The last merge leaves no choice, so a side of an earlier root is avoided as it forms.
    root_sides = {tree[-1][side] for tree in trees for side in (0, 1)}
    return lambda first, second: ((first, second) in used) + (first | second in root_sides)


def departures(linkage: Array, classes: Sequence[int], otherwise: Penalty | None) -> Penalty:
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
