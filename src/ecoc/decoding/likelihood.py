"""The default decoder: minus the log-likelihood of each row's signs."""

from dataclasses import dataclass

import numpy as np

from ecoc._typing import Array
from ecoc.decoding.base import Decoder


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(Decoder):
    """The sum of ``log(1 + exp(-scale * entry * score))`` over a row's non-zero entries."""

    probabilistic = True

    def _losses(self, scores: Array) -> Array:
        scores *= self.scale
        doubt = np.log1p(np.exp(-np.abs(scores)))
        return self._sums(doubt - np.minimum(scores, 0), doubt + np.maximum(scores, 0))
