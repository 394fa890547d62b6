"""Telling samples of no known class, by SVDD balls and by a classifier's top probability."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._threads import thread_count
from ecoc._typing import Array, Jobs, Matrix, as_dense, is_sparse
from ecoc.engine._columns import stack_rows, widened
from ecoc.engine._folds import Folds, class_sample
from ecoc.solver import Expansion, scale_gamma

_SAMPLES_PER_BALL = 300
_MOST_HELD_OUT = 10_000
#: A new sample counts as outside the balls if it lies less deep than this share of known ones.
_OUTSIDE_SHARE = 0.2
#: Features or depths that are held at once.
_CHUNK_CELLS = 2**21


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassBalls:
    """A soft rbf ball around each class (Tax and Duin, Support Vector Data Description, 2004)."""

    #: One output per class: the squared radius less the squared distance from the centre.
    expansion: Expansion
    #: Per class: a sample this far outside is within the solver's tolerance, and so on the ball.
    tolerances: Array
    #: What standardises dense features. Sparse ones stay as they are.
    means: Array | None
    spreads: Array | None

    def __post_init__(self) -> None:
        if self.tolerances.shape != self.expansion.intercept.shape:
            raise ValueError("The balls do not match their tolerances.")
        if (self.means is None) != (self.spreads is None):
            raise ValueError("The balls' means do not match their spreads.")

    @classmethod
    def around(cls, X: Matrix, classes: Array, samples: Array) -> Self:
        """Fit on a bounded number of the samples with these indices."""
        from sklearn.preprocessing import StandardScaler  # Prediction needs no scikit-learn.

        few = samples[class_sample(classes[samples], _SAMPLES_PER_BALL, np.random.default_rng(0))]
        X, means, spreads = X[few].astype(np.float64), None, None
        if not is_sparse(X):
            scaler = StandardScaler().fit(X)
            means, spreads = scaler.mean_, scaler.scale_
        X = _standardised(X, means, spreads)
        expansions, tolerances = _fit_balls(X, classes[few], scale_gamma(X))
        return cls(
            expansion=_stacked(expansions), tolerances=tolerances, means=means, spreads=spreads
        )

    def depths(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        """Return how far inside a ball each sample lies, at best; negative is outside them all."""
        width = len(self.tolerances) + (0 if self.means is None else len(self.means))
        best, step = np.empty(X.shape[0]), max(1, _CHUNK_CELLS // width)
        for start in range(0, len(best), step):
            chunk = _standardised(X[start : start + step], self.means, self.spreads)
            depths = self.expansion.evaluate(chunk, thread_count(n_jobs))
            depths[(depths < 0) & (depths >= -self.tolerances)] = 0
            best[start : start + step] = depths.max(axis=1)
        return best


def _fit_balls(X: Matrix, classes: Array, gamma: float) -> tuple[list[Expansion], Array]:
    """Return each class's depth as a function, and its tolerance."""
    from ecoc.learners import SVDD

    balls = [SVDD(nu=0.5, gamma=gamma).fit(X[classes == one]) for one in np.unique(classes)]
    depths = [
        replace(
            ball.centre_,
            coef=2 * ball.centre_.coef,
            intercept=np.array([-ball.offset_ - 1 - ball.centre_norm_]),
        )
        for ball in balls
    ]
    return depths, np.array([max(ball.boundary_ + ball.offset_, 0) for ball in balls])


def _stacked(parts: Sequence[Expansion]) -> Expansion:
    return replace(
        parts[0],
        vectors=stack_rows([part.support_vectors for part in parts]),
        support=np.concatenate([part.support for part in parts]),
        coef=sparse.csc_array(sparse.block_diag([part.coef for part in parts])),
        intercept=np.concatenate([part.intercept for part in parts]),
    )


