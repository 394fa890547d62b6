"""The default decoder: minus the log-likelihood of each row's signs.

With u = scale * entry * score, an entry costs log(1 + exp(-u)) = max(-u, 0) + log(1 + exp(-|u|)).
The second form cannot overflow, and its last term is the same for both sides of a column.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ecoc._decay import decay
from ecoc._native.compiling import compiled_loop, compiled_step, plain
from ecoc._typing import Array
from ecoc.decoding.base import Decoder
from ecoc.decoding.elementwise import log_one_plus_decay
from ecoc.decoding.shapes import Duels, duels, own_columns
from ecoc.decoding.winners import (
    LONGEST_PRODUCT,
    NEAR_TIE,
    bounded_odds,
    find_clear_leaders,
    knock_out,
)

# With more entries than this in an average column, BLAS beats a walk over the entries.
_MOST_ENTRIES_TO_WALK = 16
_LARGEST_PRODUCT = 1e300


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Decoder):
    """The sum of ``log(1 + exp(-scale * entry * score))`` over a row's non-zero entries."""

    probabilistic = True

    def losses(self, scores: Array) -> Array:
        return self._decode(scores, least_only=False)

    def least_losses(self, scores: Array) -> Array:
        if self._duels is None:
            return self._decode(scores, least_only=True)
        losses = np.empty((len(scores), len(self.code_book)))
        knock_out(self._checked(scores), self.scale, self._duels, np.empty(losses.shape[1]), losses)
        return losses

    def clear_winners(self, scores: Array) -> Array | None:
        """Return each sample's best row, or None if that takes `least_losses`.

        Without zeros in the code, the row that agrees most with the scores loses least.
        """
        if self._full_book is None:
            return None
        scores, winners = self._checked(scores), np.empty(len(scores), np.intp)
        with np.errstate(all="ignore"):  # Scores that overflow leave no winner clear.
            agreements = scores if self._own_columns is not None else scores @ self._full_book
        if not find_clear_leaders(agreements, scores, self.scale, winners):
            return None
        return winners if self._own_columns is None else self._own_columns.argsort()[winners]

    def _checked(self, scores: Array) -> Array:
        n_columns = self.code_book.shape[1]
        if scores.shape[1] != n_columns:  # The compiled loops check no index.
            raise ValueError(f"scores has {scores.shape[1]} columns; the code has {n_columns}.")
        return plain(scores)

    def _decode(self, scores: Array, *, least_only: bool) -> Array:
        scores, (n_rows, n_columns) = self._checked(scores), self.code_book.shape
        if self._own_columns is None and not self._walks:
            return super().losses(scores)
        losses, scratch = np.empty((len(scores), n_rows)), np.empty((2, 2 * n_columns))
        if self._own_columns is None:
            _walk_entries(scores, self.scale, *self._sums.entries, least_only, scratch, losses)
        else:
            _one_against_all(scores, self.scale, self._own_columns, scratch, losses)
        return losses

    @cached_property
    def _own_columns(self) -> Array | None:
        return own_columns(self.code_book)

    @cached_property
    def _duels(self) -> Duels | None:
        return duels(self.code_book) if len(self.code_book) > 2 else None

    @cached_property
    def _full_book(self) -> Array | None:
        """The code book by columns, if it has several and no zeros."""
        is_full = self.code_book.shape[1] > 1 and self.code_book.all()
        return np.ascontiguousarray(self.code_book.T) if is_full else None

    @cached_property
    def _walks(self) -> bool:
        return bool(self._sums.counts.sum() <= _MOST_ENTRIES_TO_WALK * self.code_book.shape[1])

    def _losses(self, scores: Array) -> Array:
        scores *= self.scale
        doubt = log_one_plus_decay(scores)
        return self._sums(doubt - np.minimum(scores, 0), doubt + np.maximum(scores, 0))


