"""Decoders that add up a binary loss g(entry * score), as MATLAB's do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ecoc._typing import Array
from ecoc.decoding._base import Decoder

_LARGEST_EXPONENT = 600.0


def exp_of_minus_size(values: Array) -> Array:
    """Return exp(-|values|), with a floor far under the rounding of 1 that avoids underflow."""
    exps = np.abs(values)
    np.negative(np.minimum(exps, 50, out=exps), out=exps)
    return np.exp(exps, out=exps)


def logistic_losses(log_odds: Array) -> tuple[Array, Array]:
    """Return log(1 + exp(-u)) and log(1 + exp(u)), in a form that cannot overflow."""
    shared = exp_of_minus_size(log_odds)
    shared += 1
    np.log(shared, out=shared)  # NumPy's log1p is several times slower.
    return shared - np.minimum(log_odds, 0), shared + np.maximum(log_odds, 0)


def _logit(scores: Array) -> tuple[Array, Array]:
    on_plus, on_minus = logistic_losses(scores)
    return on_plus / np.log(4), on_minus / np.log(4)


def _exponential(scores: Array) -> tuple[Array, Array]:
    # The tangent takes over where exp would overflow, so that larger errors still cost more.
    exponents = scores.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    tangent = 0.5 if np.array_equal(scores, exponents) else (1 + np.abs(scores - exponents)) / 2
    growth = np.exp(exponents)
    return tangent / growth, tangent * growth


def _both_sides(loss: Callable[[Array], Array]) -> Callable[[Array], tuple[Array, Array]]:
    return lambda scores: (loss(scores), loss(-scores))


#: From scores to the loss of a +1 entry and of a -1 entry. Every loss is a half at 0.
BINARY_LOSSES: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "hamming": _both_sides(lambda u: (1 - np.sign(u)) / 2),
    "linear": _both_sides(lambda u: (1 - u) / 2),
    "hinge": _both_sides(lambda u: (1 - u.clip(max=1)) * 0.5),
    "exponential": _exponential,
    "logit": _logit,
    "binodeviance": lambda scores: _logit(2 * scores),
    "quadratic": _both_sides(lambda u: (1 - u.clip(-1, 1)) ** 2 / 2),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class _SummedLoss(Decoder):
    loss: str

    def __post_init__(self) -> None:
        if self.loss not in BINARY_LOSSES:
            raise ValueError(f"loss must be one of {', '.join(BINARY_LOSSES)}; got {self.loss!r}.")

    def _total(self, scores: Array) -> Array:
        return self._sums(*BINARY_LOSSES[self.loss](scores))


class LossBased(_SummedLoss):
    """The mean loss over all columns; a zero entry costs a half."""

    def decode_chunk(self, scores: Array) -> Array:
        n_columns = self.code_book.shape[1]
        losses: Array = (self._total(scores) + (n_columns - self._sums.counts) / 2) / n_columns
        return losses


class LossWeighted(_SummedLoss):
    """The mean loss over a codeword's non-zero entries."""

    def decode_chunk(self, scores: Array) -> Array:
        losses: Array = self._total(scores) / self._sums.counts
        return losses
