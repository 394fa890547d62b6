"""The scikit-learn estimators: they check their input, then call down."""

from ecoc.estimators.classifier import ECOCClassifier
from ecoc.estimators.decision_rule import DecisionRule
from ecoc.estimators.tuning import ECOCClassifierCV

__all__ = ["DecisionRule", "ECOCClassifier", "ECOCClassifierCV"]