def _standardised(X: Matrix, means: Array | None, spreads: Array | None) -> Matrix:
    """A missing cell becomes its feature's mean."""
    if means is None:
        return X
    return np.nan_to_num((as_dense(X) - means) / spreads)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rejection:
    """Combines two measures as Fisher combined tests: by the product of their ranks."""

    #: None if the features are not numbers. The top probability then decides alone.
    balls: ClassBalls | None
    #: The top probability, and the depth in the balls, of held-out samples; each sorted.
    known: Array
    #: Samples of a lower familiarity are rejected.
    threshold: float

    def __post_init__(self) -> None:
        if self.known.shape[:-1] != (1 if self.balls is None else 2,):
            raise ValueError("The measures of familiarity do not match the balls.")

    def familiarity(self, X: Matrix | None, probabilities: Array, n_jobs: Jobs = "auto") -> Array:
        """Return a value between 0 and 1 per sample: low for one unlike the known classes."""
        measures = [probabilities.max(axis=1)]
        if self.balls is not None and X is not None:
            measures.append(self.balls.depths(X, n_jobs))
        return _rank_product(self.known, measures)

    def rejected(self, X: Matrix | None, probabilities: Array, n_jobs: Jobs = "auto") -> Array:
        """Return a mask of the samples that belong to no known class."""
        return self.familiarity(X, probabilities, n_jobs) < self.threshold

    def updated(self, X: Matrix, classes: Array) -> Self:
        """Add a ball for each class whose new samples lie mostly outside the present balls."""
        if (balls := self.balls) is None:
            return self
        few = class_sample(classes, _SAMPLES_PER_BALL, np.random.default_rng(0))
        X, classes = X[few].astype(np.float64), classes[few]
        outside = balls.depths(X) < np.quantile(self.known[1], _OUTSIDE_SHARE)
        uncovered = (np.bincount(classes, outside) > np.bincount(classes) / 2)[classes]
        if not uncovered.any():
            return self
        X = _standardised(X[uncovered], balls.means, balls.spreads)
        more, tolerances = _fit_balls(X, classes[uncovered], balls.expansion.kernel.gamma)
        expansion = _stacked([balls.expansion, *more])
        tolerances = np.concatenate([balls.tolerances, tolerances])
        return replace(self, balls=replace(balls, expansion=expansion, tolerances=tolerances))

    def with_features(self, like: Array) -> Self:
        """Append features that were zero so far, each scaled as the feature that it is `like`."""
        if (balls := self.balls) is None:
            return self
        balls = replace(balls, expansion=widened(balls.expansion, len(like)))
        if balls.means is not None and balls.spreads is not None:
            spreads = np.append(balls.spreads, balls.spreads[like])
            balls = replace(balls, means=np.pad(balls.means, (0, len(like))), spreads=spreads)
        return replace(self, balls=balls)


def fit_rejection(
    X: Matrix | None, classes: Array, folds: Folds, tops: Sequence[Array], share: float
) -> Rejection:
    """Set a threshold that rejects about `share` of the samples of known classes.

    X holds numeric features, or is None. For each fold, `tops` holds the largest probability of
    each test sample, by any classifier that was fitted without them. Only a bounded number of
    X's samples are read.
    """
    if not folds:
        raise ValueError("reject needs rows to hold out. Give some class two rows or more.")
    every = sum(map(len, tops)) // _MOST_HELD_OUT + 1
    measures, balls = [np.concatenate([top[::every] for top in tops])], None
    if X is not None:
        balls = ClassBalls.around(X, classes, np.arange(len(classes)))
        depths = [ClassBalls.around(X, classes, a).depths(X[b[::every]]) for a, b in folds]
        measures.append(np.concatenate(depths))
    known = np.sort(measures)
    familiarity = _rank_product(known, measures, among_known=True)
    threshold = float(np.quantile(familiarity, share, method="weibull"))
    return Rejection(balls=balls, known=known, threshold=threshold)


def _rank_product(known: Array, measures: list[Array], *, among_known: bool = False) -> Array:
    """A sample `among_known` does not count itself."""
    pairs = zip(known, measures, strict=True)
    below = np.array([np.searchsorted(values, measure, side="right") for values, measure in pairs])
    ranks = (np.maximum(below - among_known, 0) + 0.5) / (known.shape[1] + 1 - among_known)
    return np.asarray(ranks.prod(axis=0))
