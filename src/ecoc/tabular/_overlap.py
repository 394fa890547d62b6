"""Noticing that supposedly new rows were trained on, without keeping the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ecoc._typing import Array

_SIZE = 2000
#: Less overlap than this share, or than this many hashes, is not worth a note.
_NOTABLE_SHARE, _NOTABLE_COUNT = 0.05, 3


@dataclass(frozen=True, eq=False)
class RowSketch:
    """The smallest hashes of the training rows: a bottom-k sketch.

    For a row whose hash is that small, it tells whether the row was trained on. Such rows are a
    random sample of any table.
    """

    smallest: Array

    @classmethod
    def of(cls, hashes: Array) -> Self:
        return cls(np.unique(hashes)[:_SIZE].copy())

    def extended(self, hashes: Array) -> Self:
        return self.of(np.concatenate([self.smallest, hashes]))

    def notes(self, hashes: Array) -> list[str]:
        """Return a sentence if a fair share of the rows with these hashes was trained on."""
        is_sample = len(self.smallest) == _SIZE
        seen = np.isin(hashes[hashes <= self.smallest[-1]] if is_sample else hashes, self.smallest)
        if seen.sum() < _NOTABLE_COUNT or seen.mean() < _NOTABLE_SHARE:
            return []
        return [
            f"{'About ' * is_sample}{seen.mean():.0%} of these rows equal rows that the model was "
            "trained on. Unless new rows will repeat old ones as often, the figures flatter it."
        ]