@compiled_loop
def _one_against_all(
    scores: Array, scale: float, columns: Array, scratch: Array, losses: Array
) -> None:
    """Each row loses what the leader does, and as much more as its own odds are lower."""
    odds, factors = scratch[0], scratch[1]
    for sample in range(len(scores)):
        for column in range(len(columns)):
            odds[column] = bounded_odds(scores[sample, column], scale)
            factors[column] = 1.0 + decay(abs(odds[column]))
        highest, least, product = odds[0], 0.0, factors[0]
        for column in range(1, len(columns)):
            least += max(min(odds[column], highest), 0.0)
            highest, product = max(odds[column], highest), product * factors[column]
            if product > _LARGEST_PRODUCT:
                least, product = least + np.log(product), 1.0
        least += max(-highest, 0.0) + np.log(product)
        for row in range(len(columns)):
            losses[sample, row] = least + (highest - odds[columns[row]])


@compiled_loop
def _walk_entries(
    scores: Array,
    scale: float,
    starts: Array,
    sides: Array,
    least_only: bool,
    scratch: Array,
    losses: Array,
) -> None:
    """For each side of each column, `wrongs` holds max(-u, 0) and `factors` 1 + exp(-|u|)."""
    n_columns = scores.shape[1]
    wrongs, factors = scratch[0], scratch[1]
    minus_wrongs, minus_factors = wrongs[n_columns:], factors[n_columns:]
    for sample in range(len(scores)):
        for column in range(n_columns):
            odds = bounded_odds(scores[sample, column], scale)
            wrongs[column], minus_wrongs[column] = max(-odds, 0.0), max(odds, 0.0)
        if least_only:
            _bound_rows(wrongs, factors, starts, sides, losses[sample])
            continue
        for column in range(n_columns):
            size = wrongs[column] + minus_wrongs[column]
            factors[column] = minus_factors[column] = 1.0 + decay(size)
        for row in range(losses.shape[1]):
            losses[sample, row] = _row_loss(wrongs, factors, sides, starts[row], starts[row + 1])


@compiled_step
def _row_loss(wrongs: Array, factors: Array, sides: Array, start: Any, end: Any) -> float:
    """Take one logarithm of the product of the entries' factors, not one of each."""
    loss = 0.0
    while start < end:
        product, stop = 1.0, min(start + np.uint64(LONGEST_PRODUCT), end)
        for entry in range(start, stop):
            loss += wrongs[sides[entry]]
            product *= factors[sides[entry]]
        loss, start = loss + np.log(product), stop
    return loss


@compiled_step
def _bound_rows(wrongs: Array, factors: Array, starts: Array, sides: Array, losses: Array) -> None:
    """Bound each loss from below by its wrongs alone, and finish only the rows that might win."""
    leader, least = 0, np.inf
    for row in range(len(losses)):
        bound = 0.0
        for entry in range(starts[row], starts[row + 1]):
            bound += wrongs[sides[entry]]
        losses[row] = bound
        if bound < least:
            leader, least = row, bound
    losses[leader] = least = _lone_loss(wrongs, factors, sides, starts[leader], starts[leader + 1])
    for row in range(len(losses)):
        if losses[row] <= least * (1 + NEAR_TIE) and row != leader:
            losses[row] = _lone_loss(wrongs, factors, sides, starts[row], starts[row + 1])
            least = min(least, losses[row])


@compiled_step
def _lone_loss(wrongs: Array, factors: Array, sides: Array, start: Any, end: Any) -> float:
    for entry in range(start, end):
        side = sides[entry]
        factors[side] = 1.0 + decay(wrongs[side] + wrongs[opposite(side, wrongs)])
    loss: float = _row_loss(wrongs, factors, sides, start, end)
    return loss


@compiled_step
def opposite(side: int, per_side: Array) -> int:
    """Return the other side of the same column, given any array with a value per side."""
    n_columns = len(per_side) // 2
    return side + n_columns if side < n_columns else side - n_columns
