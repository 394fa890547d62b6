"""The default decoder: minus the log-likelihood of each row's signs.

With u = scale * entry * score, an entry costs log(1 + exp(-u)) = max(-u, 0) + log(1 + exp(-|u|)).
The second form cannot overflow, and its last term is the same for both sides of a column.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecoc._compile import compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.decoding.base import LARGEST_SCORE, Decoder

# With more entries than this in an average column, BLAS beats a walk over the entries.
_MOST_ENTRIES_TO_WALK = 16
# This many factors of at most 2 cannot overflow.
_LONGEST_PRODUCT = np.uint64(1000)


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Decoder):
    """The sum of ``log(1 + exp(-scale * entry * score))`` over a row's non-zero entries."""

    probabilistic = True

    def losses(self, scores: Array) -> Array:
        if not self._walks:
            return super().losses(scores)
        n_rows, n_columns = self.code_book.shape
        if scores.shape[1] != n_columns:  # The compiled loop checks no index.
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        losses = np.empty((len(scores), n_rows))
        scores = np.require(scores, np.float64, "CW")  # One layout is one compilation.
        _walk_entries(scores, self.scale, *self._sums.entries, np.empty((2, 2 * n_columns)), losses)
        return losses

    @cached_property
    def _walks(self) -> bool:
        return bool(self._sums.counts.sum() <= _MOST_ENTRIES_TO_WALK * self.code_book.shape[1])

    def _losses(self, scores: Array) -> Array:
        scores *= self.scale
        doubt = log_one_plus_decay(scores)
        return self._sums(doubt - np.minimum(scores, 0), doubt + np.maximum(scores, 0))


def log_one_plus_decay(values: Array) -> Array:
    """Return log(1 + exp(-|values|))."""
    result: Array = np.log1p(np.exp(-np.abs(values)))
    return result


@compiled_loop
def _walk_entries(
    scores: Array, scale: float, starts: Array, sides: Array, scratch: Array, losses: Array
) -> None:
    """Take one logarithm per row, of the product of its entries' 1 + exp(-|u|)."""
    n_columns = scores.shape[1]
    wrongs, factors = scratch[0], scratch[1]
    minus_wrongs, minus_factors = wrongs[n_columns:], factors[n_columns:]
    for sample in range(len(scores)):
        for column in range(n_columns):
            odds = scale * min(max(scores[sample, column], -LARGEST_SCORE), LARGEST_SCORE)
            wrongs[column], minus_wrongs[column] = max(-odds, 0.0), max(odds, 0.0)
            factors[column] = minus_factors[column] = 1.0 + _decay(abs(odds))
        for row in range(losses.shape[1]):
            loss, start, end = 0.0, starts[row], starts[row + 1]
            while start < end:
                product, stop = 1.0, min(start + _LONGEST_PRODUCT, end)
                for entry in range(start, stop):
                    loss += wrongs[sides[entry]]
                    product *= factors[sides[entry]]
                loss, start = loss + np.log(product), stop
            losses[sample, row] = loss


@compiled_step
def _decay(x: float) -> float:
    """Return exp(-x) for x >= 0, to within 1e-14, in arithmetic that vectorises."""
    t = min(x, 40.0) * (-1 / 64)
    square = t * t
    low = (1.0 + t) + square * (1 / 2 + t * (1 / 6))
    high = (1 / 24 + t * (1 / 120)) + square * (1 / 720 + t * (1 / 5040) + square * (1 / 40320))
    return (low + square * square * high) ** 64
