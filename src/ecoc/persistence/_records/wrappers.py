"""What predicts in place of the estimators that wrap others, without scikit-learn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ecoc._typing import Array, Matrix
from ecoc.persistence._records.common import working_steps
from ecoc.persistence._schema import predictor


@dataclass(frozen=True)
class _Chain:
    transformers: list[Any]
    model: Any

    def predict_proba(self, X: Matrix) -> Any:
        for transformer in self.transformers:
            X = transformer.transform(X)
        return self.model.predict_proba(X)


@predictor("pipeline")
def _pipeline_predictor(part: Callable[[str], Any]) -> _Chain:
    *transformers, model = working_steps(part("steps"))
    return _Chain(transformers, model)


@predictor("frozen")
def _frozen_predictor(part: Callable[[str], Any]) -> Any:
    return part("estimator")


@dataclass(frozen=True)
class _Rejector:
    """All that a table model asks of its `DecisionRule`."""

    rejection: Any
    reject: float
    unknown_label_: object

    def rejected(self, X: Matrix, *, probabilities: Array) -> Any:
        return self.rejection.rejected(X, probabilities)


@predictor("decision-rule")
def _rule_predictor(part: Callable[[str], Any]) -> _Rejector:
    return _Rejector(part("rejection"), part("reject"), part("fitted_unknown_label"))
