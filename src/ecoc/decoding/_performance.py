"""Decoders that weight each entry by how its column treats that codeword's training samples."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array
from ecoc.decoding._base import Decoder
from ecoc.decoding._binary_losses import BINARY_LOSSES
from ecoc.decoding._sums import CodewordSums

#: The shares at which a zero may be filled in, most cautious first. None reaches the first.
_THRESHOLDS = (2.0, 1.0, 0.95, 0.9, 0.8, 0.7, 0.6)


@dataclass(frozen=True, eq=False, kw_only=True)
class PerformanceWeighted(Decoder):
    """The exponential loss, averaged with each entry's training accuracy as its weight."""

    learns_from = "training"

    #: Per entry, the share of its codeword's samples on the +1 side; NaN if it had none.
    shares: Array | None = field(default=None, repr=False)

    def fit(self, scores: Array, codewords: Array, weights: Array | None = None) -> Self:
        return replace(
            self, shares=_positive_shares(scores, codewords, weights, len(self.code_book))
        )

    @property
    def decoding_book(self) -> Array:
        """The signs that the scores are compared with."""
        return self.code_book

    def decode_chunk(self, scores: Array) -> Array:
        return self._sums(*BINARY_LOSSES["exponential"](scores))

    @property
    def weights(self) -> Array:
        """Each entry's weight. A codeword's add up to 1."""
        assert self.shares is not None, "fit comes first"
        signs = self.decoding_book
        accuracy = np.where(signs > 0, self.shares, 1 - self.shares) * np.abs(signs)
        informed = accuracy.sum(axis=1, keepdims=True) > 0
        weights = np.where(informed, accuracy, np.abs(signs))
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    @cached_property
    def _sums(self) -> CodewordSums:
        return CodewordSums(self.decoding_book, self.weights)


@dataclass(frozen=True, eq=False, kw_only=True)
class Recoded(PerformanceWeighted):
    """Weight by performance after giving a zero the sign that its column gives that class."""

    #: The share of a class that must fall on one side for its zero to be filled in.
    threshold: float = _THRESHOLDS[0]

    def fit(self, scores: Array, codewords: Array, weights: Array | None = None) -> Self:
        weights = np.ones(len(codewords)) if weights is None else weights
        by_codeword = np.argsort(codewords, kind="stable")
        halves = by_codeword[::2], by_codeword[1::2]
        right = np.zeros(len(_THRESHOLDS))
        for known, unknown in (halves, halves[::-1]):
            half = super().fit(scores[known], codewords[known], weights[known])
            held_out = scores[unknown]
            for index, threshold in enumerate(_THRESHOLDS):
                answers = replace(half, threshold=threshold).losses(held_out).argmin(axis=1)
                right[index] += weights[unknown][answers == codewords[unknown]].sum()
        return replace(
            super().fit(scores, codewords, weights), threshold=_THRESHOLDS[right.argmax()]
        )

    @property
    def decoding_book(self) -> Array:
        assert self.shares is not None, "fit comes first"
        leaning = (self.shares >= self.threshold).astype(np.int8)
        leaning -= 1 - self.shares >= self.threshold
        return np.where(self.code_book == 0, leaning, self.code_book)


def _positive_shares(
    scores: Array, codewords: Array, weights: Array | None, n_codewords: int
) -> Array:
    weights = np.ones(len(codewords)) if weights is None else weights
    members = sparse.csr_array(
        (weights, (codewords, np.arange(len(codewords)))), shape=(n_codewords, len(codewords))
    )
    signs = members @ np.sign(scores)
    with np.errstate(invalid="ignore"):
        shares: Array = (1 + signs / (members @ np.ones((len(codewords), 1)))) / 2
    return shares
