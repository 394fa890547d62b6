"""Calibration: a sigmoid per column (Platt, 1999), then a monotone map of the class losses.

Multiplying the columns' probabilities counts shared evidence many times over. One temperature
cannot undo that for both near and far classes, so the map has a logarithmic term as well.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from ecoc._typing import Array

_LEAST_SLOPE = 1e-3
_NEWTON_STEPS = 30
#: A step that promises less log-likelihood than this is not worth taking.
_LEAST_GAIN = 1e-2
#: The median of at least so many columns counts as so many samples of a column's own.
_LEAST_POOL, _POOLED_SAMPLES = 20, 1.0
#: It stands for an infinite loss, which a factor of zero would turn into NaN.
_LARGEST_LOSS = 1e100


@dataclass(frozen=True, eq=False, kw_only=True)
class Calibration:
    #: A class loss becomes ``linear * loss + logarithmic * log(1 + loss)``.
    linear: float = 1.0
    logarithmic: float = 0.0
    #: Per column, ``slopes * score + offsets`` are its log-odds. Without them the losses are
    #: the uncalibrated ones, and the calibration suits any code of the same kind.
    slopes: Array | None = None
    offsets: Array | None = None
    #: Per column, the share of held-out samples on the right side; NaN if none applied.
    column_accuracy: Array | None = None
    #: Of the likelihood loss of those log-odds.
    inverse_temperature: float = 1.0
    #: Whether answers follow those log-odds, rather than the learner's own scores.
    decides: bool = False

    def __post_init__(self) -> None:
        if not np.shape(self.slopes) == np.shape(self.offsets) == np.shape(self.column_accuracy):  # type: ignore[arg-type]
            raise ValueError("The calibration's columns do not match one another.")

    def log_odds(self, scores: Array) -> Array:
        log_odds: Array = scores * self.slopes
        log_odds += self.offsets
        return log_odds

    def extended(self, n_columns: int) -> Self:
        """Return the calibration of a code that has grown. A new column gets a typical sigmoid."""
        if self.slopes is None or self.offsets is None or self.column_accuracy is None:
            return self
        n_new = n_columns - len(self.slopes)
        return replace(
            self,
            slopes=np.append(self.slopes, np.full(n_new, np.median(self.slopes))),
            offsets=np.append(self.offsets, np.zeros(n_new)),
            column_accuracy=np.append(self.column_accuracy, np.full(n_new, np.nan)),
        )

    def map_losses(self, losses: Array) -> Array:
        return np.asarray(self.linear * losses + self.logarithmic * np.log1p(losses.clip(0)))

    def probabilities(self, losses: Array) -> Array:
        """Return class probabilities for losses such as those given to `calibrate_losses`."""
        return probabilities_of(self.map_losses(losses.clip(max=_LARGEST_LOSS)))


def probabilities_of(losses: Array) -> Array:
    """Return the softmax of minus the losses, by sample."""
    shares: Array = np.exp(losses.min(axis=1, keepdims=True) - losses)
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def calibrate_losses(losses: Array, classes: Array, weights: Array | None = None) -> Calibration:
    """Fit a map from held-out class losses to probabilities. It changes no answer.

    `losses` are uncalibrated `DecodingStage.log_losses`, perhaps of several models. An infinite
    one marks a class that a model did not know, and samples of that class are left out.
    """
    known = np.isfinite(losses[np.arange(len(classes)), classes])
    if not known.any():
        return Calibration()
    weights = np.ones(known.sum()) if weights is None else weights[known] / weights[known].mean()
    _, linear, logarithmic = fit_loss_map(losses[known], classes[known], weights)
    return Calibration(linear=linear, logarithmic=logarithmic)


def calibrate_columns(signs: Array, scores: Array, weights: Array) -> Calibration:
    """Fit Platt's sigmoid to each column, drawn towards one slope that is fitted to them all.

    `signs` holds each sample's codeword. The shared slope carries columns with few samples.
    """
    columns, samples = np.nonzero(signs.T)
    positive, values = signs[samples, columns] > 0, scores[samples, columns]
    sums = _weighted_sums(columns, signs.shape[1], weights[samples])
    plus, total = sums(positive), sums(np.ones(len(values)))
    accuracy = sums((values > 0) == positive) / np.where(total > 0, total, np.nan)
    # Platt's targets stop short of 0 and 1, so a faultless column keeps a finite slope.
    targets = np.where(positive, 1 - 1 / (plus + 2)[columns], 1 / (total - plus + 2)[columns])
    unit = float(np.median(np.abs(values))) or 1.0
    shared = _shared_slope(values / unit, targets, weights[samples]) / unit

    # On standardised scores, one prior suits columns of any spread.
    means = sums(values) / np.maximum(total, 1e-300)
    values -= means[columns]
    spreads = np.sqrt(sums(values**2) / np.maximum(total, 1e-300)) + 1e-3 * unit
    prior = shared * np.array([spreads, means])
    slopes, offsets = _fit_sigmoids(columns, sums, values / spreads[columns], targets, prior)
    slopes /= spreads
    return Calibration(slopes=slopes, offsets=offsets - slopes * means, column_accuracy=accuracy)


def pooled_by_shape(sigmoids: Calibration, code_book: Array, counts: Array) -> Calibration:
    """Draw each sigmoid towards the median of the columns whose sides have as many codewords.

    `counts` holds each codeword's held-out samples. Fitted to none on one side, a sigmoid would
    rule that side out, and fitted to one or two it would follow their luck. Only a shape that
    many columns have, as in a code for many classes, has a median to go by.
    """
    assert sigmoids.slopes is not None
    assert sigmoids.offsets is not None
    plus, minus = code_book > 0, code_book < 0
    fewest = np.minimum(*(np.einsum("i,ij->j", counts, side) for side in (plus, minus)))
    own_shares = fewest / (fewest + _POOLED_SAMPLES)
    shapes = plus.sum(axis=0) * len(code_book) + minus.sum(axis=0)
    values = np.array([sigmoids.slopes, sigmoids.offsets])
    found, sizes = np.unique(shapes[fewest > 0], return_counts=True)
    for shape in found[sizes >= _LEAST_POOL]:
        alike = shapes == shape
        typical = np.median(values[:, alike & (fewest > 0)], axis=1, keepdims=True)
        values[:, alike] = typical + own_shares[alike] * (values[:, alike] - typical)
    return replace(sigmoids, slopes=values[0], offsets=values[1])


def _weighted_sums(columns: Array, n_columns: int, weights: Array) -> Callable[[Array], Array]:
    """Return a function that sums terms by their sorted `columns`."""
    starts = np.searchsorted(columns, np.arange(n_columns + 1))
    return csr_array((weights, np.arange(len(weights)), starts)).dot


def _softplus(logits: Array) -> Array:
    return np.asarray(np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))))


def _shared_slope(values: Array, targets: Array, weights: Array) -> float:
    def derivatives(point: Array) -> tuple[float, Array, Array]:
        logits = point[0] * values
        softplus = _softplus(logits)
        chances = np.exp(logits - softplus)
        gradient = (weights * values) @ (chances - targets)
        curvature = (weights * values**2) @ (chances * (1 - chances)) + 1e-9
        return (
            weights @ (softplus - targets * logits),
            np.array([gradient]),
            np.array([[curvature]]),
        )

    return float(_newton(derivatives, np.ones(1), np.exp([-5.0]), np.exp([4.0]))[1][0])


def _newton(
    derivatives: Callable[[Array], tuple[float, Array, Array]],
    point: Array,
    low: Array,
    high: Array,
) -> tuple[float, Array]:
    """Minimise a convex cost within bounds, given its value, gradient and Hessian at any point."""
    cost, gradient, hessian = derivatives(point)
    length = 1.0
    for _ in range(2 * _NEWTON_STEPS):
        free = ~(((point <= low) & (gradient > 0)) | ((point >= high) & (gradient < 0)))
        step = np.zeros(len(point))
        step[free] = np.linalg.solve(hessian[free][:, free], gradient[free])
        if length * (gradient @ step) < _LEAST_GAIN:
            break
        trial = (point - length * step).clip(low, high)
        if (found := derivatives(trial))[0] < cost:
            point, (cost, gradient, hessian), length = trial, found, min(1.0, 2 * length)
        else:
            length /= 4
    return float(cost), point


def _fit_sigmoids(
    columns: Array, sums: Callable[[Array], Array], values: Array, targets: Array, prior: Array
) -> Array:
    """Return each column's slope and offset, under a unit Gaussian prior around `prior`.

    All columns take Newton steps together; one that overshoots halves its step.
    """

    def cost_and_step(point: Array) -> tuple[Array, Array]:
        logits = point[0][columns] * values + point[1][columns]
        softplus = _softplus(logits)
        chances, pull = np.exp(logits - softplus), point - prior
        cost = sums(softplus - targets * logits) + (pull**2).sum(axis=0) / 2
        errors, curvature = chances - targets, chances * (1 - chances)
        by_slope, by_offset = sums(errors * values) + pull[0], sums(errors) + pull[1]
        a, b, c = sums(curvature * values**2) + 1, sums(curvature * values), sums(curvature) + 1
        step = np.array([c * by_slope - b * by_offset, a * by_offset - b * by_slope])
        return cost, step / (a * c - b**2)

    point = prior.copy()
    cost, step = cost_and_step(point)
    for _ in range(_NEWTON_STEPS):
        if np.abs(step).max() < 0.01:
            break
        trial = point - step
        trial[0] = np.maximum(trial[0], _LEAST_SLOPE * prior[0])
        trial_cost, trial_step = cost_and_step(trial)
        better = trial_cost < cost
        point, cost = np.where(better, trial, point), np.where(better, trial_cost, cost)
        step = np.where(better, trial_step, step / 2)
    return point


def fit_loss_map(losses: Array, classes: Array, weights: Array) -> tuple[float, float, float]:
    """Return the log loss reached, and the `linear` and `logarithmic` factors that reach it."""
    losses = losses.clip(0, _LARGEST_LOSS)
    terms = np.stack([losses, np.log1p(losses)])
    terms -= terms.min(axis=2, keepdims=True)  # The best class's exponent is then 0.
    own, unchanged = terms[:, np.arange(len(classes)), classes] @ weights, np.array([1.0, 0.0])

    def derivatives(factors: Array) -> tuple[float, Array, Array]:
        """Of the log loss, under a unit Gaussian prior around the unchanged losses."""
        shares, pull = np.exp(-factors[0] * terms[0] - factors[1] * terms[1]), factors - unchanged
        totals = shares.sum(axis=1)
        weighted = terms * (shares * (weights / totals)[:, None])
        means = weighted.sum(axis=2)
        hessian = weighted.reshape(2, -1) @ terms.reshape(2, -1).T - means / weights @ means.T
        cost = pull @ pull / 2 + factors @ own + weights @ np.log(totals)
        return cost, pull + own - means.sum(axis=1), hessian + np.eye(2)

    low, high = np.array([_LEAST_SLOPE, 0]), np.full(2, np.inf)
    cost, (linear, logarithmic) = _newton(derivatives, np.array([0.3, 0.3]), low, high)
    return cost, float(linear), float(logarithmic)
