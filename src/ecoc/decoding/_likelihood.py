"""The default decoder: minus the log-likelihood of each codeword's signs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecoc._native.compiling import compiled_loop
from ecoc._typing import Array
from ecoc.decoding._base import Decoder
from ecoc.decoding._binary_losses import exp_of_minus_size, logistic_losses
from ecoc.decoding._shapes import pair_index
from ecoc.decoding._sums import product
from ecoc.decoding._winners import winners_by_agreement, winners_by_bounds, winners_by_elimination

# With more entries than this in an average column, BLAS beats a walk over the entries: one that
# finds the losses, and one that only bounds them.
_MOST_ENTRIES_TO_WALK, _MOST_ENTRIES_TO_BOUND = 16, 48
#: This many factors of at most 2 cannot overflow.
_LONGEST_PRODUCT = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Decoder):
    """The sum of ``log(1 + exp(-scale * entry * score))`` over a codeword's non-zero entries."""

    probabilistic = True

    def decode_chunk(self, scores: Array) -> Array:
        if self.scale != 1:
            scores *= self.scale
        if not self._is_sparse:
            return self._sums(*logistic_losses(scores))
        log_odds, losses = self._checked(scores), np.empty((len(scores), len(self.code_book)))
        _sparse_losses(log_odds, exp_of_minus_size(log_odds), *self._sums.csr, losses)
        return losses

    def clear_winners(self, scores: Array, scales: Array) -> Array:
        """Return the codeword of least loss for the log-odds ``scores * scales``, per sample.

        No loss is computed, so a sample gets -1 if its best two codewords are close.
        """
        scores, winners = self._checked(scores), np.full(len(scores), -1)
        if self._is_binary:
            with np.errstate(all="ignore"):  # Scores that overflow leave no winner clear.
                log_odds = scores * scales
                agreements = log_odds if self._is_one_vs_all else product(log_odds, self._sums.plus)
            winners_by_agreement(np.ascontiguousarray(agreements), log_odds, winners)
        elif self._pairs is not None:
            winners_by_elimination(
                scores, scales, *self._pairs, np.empty(len(self.code_book)), winners
            )
        elif self._sums.counts.sum() <= _MOST_ENTRIES_TO_BOUND * len(scales):
            hinges = np.empty(2 * len(scales))
            winners_by_bounds(scores, scales, *self._sums.entries, hinges, winners)
        return winners

    def _checked(self, scores: Array) -> Array:
        n_columns = self.code_book.shape[1]
        if scores.shape[1] != n_columns:  # The compiled loops check no index.
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        return np.require(scores, np.float64, ["C", "W"])

    @cached_property
    def _is_binary(self) -> bool:
        return bool(self.code_book.all())

    @cached_property
    def _is_one_vs_all(self) -> bool:
        return np.array_equal(self.code_book > 0, np.eye(len(self.code_book), dtype=bool))

    @cached_property
    def _pairs(self) -> tuple[Array, Array] | None:
        return pair_index(self.code_book)

    @cached_property
    def _is_sparse(self) -> bool:
        return bool(self._sums.counts.sum() <= _MOST_ENTRIES_TO_WALK * self.code_book.shape[1])


@compiled_loop
def _sparse_losses(
    log_odds: Array, exps: Array, starts: Array, columns: Array, signs: Array, losses: Array
) -> None:
    """Sum `logistic_losses` over a CSR code book, with one logarithm of a product for many."""
    for sample in range(len(log_odds)):
        own, own_exps = log_odds[sample], exps[sample]
        for codeword in range(len(starts) - 1):
            loss, start = 0.0, starts[codeword]
            while start < starts[codeword + 1]:
                factors, stop = 1.0, min(start + np.uint64(_LONGEST_PRODUCT), starts[codeword + 1])
                for entry in range(start, stop):
                    loss += max(-signs[entry] * own[columns[entry]], 0.0)
                    factors *= 1.0 + own_exps[columns[entry]]
                loss, start = loss + np.log(factors), stop
            losses[sample, codeword] = loss
