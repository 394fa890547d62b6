"""The order of the training rows: class by class, in blocks that hold whole vectors.

A column of a code then covers whole blocks, and one cached block of a kernel row serves every
column in which that class takes part.
"""

from typing import NamedTuple

import numpy as np

from ecoc._native.simd import PADDING
from ecoc._typing import Array

LONGEST_BLOCK = 8192


class Layout(NamedTuple):
    #: Block b has the positions ``starts[b]`` to ``starts[b + 1]``.
    starts: Array
    #: Per position: its sample, and whether it only pads a block (and repeats a sample).
    samples: Array
    is_padding: Array
    #: Per sample: its position.
    positions: Array


def lay_out(classes: Array, shortest: int) -> Layout:
    """Give each class blocks of its own; but those of under `shortest` rows share them."""
    counts = np.bincount(classes)
    if counts.min() < shortest:
        large = counts >= shortest
        stretch = (np.cumsum(counts) - counts) // shortest
        firsts = np.flatnonzero((np.diff(stretch, prepend=-1) > 0) | large)
        counts = np.add.reduceat(counts, firsts)
    vectors = -(-counts // PADDING)
    class_starts = np.concatenate([[0], np.cumsum(vectors)]) * PADDING
    order = np.argsort(classes.astype(np.min_scalar_type(classes.max())), kind="stable")
    positions = np.empty(len(classes), np.int64)
    padding_before = class_starts[:-1] - (np.cumsum(counts) - counts)
    positions[order] = np.arange(len(classes)) + np.repeat(padding_before, counts)
    is_padding = np.ones(class_starts[-1], dtype=bool)
    is_padding[positions] = False
    samples = order[np.cumsum(~is_padding) - 1].astype(np.int32)

    pieces = -(-counts // LONGEST_BLOCK)
    owner = np.repeat(np.arange(len(counts)), pieces)
    piece = np.arange(len(owner)) - (np.cumsum(pieces) - pieces)[owner]
    starts = class_starts[owner] + vectors[owner] * piece // pieces[owner] * PADDING
    return Layout(np.append(starts, class_starts[-1]), samples, is_padding, positions)
