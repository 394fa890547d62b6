"""A user's function as a decoder."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ecoc._typing import Array
from ecoc.decoding._base import Decoder

# An infinite loss rules a row out; a finite stand-in keeps later arithmetic free of NaN.
_LARGEST_LOSS = 1e300


@dataclass(frozen=True, eq=False, kw_only=True)
class FunctionDecoder(Decoder):
    """Call ``function(code_book, scores)`` on chunks of samples and check what it returns."""

    function: Callable[[Array, Array], ArrayLike]

    def decode_chunk(self, scores: Array) -> Array:
        code_book = self.code_book.view()
        code_book.flags.writeable = False
        losses = np.asarray(self.function(code_book, scores), dtype=np.float64)
        expected = len(scores), len(code_book)
        if losses.shape != expected:
            raise ValueError(
                f"The decoder function returned shape {losses.shape}, not {expected}. "
                "It must return one loss per sample and row of the code book."
            )
        if np.isnan(losses).any():
            raise ValueError("The decoder function returned NaN. Every loss must be a number.")
        return losses.clip(-_LARGEST_LOSS, _LARGEST_LOSS)
