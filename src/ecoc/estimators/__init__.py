"""The scikit-learn estimators: they check their input, then call down."""

from ecoc.estimators.classifier import ECOCClassifier

__all__ = ["ECOCClassifier"]
