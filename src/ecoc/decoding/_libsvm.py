"""The two ways in which scikit-learn's `SVC` counts the votes of a one-vs-one code."""

from dataclasses import dataclass

import numpy as np

from ecoc._typing import Array
from ecoc.decoding._base import Decoder


@dataclass(frozen=True, eq=False, kw_only=True)
class LibsvmVote(Decoder):
    """Minus a codeword's votes, plus under a half to settle ties. No column abstains."""

    #: Whether ties go to the greatest sum of scores. Otherwise they go to the first codeword.
    break_ties: bool = False

    def _prepared(self, scores: Array) -> Array:
        return scores

    def decode_chunk(self, scores: Array) -> Array:
        n_codewords = len(self.code_book)
        is_plus = scores >= 0 if self.break_ties or n_codewords == 2 else scores > 0
        sums = self._sums
        votes = sums.net(is_plus.astype(np.float32)) + sums.minus_counts
        if not self.break_ties:
            return np.asarray(np.arange(n_codewords) / (2 * n_codewords) - votes)
        margins = sums(scores, -scores)
        return np.asarray(-votes - margins / (3 * (np.abs(margins) + 1)))
