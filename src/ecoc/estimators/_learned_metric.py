"""A transformer after which plain distances suit the classes."""

from numbers import Integral
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ecoc._skl2onnx import OnnxConvertible
from ecoc._typing import Array, Matrix, Seed, as_dense
from ecoc._validation import checked_weights, seed_of
from ecoc.engine import checked_labels
from ecoc.estimators._composite import ROWS, record_inputs, training_rows
from ecoc.metric import METRIC_KERNELS, MetricKind, Scaling, learn_metric


class LearnedMetric(
    OnnxConvertible, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Scale, weigh and mix the features so that a kernel tells the classes apart.

    It minimises the leave-one-out error of kernel ridge regression on small batches, by gradient
    descent. The output is scaled for ``SVM(kernel=kernel, gamma=1)``; features of negligible
    weight are dropped. The labels shape it, so fit it inside each fold, as a pipeline does.

    Parameters
    ----------
    kind : {"diagonal", "full"}, default="diagonal"
        A weight for each feature, or also a matrix that mixes the 48 weightiest. Sparse samples
        stay sparse, so for them it is always diagonal and `scaling` is "none".
    kernel : {"rbf", "exponential", "laplacian"}, default="rbf"
        The kernel that will follow.
    scaling : {"robust", "quantile", "standard", "none"}, default="robust"
        What numbers become first. "robust" is linear for the bulk and logarithmic for outliers.
        "quantile" then learns a slope for each sixteenth of a feature's values, and is level
        beyond their range. "standard" gives z-scores.
    numeric_features : array-like of int or bool, default=None
        The features that `scaling` applies to. None is those of more than two values.
    features : array-like of int or bool, default=None
        Learn from only these, and drop the others. Taken from sparse samples, they become dense.
    n_steps : int, default=40
        Batches of 256 samples to learn from. A full metric takes half as many again.
    random_state : int, RandomState or None, default=None
        None is 0.

    Attributes
    ----------
    metric_ : Metric
        All that was learned, as plain data.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each feature's share of the distances between samples.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    def __init__(
        self,
        kind: MetricKind = "diagonal",
        *,
        kernel: str = "rbf",
        scaling: Scaling = "robust",
        numeric_features: ArrayLike | None = None,
        features: ArrayLike | None = None,
        n_steps: int = 40,
        random_state: Seed = None,
    ) -> None:
        self.kind = kind
        self.kernel = kernel
        self.scaling = scaling
        self.numeric_features = numeric_features
        self.features = features
        self.n_steps = n_steps
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the metric. No sample is predicted from another of its group, or from a copy."""
        choices = get_args(MetricKind), METRIC_KERNELS, get_args(Scaling)
        for name, allowed in zip(("kind", "kernel", "scaling"), choices, strict=True):
            if (value := getattr(self, name)) not in allowed:
                raise ValueError(f"{name} must be one of {', '.join(allowed)}; got {value!r}.")
        check_scalar(self.n_steps, "n_steps", Integral, min_val=0)
        X, inputs = training_rows(X)
        labels = checked_labels(y, X.shape[0])
        check_consistent_length(X, groups)
        n_features, kept = X.shape[1], None
        numeric = _mask(self.numeric_features, n_features, "numeric_features")
        if (is_kept := _mask(self.features, n_features, "features")) is not None:
            if not len(kept := np.flatnonzero(is_kept)):
                raise ValueError("features selects nothing. Name some, or leave it at None.")
            X = as_dense(X[:, kept])
            numeric = None if numeric is None else numeric[kept]
        metric = learn_metric(
            X,
            np.unique(labels, return_inverse=True)[1],
            checked_weights(sample_weight, len(labels)),
            None if groups is None else np.asarray(groups),
            kind=self.kind,
            kernel=self.kernel,
            scaling=self.scaling,
            numeric=numeric,
            n_steps=self.n_steps,
            seed=seed_of(self.random_state),
        )
        self.metric_ = metric if kept is None else metric.among(kept, n_features)
        record_inputs(self, inputs)
        return self

    def transform(self, X: Any) -> Matrix:
        """Return the samples in the learned space."""
        check_is_fitted(self, "metric_")
        return self.metric_.transform(validate_data(self, X, reset=False, **ROWS))

    @property
    def feature_importances_(self) -> Array:
        return self.metric_.importances

    @property
    def _n_features_out(self) -> int:
        return len(self.metric_.features)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _mask(given: ArrayLike | None, n_features: int, name: str) -> Array | None:
    if given is None:
        return None
    mask = np.zeros(n_features, bool)
    try:
        mask[np.asarray(given) if np.size(given) else []] = True
    except IndexError as error:
        raise ValueError(
            f"{name} must hold positions among the {n_features} features, or a truth value for "
            f"each; got {given!r}."
        ) from error
    return mask
