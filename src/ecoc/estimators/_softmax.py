"""A fitted `KernelLogistic` as plain data."""

from dataclasses import dataclass

from ecoc._typing import Array, Matrix
from ecoc.engine import probabilities_of
from ecoc.solver import Expansion


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelSoftmax:
    #: It has an output for each class.
    logits: Expansion

    @property
    def n_classes(self) -> int:
        return len(self.logits.intercept)

    def predict_proba(self, X: Matrix) -> Array:
        return probabilities_of(-self.logits.evaluate(X))
