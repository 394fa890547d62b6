"""Calibration of column scores, fitted out of fold."""

from dataclasses import dataclass

import numpy as np

from ecoc._typing import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    #: Per column, ``slopes * score + offsets`` is the calibrated score, on the learner's scale.
    slopes: Array
    offsets: Array
    #: Multiplies the likelihood decoder's class losses.
    sharpness: float

    def apply(self, scores: Array) -> Array:
        calibrated: Array = scores * self.slopes
        calibrated += self.offsets
        return calibrated

    def temper(self, losses: Array) -> Array:
        return losses * self.sharpness


def fit_calibration(
    matrix: Array, row_classes: Array, scores: Array, scale: float, rows: Array, weights: Array
) -> Calibration:
    """Fit one slope for all columns, by their logistic loss on held-out scores."""
    from scipy.optimize import minimize_scalar

    signs = matrix[rows]
    margins = (scale * scores * signs)[signs != 0]
    shares = np.broadcast_to(weights[:, None], signs.shape)[signs != 0]
    slope = minimize_scalar(
        lambda slope: shares @ np.logaddexp(0, -slope * margins), bounds=(0.01, 4)
    ).x
    n_columns = matrix.shape[1]
    return Calibration(slopes=np.full(n_columns, slope), offsets=np.zeros(n_columns), sharpness=1.0)
