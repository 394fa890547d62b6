"""What a report shows of a chosen classifier, however many codes it is made of."""

from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.codes import HECOC
from ecoc.engine import class_sample
from ecoc.estimators import ECOCClassifier, LocalClassifier, Member, MetricEnsemble
from ecoc.tabular._selection._candidates import class_tree
from ecoc.tabular._selection._encoded import Encoded

_ROWS_PER_BALL = 32


def members_of(classifier: Any) -> list[Member]:
    """Return them, the weightiest first. A plain classifier is its own only member."""
    members = getattr(
        classifier, "members_", [Member(metric=None, classifier=classifier, weight=1)]
    )
    return sorted(members, key=lambda member: -member.weight)


def typical_code(classifier: Any) -> ECOCClassifier | None:
    """Return the weightiest member's or, of its regions, that with the most classes."""
    if isinstance(classifier, LocalClassifier):
        return typical_code(max(classifier.regions_.classifiers, key=lambda one: len(one.classes_)))
    if isinstance(classifier, MetricEnsemble):
        return typical_code(members_of(classifier)[0].classifier)
    return classifier if isinstance(classifier, ECOCClassifier) else None


def tree_of(classifier: Any, data: Encoded, seed: int) -> HECOC:
    """Return a tree of all the classes: the classifier's own, if it has one."""
    first = members_of(classifier)[0]
    if isinstance(tree := getattr(first.classifier, "code_", None), HECOC):
        return tree
    few = data.take(class_sample(data.classes, _ROWS_PER_BALL, np.random.default_rng(seed)))
    return class_tree(0, seed).fit(first.features(few.X), few.classes)


def importances_of(classifier: Any) -> Array | None:
    """Return the metrics' weights for the features, unless the main member has no metric."""
    members = members_of(classifier)
    if members[0].metric is None:
        return None
    return np.asarray(sum(one.weight * one.metric.importances for one in members if one.metric))
