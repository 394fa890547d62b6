"""How much a row is like those of the known classes, by SVDD balls and by top probability."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.codes.features import class_sample
from ecoc.learners import SVDD
from ecoc.learners.kernel_options import scale_gamma

_ROWS_PER_BALL = 300
_MOST_HELD_OUT = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassBalls:
    """A soft ball around each class, on standardised features. Sparse rows stay as they are."""

    balls: list[SVDD]
    means: Array | None
    spreads: Array | None

    @classmethod
    def around(cls, X: Matrix, classes: Array) -> Self:
        from sklearn.preprocessing import StandardScaler  # Slow, and prediction does not need it.

        sample = class_sample(classes, _ROWS_PER_BALL, np.random.default_rng(0))
        X, classes = X[sample], classes[sample]
        means = spreads = None
        if not sparse.issparse(X):
            scaler = StandardScaler().fit(X)
            means, spreads = scaler.mean_, scaler.scale_
        X = _standardised(X, means, spreads)
        gamma = scale_gamma(X, None)
        balls = [SVDD(nu=0.5, gamma=gamma).fit(X[classes == one]) for one in np.unique(classes)]
        return cls(balls=balls, means=means, spreads=spreads)

    def depths(self, X: Matrix) -> Array:
        """Return how far inside a ball each row lies, at best; negative means outside them all."""
        X = _standardised(X, self.means, self.spreads)
        depths = np.full(X.shape[0], -np.inf)
        for ball in self.balls:
            np.maximum(depths, ball.decision_function(X), out=depths)
        return depths


def _standardised(X: Matrix, means: Array | None, spreads: Array | None) -> Matrix:
    """A missing cell becomes its feature's mean."""
    if means is None:
        return X
    return np.nan_to_num(((X.toarray() if sparse.issparse(X) else X) - means) / spreads)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranking:
    """Combines measures of familiarity as Fisher combined tests: by the product of their ranks."""

    #: Shape (n_measures, n): each measure on held-out rows of known classes, sorted.
    known: Array

    @classmethod
    def among(cls, measures: Array) -> Self:
        return cls(known=np.sort(measures[:, :: measures.shape[1] // _MOST_HELD_OUT + 1]))

    def familiarity(self, measures: Array, *, among_known: bool = False) -> Array:
        """Return values between 0 and 1. A row `among_known` does not count itself."""
        pairs = zip(self.known, measures, strict=True)
        below = np.array([np.searchsorted(known, values, side="right") for known, values in pairs])
        ranks = (np.maximum(below - among_known, 0) + 0.5) / (self.known.shape[1] + 1 - among_known)
        return np.asarray(ranks.prod(axis=0))
