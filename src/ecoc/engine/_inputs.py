"""A user's X, y and weights, checked and made into a task."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets

from ecoc._typing import Array, ClassWeight, Jobs, Matrix, Progress
from ecoc._validation import checked_weights
from ecoc.engine._code import check_code_size
from ecoc.engine._task import Task
from ecoc.learners import NUMERIC_ROWS, Learner, as_learner, is_finite_array, is_self_contained


def make_task(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    sample_weight: Any = None,
    class_weight: ClassWeight = None,
    seed: int = 0,
    n_jobs: Jobs = "auto",
    progress: Progress | None = None,
    fit_params: dict[str, Any] | None = None,
    groups: Any = None,
    feature_names: Array | None = None,
    least_classes: int = 2,
) -> Task:
    """Build a task from rows that `checked_rows` has passed. Rows of zero weight are dropped."""
    n_samples = X.shape[0]
    y = checked_labels(y, n_samples)
    pairwise = is_pairwise(estimator)
    if pairwise and X.shape != (n_samples, n_samples):
        raise ValueError(f"A precomputed kernel must be a square matrix; X has shape {X.shape}.")
    labels, classes = _labels_and_classes(y)
    sample_weights = checked_weights(sample_weight, n_samples)
    weights = with_class_weights(sample_weights, class_weight, labels, classes)
    task = Task(
        X=X,
        y=classes,
        labels=labels,
        weights=weights,
        sample_weights=sample_weights,
        learner=as_learner(estimator, seed=seed, fit_params=fit_params),
        pairwise=pairwise,
        seed=seed,
        n_jobs=n_jobs,
        progress=progress,
        groups=None if groups is None else np.asarray(groups),
        feature_names=feature_names,
    )
    if weights is not None and not weights.all():
        task = task.subset(np.flatnonzero(weights))
    if task.n_classes < least_classes:
        among = "" if task.kept is None else " among the rows of non-zero weight"
        raise ValueError(f"y has only one class{among}. A classifier needs at least two.")
    check_code_size(task.n_classes, 1)
    return task


def _labels_and_classes(y: Array) -> tuple[Array, Array]:
    """Return the sorted labels, and each sample's index among them. Counting beats sorting."""
    if y.dtype.kind != "i" or y.min(initial=0) < 0 or y.max(initial=0) >= len(y):
        return np.unique(y, return_inverse=True)
    is_present = np.bincount(y) > 0
    return is_present.nonzero()[0].astype(y.dtype), (is_present.cumsum() - 1).take(y)


def is_pairwise(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def checked_rows(X: Any, estimator: Any) -> Matrix:
    """Return finite numbers for a built-in learner. Others get what they may be able to use."""
    if estimator is None or isinstance(estimator, Learner):
        return X if is_finite_array(X) else check_array(X, input_name="X", **NUMERIC_ROWS)
    if is_finite_array(X) or (hasattr(X, "iloc") and X.ndim == 2 and _may_need_frame(estimator, X)):
        return X
    return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, input_name="X")


def _may_need_frame(estimator: Any, X: Any) -> bool:
    """Whether names or types of columns could matter. If not, an array is several times faster."""
    return not is_self_contained(estimator) or not all(dtype.kind in "biuf" for dtype in X.dtypes)


def checked_labels(y: Any, n_samples: int) -> Array:
    """Return one class label per row."""
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    if hasattr(y, "to_numpy"):
        y = y.to_numpy()  # scikit-learn would turn pandas' nullable integers into floats.
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"):
        y = column_or_1d(y, warn=True)
        if y.dtype == object and all(isinstance(label, Real | np.bool_) for label in y):
            y = np.array(y.tolist())
        if y.dtype != object:
            check_classification_targets(
                check_array(y, ensure_2d=False, dtype=None, input_name="y")
            )
        elif not all(isinstance(label, str) for label in y):
            raise ValueError(
                "Unknown label type: y holds missing labels, or objects other than text. Drop "
                "the rows that have no label, and make the labels all text or all integers."
            )
    if len(y) != n_samples:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_samples} rows and {len(y)} labels."
        )
    return np.asarray(y)


def with_class_weights(
    weights: Array | None, class_weight: ClassWeight, labels: Array, classes: Array
) -> Array | None:
    """Multiply each row's weight by that of its class."""
    if class_weight is None:
        return weights
    factors = class_factors(class_weight, labels, np.bincount(classes, weights, len(labels)))
    return np.asarray(factors[classes] if weights is None else factors[classes] * weights)


def class_factors(class_weight: ClassWeight, labels: Array, totals: Array) -> Array:
    """Return each class's weight, given the total weight of its samples."""
    if class_weight is None:
        return np.ones(len(labels))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return np.asarray(totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf))
    if isinstance(class_weight, Mapping):
        return _weights_by_label(class_weight, labels.tolist())
    raise ValueError(
        f'class_weight must be None, "balanced" or a dict keyed by label; got {class_weight!r}.'
    )


def _weights_by_label(class_weight: Mapping[Any, float], labels: list[Any]) -> Array:
    # As in scikit-learn, spare keys are fine if every class has one: a fold may lack a class.
    strays = set(class_weight) - set(labels)
    if strays and not set(labels) <= set(class_weight):
        raise ValueError(
            f"class_weight has the key {min(strays, key=repr)!r}, which is not a label in y. "
            f"Key it by labels, such as {labels[0]!r}."
        )
    factors = np.array([class_weight.get(label, 1.0) for label in labels], dtype=np.float64)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("class_weight must hold finite weights of zero or more.")
    return factors
