"""Smoothed class frequencies of a column's values (Micci-Barreca, SIGKDD Explorations, 2001).

A value's code is its rows' class shares, shrunk towards the overall shares, less those shares.
A training row's code comes from the other folds only, so that it says nothing of its own label.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array
from ecoc.tabular.encoding._frames import numbered

#: With more classes than this, their shares are projected on so many random directions.
MAX_WIDTH = 32
_N_FOLDS = 5
#: Rows' worth of the overall shares that are added to each value's; strongest first, to win ties.
_SMOOTHINGS = 1e4 / 3.0 ** np.arange(11)


@dataclass(frozen=True, eq=False, kw_only=True)
class Labels:
    """The training rows' class numbers, weights and folds."""

    classes: Array
    weights: Array
    folds: Array
    #: A unit vector for each class, which owes nothing to the labels.
    directions: Array

    @classmethod
    def of(cls, n_rows: int, y: object, groups: object, sample_weight: object) -> Self:
        weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, float)
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
            raise ValueError("sample_weight must be finite, not negative and not all zero.")
        classes, rng = numbered(y), np.random.default_rng(0)
        group_of = np.arange(n_rows) if groups is None else numbered(groups)
        n_classes = classes.max() + 1
        directions = np.eye(min(n_classes, MAX_WIDTH))
        if n_classes > MAX_WIDTH:
            directions = rng.normal(size=(n_classes, MAX_WIDTH))
            directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return cls(
            classes=classes,
            weights=weights / weights[weights > 0].mean(),
            folds=rng.permutation(group_of.max() + 1)[group_of] % _N_FOLDS,
            directions=directions,
        )

    @property
    def width(self) -> int:
        return int(self.directions.shape[1])

    def frequencies(self, values: Array, n_values: int) -> tuple[Array, Array]:
        """Return the code of each value, and the out-of-fold code of each row.

        `values` holds each row's value as an index, or a negative number.
        """
        values = np.where(values < 0, n_values, values)
        held = [np.flatnonzero(self.folds == fold) for fold in range(_N_FOLDS)]
        others = [self._counts(values, n_values, self.folds != fold) for fold in range(_N_FOLDS)]
        scores = sum(self._brier(*fold, values) for fold in zip(others, held, strict=True))
        smoothing = _SMOOTHINGS[np.argmin(scores)]
        by_row = np.empty((len(values), self.width), np.float32)
        for counts, rows in zip(others, held, strict=True):
            by_row[rows] = _codes(counts, smoothing)[values[rows]]
        table = _codes(self._counts(values, n_values, slice(None)), smoothing)
        return table[:-1].astype(np.float32), by_row

    def _counts(self, values: Array, n_values: int, rows: Array | slice) -> "_Counts":
        places, shape = (values[rows], self.classes[rows]), (n_values + 1, len(self.directions))
        counts = sparse.csr_matrix((self.weights[rows], places), shape=shape)
        sums, totals = counts @ self.directions, np.asarray(counts.sum(axis=1))
        overall = sums.sum(axis=0) / (totals.sum() or 1)
        excess = sums - totals * overall
        excess[-1] = 0
        return _Counts(excess, totals, overall)

    def _brier(self, counts: "_Counts", rows: Array, values: Array) -> Array:
        """Return, for each smoothing, how far the codes raise these rows' squared error."""
        excess, totals = counts.excess[values[rows]], counts.totals[values[rows]]
        residuals = self.directions[self.classes[rows]] - counts.overall
        shrinkage = 1 / (totals + _SMOOTHINGS)
        squares = (excess**2).sum(axis=1, keepdims=True)
        products = (excess * residuals).sum(axis=1, keepdims=True)
        return np.asarray(self.weights[rows] @ (shrinkage * (shrinkage * squares - 2 * products)))


@dataclass(frozen=True, eq=False)
class _Counts:
    #: For each value, and last for all unknown ones: its classes' weights less those expected.
    excess: Array
    #: Each value's weight, as a column.
    totals: Array
    #: The class shares of all rows.
    overall: Array


def _codes(counts: _Counts, smoothing: float) -> Array:
    return np.asarray(counts.excess / (counts.totals + smoothing))
