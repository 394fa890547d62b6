"""The scikit-learn estimators: they check their input, then call down."""

from ecoc.estimators.classifier import ECOCClassifier
from ecoc.estimators.tuning import ECOCClassifierCV

__all__ = ["ECOCClassifier", "ECOCClassifierCV"]
