"""Decoders that look only at the sign of each score. A score of 0 is half right, half wrong."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # It loads scipy.special on first use.
from scipy import sparse

from ecoc._typing import Array
from ecoc.decoding._base import Decoder


@dataclass(frozen=True, eq=False, kw_only=True)
class _OnSigns(Decoder):
    def _chunk_cells(self) -> int:
        return 4 * super()._chunk_cells()  # One float32 array takes little of the cache.

    def _prepared(self, scores: Array) -> Array:
        return np.subtract(scores > 0, scores < 0, dtype=np.float32)

    def _lead(self, scores: Array) -> Array:
        """Return how many more of each codeword's entries are right than wrong."""
        return self._sums.net(scores)


class Vote(_OnSigns):
    """Minus the number of entries that are right."""

    def decode_chunk(self, scores: Array) -> Array:
        return (self._sums.counts + self._lead(scores)) / -2


class Hamming(_OnSigns):
    """The number of entries that are wrong, plus a half for each zero."""

    def decode_chunk(self, scores: Array) -> Array:
        return (self.code_book.shape[1] - self._lead(scores)) / 2


class AttenuatedHamming(_OnSigns):
    """The number of entries that are wrong."""

    def decode_chunk(self, scores: Array) -> Array:
        return (self._sums.counts - self._lead(scores)) / 2


class InverseHamming(Hamming):
    """Minus the Hamming values times the inverse of the distances between codewords."""

    def decode_chunk(self, scores: Array) -> Array:
        return super().decode_chunk(scores) @ self.minus_inverse

    @cached_property
    def minus_inverse(self) -> Array:
        sums = self._sums
        alike = sparse.csr_array(sums.plus @ sums.plus.T + sums.minus @ sums.minus.T).toarray()
        distances = np.add.outer(sums.counts, sums.counts) / 2 - alike
        return -np.linalg.pinv(distances, 1e-10, hermitian=True)


class Euclidean(_OnSigns):
    """The distance from the signs to the codeword."""

    def decode_chunk(self, scores: Array) -> Array:
        n_signs = np.einsum("ij,ij->i", scores, scores)[:, None]
        distances: Array = np.sqrt(n_signs + self._sums.counts - 2 * self._lead(scores))
        return distances


class AttenuatedEuclidean(_OnSigns):
    """The distance from the signs to the codeword, over the codeword's non-zero entries."""

    def decode_chunk(self, scores: Array) -> Array:
        distances: Array = np.sqrt(self._sums((scores - 1) ** 2, (scores + 1) ** 2))
        return distances


class Laplacian(_OnSigns):
    """(right + wrong + 2) / (right + 1)."""

    def decode_chunk(self, scores: Array) -> Array:
        counts = self._sums.counts
        return (counts + 2) / ((counts + self._lead(scores)) / 2 + 1)


class BetaDensity(_OnSigns):
    """Minus a pessimistic estimate of the share of entries that are right.

    The estimate lies a third of the mass below the mode of Beta(right + 1, wrong + 1).
    """

    def decode_chunk(self, scores: Array) -> Array:
        table, level = self.table
        losses: Array = table[level + self._lead(scores).astype(np.intp)]
        return losses

    @cached_property
    def table(self) -> tuple[Array, Array]:
        """The loss for every lead that can occur, and where each codeword's lead of 0 stands."""
        counts, kind = np.unique(self._sums.counts, return_inverse=True)
        sizes = 2 * counts + 1
        right = np.concatenate([np.arange(size) / 2 for size in sizes])
        total = counts.repeat(sizes)
        shape = right + 1, total - right + 1
        below_mode = scipy.special.betainc(*shape, right / np.maximum(total, 1))
        table = -scipy.special.betaincinv(*shape, np.maximum(below_mode - 1 / 3, 0))
        return table, (sizes.cumsum() - counts - 1)[kind]
