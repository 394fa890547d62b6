"""Weighing a large table's SVMs against its logistic model, on rows that both held out."""

from dataclasses import replace

import numpy as np

from ecoc._typing import Array
from ecoc.estimators import Average, Member
from ecoc.tabular._selection._blending import log_losses
from ecoc.tabular._selection._choice import ChosenModel
from ecoc.tabular._selection._encoded import Encoded

#: The logistic model's possible shares, and factors on their losses. Two models are slower than
#: one, and at an equal log loss SVMs tend to be the more accurate.
_SHARES, _HANDICAPS = np.array([0, 0.5, 1]), np.array([1, 1.003, 1.005])


def weighed(
    choice: ChosenModel, members: list[Member], test: Encoded
) -> tuple[ChosenModel, list[Member], Array]:
    """Settle the share of a logistic model that comes last, and return the test rows' answers.

    Each half of those rows is answered with the share that the other half speaks for.
    """
    if len(members) == 1 or not choice.settings[-1].is_logistic:
        return choice, members, _answers(members, test)
    svms, logistic = _answers(members[:-1], test), _answers(members[-1:], test)
    truth = np.arange(len(svms)), test.classes
    losses = log_losses(svms[truth] + np.outer(_SHARES, logistic[truth] - svms[truth]))
    losses *= np.outer(_HANDICAPS, test.weights)
    halves = np.unique(test.groups, return_inverse=True)[1] % 2
    by_other = _SHARES[[losses[:, halves != half].sum(axis=1).argmin() for half in (0, 1)]]
    probabilities = svms + by_other[halves, None] * (logistic - svms)

    share, of_svms = _SHARES[losses.sum(axis=1).argmin()], choice.weights[:-1]
    weights = np.append(of_svms / of_svms.sum() * (1 - share), share)
    kept = np.flatnonzero(weights)
    choice = replace(choice, settings=[choice.settings[j] for j in kept], weights=weights[kept])
    return choice, [replace(members[j], weight=float(weights[j])) for j in kept], probabilities


def _answers(members: list[Member], data: Encoded) -> Array:
    return data.for_all_labels(
        Average(members).predict_proba(data.X), members[0].classifier.classes_
    )
