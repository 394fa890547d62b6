"""The default decoder: minus the log-likelihood of each codeword's signs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecoc._native.compiling import compiled_loop, plain
from ecoc._typing import Array
from ecoc.decoding._base import Decoder
from ecoc.decoding._binary_losses import exp_of_minus_size, logistic_losses
from ecoc.decoding._shapes import pair_index
from ecoc.decoding._winners import sides_of, winners_by_elimination, winners_in_float32

#: With more entries than this in an average column, BLAS finds the losses faster than a walk.
_MOST_ENTRIES_TO_WALK = 16
#: From so many codewords, elimination saves more than reading all of one-vs-one's scores costs.
_LEAST_CODEWORDS_TO_ELIMINATE = 12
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
        log_odds, losses = (
            plain(self._checked(scores)),
            np.empty((len(scores), len(self.code_book))),
        )
        _sparse_losses(log_odds, exp_of_minus_size(log_odds), *self._sums.csr, losses)
        return losses

    def clear_winners(self, scores: Array, scales: Array) -> Array:
        """Return the codeword of least loss for the log-odds ``scores * scales``, per sample.

        No loss is computed exactly, so a sample gets -1 if its best two codewords are close.
        """
        scores, n_codewords = self._checked(scores), len(self.code_book)
        by_sample = scores.flags.c_contiguous
        if by_sample and n_codewords >= _LEAST_CODEWORDS_TO_ELIMINATE and self._pairs is not None:
            winners, margins = np.full(len(scores), -1), np.empty(n_codewords)
            winners_by_elimination(plain(scores), scales, *self._pairs, margins, winners)
            return winners
        return winners_in_float32(scores, scales, *self._sides)

    def _checked(self, scores: Array) -> Array:
        n_columns = self.code_book.shape[1]
        if scores.shape[1] != n_columns:  # The compiled loops check no index.
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        return np.asarray(scores, np.float64)

    @cached_property
    def _sides(self) -> tuple[Array, Array, bool]:
        return sides_of(self.code_book)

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
