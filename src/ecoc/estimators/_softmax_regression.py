"""Softmax regression on kernel values, with the penalty that has the most evidence.

The logits are ``offsets + K @ coef + intercept``, and the cost is their weighted cross-entropy plus
``penalty / 2 * trace(coef' gram coef)``. The penalty follows MacKay's (1992) rule: the number of
well-determined parameters over their squared norm.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from ecoc._typing import Array

#: The penalty is estimated again after each of these numbers of L-BFGS iterations but the last.
_STAGES = (5, 6, 12)
_FIRST_PENALTY, _LEAST_PENALTY, _MOST_PENALTY = 0.03, 1e-4, 100.0
#: A class's curvature is taken as even over the samples, which overcounts those parameters.
_OVERCOUNT = 1.5
#: A stage ends when an iteration lowers the cost by less than this share.
_LEAST_GAIN = 1e-4
#: The curvature is estimated from so many samples for each landmark.
_SAMPLES_PER_LANDMARK = 6
#: On the Gram matrix's diagonal, it keeps close landmarks from cancelling beyond float32's digits.
_JITTER = 1e-3
#: BLAS multiplies so few samples without first copying them, at up to three times the speed.
_BLOCK = 128


@dataclass(frozen=True, eq=False, kw_only=True)
class SoftmaxFit:
    #: Of shapes (n_landmarks, n_classes) and (n_classes,).
    coef: Array
    intercept: Array
    penalty: float


def fit_softmax(
    K: Array, gram: Array, targets: Array, weights: Array, offsets: Array, penalty: float | None
) -> SoftmaxFit:
    """Fit `targets`, which are probabilities of shape (n_classes, n_samples) as `offsets` are.

    K holds float32 kernel values from samples to landmarks, and `gram` those
    among the landmarks. A `penalty` of None is estimated.
    """
    # In this unit the weights sum to the effective number of samples (Kish's), as the rule needs.
    unit = float(np.average(weights, weights=weights))
    problem = _Problem(K, gram, targets, weights / unit, offsets)
    point = np.zeros((len(targets), len(gram) + 1))
    current = _FIRST_PENALTY if penalty is None else penalty / unit
    for stage, n_iterations in enumerate(_STAGES):
        if stage and penalty is None:
            current = problem.likeliest_penalty(point, current)
        point = problem.descend(point, current, n_iterations)
    coef = problem.basis.astype(np.float64) @ point[:, :-1].T
    intercept = point[:, -1] - problem.means @ coef
    return SoftmaxFit(coef=coef, intercept=intercept, penalty=current * unit)


def _eigenbasis(K: Array, gram: Array, weights: Array) -> tuple[Array, Array]:
    """Return a basis in which `gram` is the identity and K'K nearly diagonal, and that diagonal."""
    whitening = np.linalg.inv(np.linalg.cholesky(gram + _JITTER * np.eye(len(gram))))
    whitening = whitening.T.astype(np.float32)
    # With many more samples than landmarks, some stand for all.
    some = np.flatnonzero(weights)
    some = some[:: max(len(some) // (_SAMPLES_PER_LANDMARK * len(gram)), 1)]
    features = K[some] @ whitening
    shares = weights[some] * (weights.sum() / weights[some].sum())
    features *= np.sqrt(shares, dtype=np.float32)[:, None]
    variances, rotation = np.linalg.eigh(features.T @ features)
    return whitening @ rotation, variances.clip(0).astype(np.float64)


class _Problem:
    """A point has a row for each class: its coordinates in the basis, and then its intercept.

    Samples lie in blocks, the last padded with weightless ones. Arrays with a value for each
    class and sample are of shape (n_blocks, n_classes, _BLOCK).
    """

    def __init__(
        self, K: Array, gram: Array, targets: Array, weights: Array, offsets: Array
    ) -> None:
        self._total = float(weights.sum())
        self.means = (weights / self._total).astype(np.float32) @ K
        centred = np.empty((len(K) + -len(K) % _BLOCK, len(gram)), np.float32)
        centred[len(K) :] = 0
        np.subtract(K, self.means, out=centred[: len(K)])
        self.basis, self._variances = _eigenbasis(centred[: len(K)], gram, weights)
        self._K = centred.reshape(-1, _BLOCK, len(gram))
        self._weights, self._targets = _in_blocks(weights[None]), _in_blocks(targets * weights)
        self._offsets = _in_blocks(np.broadcast_to(offsets, targets.shape))
        #: At the point that was evaluated last, which is near enough to where L-BFGS stopped.
        self._probabilities = np.broadcast_to(
            (targets @ weights / self._total)[:, None], self._targets.shape
        )

    def descend(self, point: Array, penalty: float, n_iterations: int) -> Array:
        """Run L-BFGS in units that make the Hessian roughly the identity."""
        units = (self._curvatures() * np.append(self._variances, self._total) + penalty) ** -0.5

        def cost_and_gradient(step: Array) -> tuple[float, Array]:
            cost, gradient = self._evaluate(point + units * step.reshape(units.shape), penalty)
            return cost, (gradient * units).ravel()

        options = {"maxiter": n_iterations, "ftol": _LEAST_GAIN}
        start = np.zeros(units.size)
        found = minimize(cost_and_gradient, start, method="L-BFGS-B", jac=True, options=options)
        return np.asarray(point + units * found.x.reshape(units.shape))

    def likeliest_penalty(self, point: Array, penalty: float) -> float:
        information = self._curvatures() * self._variances
        n_determined = (information / (information + penalty)).sum() / _OVERCOUNT
        estimate = n_determined / ((point[:, :-1] ** 2).sum() + 1e-12)
        return float(np.clip(estimate, _LEAST_PENALTY, _MOST_PENALTY))

    def _curvatures(self) -> Array:
        """Return each class's mean of p (1 - p), as a column."""
        spreads = self._weights * self._probabilities * (1 - self._probabilities)
        return np.asarray(spreads.sum(axis=(0, 2))[:, None] / self._total + 1e-5)

    def _evaluate(self, point: Array, penalty: float) -> tuple[float, Array]:
        coordinates, single = point[:, :-1], point.astype(np.float32)
        logits = np.ascontiguousarray((self._K @ (self.basis @ single[:, :-1].T)).swapaxes(1, 2))
        logits += self._offsets
        logits += single[:, -1:]
        logits -= logits.max(axis=1, keepdims=True)
        probabilities = np.exp(logits.clip(-40))  # Beyond that, products would be slow denormals.
        totals = probabilities.sum(axis=1, keepdims=True)
        self._probabilities = np.divide(probabilities, totals, out=probabilities)
        errors = probabilities * self._weights - self._targets
        gradient = (errors @ self._K).sum(axis=0) @ self.basis + penalty * coordinates
        losses = self._weights * np.log(totals) - (self._targets * logits).sum(1, keepdims=True)
        cost = losses.sum(dtype=np.float64) + penalty / 2 * (coordinates**2).sum()
        return float(cost), np.column_stack([gradient, errors.sum(axis=(0, 2))])


def _in_blocks(values: Array) -> Array:
    padded = np.pad(values.astype(np.float32), [(0, 0), (0, -values.shape[1] % _BLOCK)])
    return np.ascontiguousarray(padded.reshape(len(values), -1, _BLOCK).swapaxes(0, 1))
