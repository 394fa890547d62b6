"""A class tree as lines of text."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ecoc._output import printable


def tree_lines(linkage: ArrayLike, labels: Any) -> list[str]:
    """Draw a tree in SciPy's linkage layout with a line for each class, its root on the left."""
    blocks = [[f" {printable(label)}"] for label in labels]
    for left, right in np.asarray(linkage)[:, :2].astype(int):
        upper, lower = sorted([blocks[left], blocks[right]], key=len)
        blocks.append(_indented(upper, "┬─", "│ ") + _indented(lower, "└─", "  "))
    return blocks[-1]


def _indented(lines: list[str], first: str, rest: str) -> list[str]:
    return [first + lines[0], *(rest + line for line in lines[1:])]
