"""An average of classifiers, each under its own metric, as plain data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ecoc._typing import Array, Matrix
from ecoc.metric import Metric


@dataclass(frozen=True, eq=False, kw_only=True)
class Member:
    #: None leaves the features as they are.
    metric: Metric | None
    #: It has `predict_proba`, over the same classes as the other members.
    classifier: Any
    weight: float

    def features(self, X: Matrix) -> Matrix:
        return X if self.metric is None else self.metric.transform(X)


@dataclass(frozen=True, eq=False)
class Average:
    members: list[Member]

    def predict_proba(self, X: Matrix) -> Array:
        total = sum(
            one.weight * one.classifier.predict_proba(one.features(X)) for one in self.members
        )
        return np.asarray(total / sum(one.weight for one in self.members))
