"""Features that share a few evenly spaced values, as 0/1 features and pixels do.

Each then fits in a byte. Squared distances between rows of bytes are exact, and a CPU with an
instruction for their dot product finds them four times as fast as those between floats.
"""

from operator import sub
from typing import NamedTuple, Self

import numpy as np

from ecoc._native.compiling import compiled_loop
from ecoc._native.spans import span
from ecoc._typing import Array

_LAST_LEVEL = 255
#: With fewer features bytes save little. With more, a squared distance could overflow 32 bits.
LATTICE_FEATURES = range(48, 2**31 // _LAST_LEVEL**2)
#: How far a value may lie from its level, as a share of the range: what float32 may move it by.
_TOLERANCE = 2.0**-23
#: The step is guessed from about this many values, if the first few allow one.
_GUESSED_VALUES, _FIRST_VALUES = 2**12, 48


class Lattice(NamedTuple):
    """The values ``low + step * level``, for levels from 0 to 255."""

    low: float
    step: float
    #: The range of the values from which it was guessed.
    extent: float

    @classmethod
    def guess(cls, X: Array) -> Self | None:
        """Return a lattice that may hold the samples, judging by a few. `encode` checks it."""
        if not _spacing(X[0, :_FIRST_VALUES]):  # Most data fail here, in a few microseconds.
            return None
        spacing = _spacing(np.unique(X[:: X.size // _GUESSED_VALUES + 1]))
        if not spacing or spacing[1] == 0:
            return None
        low, extent, gap = spacing
        n_steps = round(extent / gap)
        step, room_below = extent / n_steps, 0 if low == 0 else (_LAST_LEVEL - n_steps) // 2
        return cls(low - room_below * step, step, extent)

    def encode(self, values: Array, n_features: int) -> tuple[Array, Array]:
        """Return flattened samples as rows of 32-bit words, and which lie off the lattice.

        A row holds the levels x, four to a word, then the sums of x (x - 256) and of x squared.
        The words pass for float32, so that they are packed as other features are.
        """
        is_off = np.empty(len(values) // n_features, bool)
        words = np.zeros((len(is_off), -(-n_features // 4) + 2), np.int32)
        _encode(values, *self, words.view(np.uint8).ravel(), words.ravel(), is_off)
        return words.view(np.float32), is_off


def _spacing(values: Array) -> tuple[float, float, float] | None:
    """Return the least value, the range and the least gap, unless that makes too many levels."""
    levels = sorted(map(float, set(values.tolist())))
    extent, gap = levels[-1] - levels[0], min(map(sub, levels[1:], levels), default=1.0)
    return (levels[0], extent, gap) if extent < (_LAST_LEVEL + 0.5) * gap else None


@compiled_loop
def _encode(
    values: Array,
    low: float,
    step: float,
    extent: float,
    levels: Array,
    words: Array,
    is_off: Array,
) -> None:
    for sample in range(len(is_off)):
        n_features, n_words = len(values) // len(is_off), len(words) // len(is_off)
        own, out = span(values)[sample * n_features :], span(levels)[4 * sample * n_words :]
        total = squares = n_off = 0
        for feature in range(n_features):
            exact = (own[feature] - low) * (1 / step)
            nearest = np.rint(min(max(exact, 0.0), _LAST_LEVEL))
            out[feature] = level = int(nearest)
            total, squares = total + level, squares + level * level
            n_off += abs(exact - nearest) > _TOLERANCE * extent / step
        last = (sample + 1) * n_words - 1
        words[last - 1], words[last], is_off[sample] = squares - 256 * total, squares, n_off > 0
