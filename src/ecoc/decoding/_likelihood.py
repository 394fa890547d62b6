"""The default decoder: minus the log-likelihood of each codeword's signs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecoc._typing import Array
from ecoc.decoding._base import Decoder
from ecoc.decoding._binary_losses import logistic_losses
from ecoc.decoding._sums import product
from ecoc.decoding._winners import winners_by_agreement, winners_by_bounds

# With more entries than this in an average column, BLAS finds every loss in less time than a
# walk over the entries bounds them.
_MOST_ENTRIES_TO_WALK = 48


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Decoder):
    """The sum of ``log(1 + exp(-scale * entry * score))`` over a codeword's non-zero entries."""

    probabilistic = True

    def _losses(self, scores: Array) -> Array:
        scores *= self.scale
        return self._sums(*logistic_losses(scores))

    def clear_winners(self, scores: Array, scales: Array) -> Array:
        """Return the codeword of least loss for the log-odds ``scores * scales``, per sample.

        No loss is computed, so a sample gets -1 if its best two codewords are close.
        """
        n_columns = self.code_book.shape[1]
        if scores.shape[1] != n_columns:  # The compiled loops check no index.
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        scores, winners = np.require(scores, np.float64, ["C", "W"]), np.full(len(scores), -1)
        if self._is_binary:
            with np.errstate(all="ignore"):  # Scores that overflow leave no winner clear.
                log_odds = scores * scales
                agreements = np.ascontiguousarray(product(log_odds, self._sums.plus))
            winners_by_agreement(agreements, log_odds, winners)
        elif self._sums.counts.sum() <= _MOST_ENTRIES_TO_WALK * n_columns:
            winners_by_bounds(scores, scales, *self._sums.entries, np.empty(2 * n_columns), winners)
        return winners

    @cached_property
    def _is_binary(self) -> bool:
        return bool(self.code_book.all())
