"""What the rest of the package asks of a decoder: bind a code book, perhaps learn, give losses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from ecoc._typing import Array
from ecoc.decoding._sums import CodewordSums

#: Scores are clipped to this size, so that no sum, square or product with zero overflows.
LARGEST_SCORE = 1e30
_MOST_LEARNT_ENTRIES = 2**25
_CHUNK_CELLS = 2**15
_LEAST_CHUNK_SAMPLES = 16


@dataclass(frozen=True, eq=False, kw_only=True)
class Decoder(ABC):
    """A rule that turns column scores into one loss per codeword.

    A decoder is immutable: `bind` and `fit` return new ones. Its fields are all that a model file
    keeps; what follows from them is computed on first use, in cached properties.
    """

    code_book: Array = field(default_factory=lambda: np.zeros((0, 0), np.int8), repr=False)
    #: ``scale * score`` is the log-odds of a column's +1 side.
    scale: float = 1.0

    #: Which scores `fit` must be given before `losses` works, if any.
    learns_from: ClassVar[Literal["training", "held-out"] | None] = None
    #: Whether the losses are minus log-probabilities, up to a constant per sample.
    probabilistic: ClassVar[bool] = False

    def bind(self, code_book: Array, scale: float = 1.0) -> Self:
        """Return this decoder for a code book of -1, 0 and +1 and scores on that scale."""
        if self.learns_from is not None and code_book.size > _MOST_LEARNT_ENTRIES:
            raise ValueError(
                f"A decoder that learns keeps a number for each of the code's {code_book.size:,} "
                f'entries, past the limit of {_MOST_LEARNT_ENTRIES:,}. Use "likelihood" or a '
                "shorter code."
            )
        return replace(self, code_book=code_book, scale=float(scale))

    def fit(self, scores: Array, codewords: Array, weights: Array | None = None) -> Self:
        """Return a decoder that has learnt from samples' scores and their true codewords."""
        return self

    def losses(self, scores: Array) -> Array:
        """Map float64 scores (n, columns) to losses (n, codewords); least is best."""
        losses = np.empty((len(scores), len(self.code_book)))
        step = max(_LEAST_CHUNK_SAMPLES, self._chunk_cells() // max(self.code_book.shape))
        for start in range(0, len(scores), step):
            chunk = slice(start, start + step)
            losses[chunk] = self.decode_chunk(self._prepared(scores[chunk]))
        return losses

    def _chunk_cells(self) -> int:
        return _CHUNK_CELLS

    def _prepared(self, scores: Array) -> Array:
        return bounded(scores)

    @abstractmethod
    def decode_chunk(self, scores: Array) -> Array:
        """Return the losses for one chunk of finite scores, which may be overwritten."""

    @cached_property
    def _sums(self) -> CodewordSums:
        return CodewordSums(self.code_book)


def bounded(scores: Array) -> Array:
    """Return a copy of the scores that is safe to compute with."""
    clipped: Array = scores.clip(-LARGEST_SCORE, LARGEST_SCORE, order="C")
    return clipped
