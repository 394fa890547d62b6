"""Classes of so few rows that validation cannot see them, and would tune them away."""

from dataclasses import replace
from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.engine import Calibration
from ecoc.estimators import ECOCClassifier, LocalClassifier, MetricEnsemble
from ecoc.learners import Learner
from ecoc.tabular._selection._encoded import Encoded

_TINY = 3
#: An SVM answers such a class only if C times its rows' weight is about this much.
_HARD_MARGIN = 10.0


def hard_margin_weights(data: Encoded, learner: Any) -> Array | None:
    """Return the sample weights, raised for the rows of tiny classes."""
    is_tiny, C = np.bincount(data.classes)[data.classes] <= _TINY, getattr(learner, "C", None)
    if not (isinstance(learner, Learner) and C and is_tiny.any()):
        return data.sample_weights
    weights = np.ones(len(is_tiny)) if data.sample_weights is None else data.sample_weights
    return np.where(is_tiny, np.maximum(weights, _HARD_MARGIN / C), weights)


def trusting_margins(calibration: Calibration, code_book: Array, counts: Array) -> Calibration:
    """Make the sigmoids symmetric in the columns that have only tiny classes on one side.

    Fitted to the other side alone, they would say "no" whatever the score. The slope gives that
    side's margin Platt's target. `counts` holds the rows of each codeword's class.
    """
    assert calibration.slopes is not None
    assert calibration.offsets is not None
    sides = [code_book == 1, code_book == -1]
    is_blind = np.min([(side * counts[:, None]).max(axis=0) for side in sides], axis=0) <= _TINY
    slopes = np.log(counts @ (code_book != 0) + 1)
    return replace(
        calibration,
        slopes=np.where(is_blind, slopes, calibration.slopes),
        offsets=np.where(is_blind, 0.0, calibration.offsets),
    )


def trust_margins_within(classifier: Any, data: Encoded) -> None:
    """Apply `trusting_margins` to every code in a classifier that was fitted on these rows.

    A class counts as tiny in the whole table, not in a region, where its few rows may be noise.
    """
    all_counts = np.bincount(data.classes, minlength=len(data.labels))

    def visit(part: Any) -> None:
        if all_counts[np.searchsorted(data.labels, part.classes_)].min() > _TINY:
            return
        if isinstance(part, LocalClassifier):
            for region in part.regions_.classifiers:
                visit(region)
        elif isinstance(part, MetricEnsemble):
            for member in part.members_:
                visit(member.classifier)
        elif isinstance(part, ECOCClassifier):
            code = part.fitted_code_
            assert code.calibration is not None
            counts = all_counts[np.searchsorted(data.labels, part.row_classes_)]
            calibration = trusting_margins(code.calibration, code.code_book, counts)
            part.fitted_code_ = code.with_calibration(calibration)

    visit(classifier)
