"""Weights for averaging several models' probabilities."""

import numpy as np

from ecoc._typing import Array

#: No answer counts as worse than this, so that one mislabelled row cannot decide a choice.
_LEAST_PROBABILITY = 1e-3
#: Each model starts with the credit for so many rows. On a small table, where validation
#: cannot tell them apart, the weights then stay near equal instead of going by luck.
_PRIOR_ROWS = 3.0
#: A model of less weight is not worth its time and space.
_LEAST_WEIGHT = 0.15
_EM_STEPS = 200


def log_losses(chances: Array) -> Array:
    """Return the smooth criterion of every choice, from the true classes' probabilities."""
    return np.asarray(-np.log(chances + _LEAST_PROBABILITY))


def mixture_weights(chances: Array, weights: Array) -> Array:
    """Return the models' weights of least log loss, by expectation-maximisation.

    `chances` is of shape (n_models, n_rows), and holds the true classes' probabilities.
    """
    chances, weights = chances + _LEAST_PROBABILITY, weights / weights.mean()
    shares = np.full(len(chances), 1 / len(chances))
    while True:
        for _ in range(_EM_STEPS):
            shares = shares * (chances @ (weights / (shares @ chances))) + _PRIOR_ROWS * (
                shares > 0
            )
            shares /= shares.sum()
        least = np.where(shares > 0, shares, np.inf).argmin()
        if shares[least] >= _LEAST_WEIGHT:
            return np.asarray(shares)
        shares[least] = 0
