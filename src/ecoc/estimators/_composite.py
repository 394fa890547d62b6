"""What ensembles, regions and the classifiers inside them share."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from ecoc._skl2onnx import OnnxConvertible
from ecoc._typing import Array, Matrix
from ecoc._validation import checked_weights
from ecoc.engine import Calibration, checked_labels, checked_rows
from ecoc.estimators._classifier import ECOCClassifier

ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


class ProbabilityClassifier(OnnxConvertible, ClassifierMixin, BaseEstimator):
    """Subclasses have `predict_proba`, and set no fitted attribute until nothing can fail."""

    classes_: Array
    n_features_in_: int

    def predict(self, X: Any) -> Array:
        """Return each sample's most probable label."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _rows(self, X: Any) -> Matrix:
        if "classes_" not in vars(self):
            check_is_fitted(self, "classes_")
        if type(X) is not np.ndarray or "feature_names_in_" in vars(self):
            return validate_data(self, X, reset=False, **ROWS)
        X = checked_rows(X, None)  # For a plain array this takes a twentieth of the time.
        if X.shape[1] != self.n_features_in_:
            validate_data(self, X, reset=False, **ROWS)
        return X


class Labelled:
    """Checked samples with their labels, weights and groups, less those of no weight."""

    def __init__(self, X: Matrix, y: Any, sample_weight: Any, groups: Any) -> None:
        check_consistent_length(X, groups)
        self.X, self.y = X, checked_labels(y, X.shape[0])
        self.weights = checked_weights(sample_weight, len(self.y))
        self.groups = None if groups is None else np.asarray(groups)
        if self.weights is not None and not self.weights.all():
            self.X, self.y, self.weights, self.groups = self.take(np.flatnonzero(self.weights))

    def take(self, samples: Array) -> tuple[Matrix, Array, Array | None, Array | None]:
        weights, groups = (
            None if one is None else one[samples] for one in (self.weights, self.groups)
        )
        return self.X[samples], self.y[samples], weights, groups

    def classes(self) -> tuple[Array, Array]:
        """Return the sorted labels for a first fit, and each sample's index among them."""
        labels, classes = np.unique(self.y, return_inverse=True)
        if len(labels) < 2:
            raise ValueError("y has only one class. A classifier needs at least two.")
        return labels, classes

    def weights_of(self, samples: Array) -> Array:
        return np.ones(len(samples)) if self.weights is None else self.weights[samples]


def training_rows(X: Any) -> tuple[Matrix, dict[str, Any]]:
    """Return the checked samples, and the attributes that describe them, for `record_inputs`."""
    recorder = BaseEstimator()
    return validate_data(recorder, X, **ROWS), vars(recorder)


def record_inputs(estimator: BaseEstimator, inputs: dict[str, Any]) -> None:
    vars(estimator).pop("feature_names_in_", None)
    vars(estimator).update(inputs)


def fitted_clone(
    estimator: Any, X: Matrix, y: Array, weights: Array | None, groups: Array | None
) -> Any:
    """Fit a clone. Weights and groups go to whichever steps of a pipeline take them."""
    model, params = clone(estimator), {}
    steps = model.steps if isinstance(model, Pipeline) else [("", model)]
    if weights is not None and not has_fit_parameter(steps[-1][1], "sample_weight"):
        raise ValueError(f"{type(steps[-1][1]).__name__} takes no sample_weight. Leave it out.")
    for name, step in steps:
        for key, values in ("sample_weight", weights), ("groups", groups):
            if values is not None and hasattr(step, "fit") and has_fit_parameter(step, key):
                params[f"{name}__{key}" if name else key] = values
    if not isinstance(model, ECOCClassifier):
        return model.fit(X, y, **params)
    model.fit_task(replace(model.make_task(X, y, weights), groups=groups))
    # An empty calibration gives the softmax of minus the class losses.
    return model if hasattr(model, "predict_proba") else model.with_calibration(Calibration())
