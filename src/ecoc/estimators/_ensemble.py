"""The average of several classifiers' probabilities, each under a metric of its own."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags

from ecoc._typing import Array
from ecoc._validation import checked_weights
from ecoc.engine import checked_labels
from ecoc.estimators._composite import (
    ProbabilityClassifier,
    fitted_clone,
    record_inputs,
    training_rows,
)
from ecoc.estimators._learned_metric import LearnedMetric
from ecoc.estimators._members import Average, Member


class MetricEnsemble(MetaEstimatorMixin, ProbabilityClassifier):
    """Learn a metric for each classifier, fit it under that, and average their probabilities.

    Parameters
    ----------
    estimators : list of (LearnedMetric or None, classifier)
        Each classifier must give probabilities.
    weights : list of float, default=None
        None weighs them equally.

    Attributes
    ----------
    members_ : list of Member
        Each has a fitted ``metric`` (or None), a ``classifier`` and a ``weight``.
    classes_ : ndarray of shape (n_classes,)
    """

    def __init__(
        self,
        estimators: Sequence[tuple[LearnedMetric | None, Any]],
        *,
        weights: Sequence[float] | None = None,
    ) -> None:
        self.estimators = estimators
        self.weights = weights

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit every metric and classifier on the same samples."""
        X, inputs = training_rows(X)
        labels = checked_labels(y, X.shape[0])
        extras = (
            checked_weights(sample_weight, len(labels)),
            None if groups is None else np.asarray(groups),
        )
        members = []
        for (learner, classifier), share in zip(self.estimators, self._shares(), strict=True):
            metric = learner and fitted_clone(learner, X, labels, *extras).metric_
            member = Member(metric=metric, classifier=classifier, weight=float(share))
            fitted = fitted_clone(classifier, member.features(X), labels, *extras)
            members.append(replace(member, classifier=fitted))
        record_inputs(self, inputs)
        return self.with_members(members)

    def with_members(self, members: list[Member]) -> Self:
        """Become fitted with members that were fitted elsewhere, on the same classes."""
        first = members[0]
        self.members_, self.classes_ = members, first.classifier.classes_
        self.n_features_in_ = (
            first.classifier.n_features_in_ if first.metric is None else first.metric.n_features
        )
        return self

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Pass more samples to each classifier's ``partial_fit``. The metrics stay as they are."""
        if not hasattr(self, "members_"):
            return self.fit(X, y, sample_weight)
        X, members = self._rows(X), self._copied_members()
        for member in members:
            member.classifier.partial_fit(
                member.features(X), y, classes=classes, sample_weight=sample_weight
            )
        return self.with_members(members)

    def add_features(self, like: Array) -> Self:
        """Append 0/1 features that were 0 so far, each weighted as the existing one in `like`."""
        members = self._copied_members()
        for place, member in enumerate(members):
            if member.metric is None:
                member.classifier.add_features(like)
            else:
                members[place] = replace(member, metric=member.metric.with_features(like))
                member.classifier.add_features(member.metric.outputs_like(like))
        record_inputs(self, {})  # The new features have no names.
        return self.with_members(members)

    def predict_proba(self, X: Any) -> Array:
        """Return the weighted mean of the members' probabilities."""
        X = self._rows(X)
        return Average(self.members_).predict_proba(X)

    def _shares(self) -> Array:
        n = len(self.estimators)
        weights = np.ones(n) if self.weights is None else np.asarray(self.weights, float)
        if weights.shape != (n,) or (weights < 0).any() or not 0 < weights.sum() < np.inf:
            raise ValueError(
                "Give at least one estimator, and weights that are None or one non-negative "
                f"number for each, not all zero; got {n} and weights={self.weights!r}."
            )
        return np.asarray(weights / weights.sum())

    def _copied_members(self) -> list[Member]:
        return [replace(one, classifier=copy.copy(one.classifier)) for one in self.members_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
