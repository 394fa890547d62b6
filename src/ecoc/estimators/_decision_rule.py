"""Answers of least expected cost, and an answer for rows of no known class."""

from copy import deepcopy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, _safe_indexing, check_array, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from ecoc._skl2onnx import OnnxConvertible
from ecoc._typing import Array, Matrix
from ecoc.engine import CV, Folds, Rejection, checked_labels, fit_rejection, is_pairwise, make_folds
from ecoc.estimators._base import offered_if
from ecoc.estimators._classifier import ECOCClassifier
from ecoc.estimators._paths import designed
from ecoc.learners import take_features, take_params, take_rows


class DecisionRule(OnnxConvertible, ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Turn a classifier's probabilities into answers, given costs or a share of rows to reject.

    Parameters
    ----------
    estimator : classifier with predict_proba
        `fit` fits a clone of it. To keep a fitted one, wrap it in
        `sklearn.frozen.FrozenEstimator` and fit on rows that it has not seen. With `cost` alone,
        a rule around a fitted classifier needs no `fit`.
    cost : array-like or DataFrame of shape (n_classes, n_classes), default=None
        ``cost[i, j]`` is the price of answering ``classes_[j]`` when ``classes_[i]`` is true.
        A DataFrame is matched by label. None answers with the most probable class.
    reject : float between 0 and 1, default=None
        Answer `unknown_label` for the least familiar rows, so that about this share of the rows
        of known classes is rejected.
    unknown_label : label, default=None
        None means "unknown" for text labels, and -1 for numbers (less, if -1 is a class).
    cv : int, splitter or iterable of splits, default=5
        The folds whose held-out rows set the threshold for `reject`.

    Attributes
    ----------
    estimator_ : classifier
    classes_ : ndarray of shape (n_classes,)
    unknown_label_ : label
        Only with `reject`.
    threshold_ : float
        Only with `reject`: rows of a lower `familiarity` are rejected.
    """

    rejection_: Rejection
    unknown_label_: Any
    estimator_: Any

    def __init__(
        self,
        estimator: Any,
        *,
        cost: ArrayLike | None = None,
        reject: float | None = None,
        unknown_label: Any = None,
        cv: CV = 5,
    ) -> None:
        self.estimator = estimator
        self.cost = cost
        self.reject = reject
        self.unknown_label = unknown_label
        self.cv = cv

    @classmethod
    def from_parts(
        cls, classifier: Any, rejection: Rejection, reject: float, unknown_label: Any = None
    ) -> Self:
        """Return a fitted rule, given a fitted classifier and what `fit_rejection` gave for it."""
        rule = cls(clone(classifier), reject=reject, unknown_label=unknown_label)
        rule.unknown_label_ = _unknown_label(unknown_label, classifier.classes_)
        rule.estimator_, rule.rejection_ = classifier, rejection
        return rule

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Fit the classifier and, with `reject`, the threshold. `params` go to its ``fit``."""
        if self.reject is not None and not (isinstance(self.reject, Real) and 0 < self.reject < 1):
            raise ValueError(f"reject must lie between 0 and 1, such as 0.05; got {self.reject!r}.")
        estimator = _with_probabilities(clone(self.estimator))
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if self.reject is None:
            estimator.fit(X, y, **params)
            _checked_cost(self.cost, estimator.classes_)
            for stale in "rejection_", "unknown_label_":
                self.__dict__.pop(stale, None)
        else:
            own = isinstance(estimator, ECOCClassifier)
            fit = _fit_on_shared_cache if own else _fit_fold_by_fold
            X, classes, folds, tops = fit(estimator, X, y, self.cv, params)
            _checked_cost(self.cost, estimator.classes_)
            label = _unknown_label(self.unknown_label, estimator.classes_)
            features = _features(estimator, X)
            self.rejection_ = fit_rejection(features, classes, folds, tops, self.reject)
            self.unknown_label_ = label
        self.estimator_ = estimator
        return self

    @offered_if(lambda rule: getattr(rule, "estimator_", rule.estimator).partial_fit)
    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Update the classifier, and make the batch's classes familiar. The threshold stays."""
        if "estimator_" not in vars(self) and self.reject is not None:
            return self.fit(X, y, sample_weight)
        estimator = deepcopy(getattr(self, "estimator_", self.estimator))
        estimator.partial_fit(X, y, classes=classes, sample_weight=sample_weight)
        _checked_cost(self.cost, estimator.classes_)
        if self.reject is not None:
            label = _unknown_label(self.unknown_label, estimator.classes_)
            if (features := _features(estimator, X)) is not None:
                y = checked_labels(y, features.shape[0])
                used = np.broadcast_to(1 if sample_weight is None else sample_weight, len(y)) > 0
                batch_classes = np.unique(y[used], return_inverse=True)[1]
                self.rejection_ = self.rejection_.updated(features[used], batch_classes)
            self.unknown_label_ = label
        self.estimator_ = estimator
        return self

    @offered_if(lambda rule: getattr(rule, "estimator_", rule.estimator).add_features)
    def add_features(self, like: ArrayLike) -> Self:
        """Append features that were zero so far, as `ECOCClassifier.add_features` does."""
        self.estimator_ = deepcopy(self._classifier).add_features(like)
        if self.reject is not None:
            self.rejection_ = self.rejection_.with_features(np.asarray(like, dtype=np.intp))
        return self

    def predict(self, X: Any, *, probabilities: Array | None = None) -> Array:
        """Return each row's label of least expected cost, or `unknown_label_`.

        Passing the `predict_proba` of X, if it is at hand, saves computing it again.
        """
        probabilities = self.predict_proba(X) if probabilities is None else probabilities
        labels, cost = self.classes_, self.cost_matrix()
        answers = (-probabilities if cost is None else probabilities @ cost).argmin(axis=1)
        if self.reject is not None:
            answers[self._familiarity(X, probabilities) < self.threshold_] = len(labels)
            labels = _appended(labels, self.unknown_label_)
        return np.asarray(labels[answers])

    def predict_proba(self, X: Any) -> Array:
        """Return the classifier's probabilities, which neither costs nor rejection change."""
        return np.asarray(_with_probabilities(self._classifier).predict_proba(X))

    def cost_matrix(self) -> Array | None:
        """Return the checked `cost` in the order of `classes_`."""
        return _checked_cost(self.cost, self.classes_)

    def familiarity(self, X: Any) -> Array:
        """Return a value between 0 and 1 per row: low for one unlike the known classes."""
        return self._familiarity(X, self.predict_proba(X))

    def rejected(self, X: Any, *, probabilities: Array | None = None) -> Array:
        """Return a mask of the rows that `predict` answers with `unknown_label_`."""
        probabilities = self.predict_proba(X) if probabilities is None else probabilities
        return self._familiarity(X, probabilities) < self.threshold_

    def _familiarity(self, X: Any, probabilities: Array) -> Array:
        check_is_fitted(self, "rejection_", msg="Set reject and call fit, to find a threshold.")
        features = None if self.rejection_.balls is None else _features(self.estimator_, X)
        return self.rejection_.familiarity(features, probabilities)

    @property
    def threshold_(self) -> float:
        return self.rejection_.threshold

    @property
    def _classifier(self) -> Any:
        classifier = getattr(self, "estimator_", self.estimator)
        if not hasattr(classifier, "classes_"):
            raise NotFittedError("This DecisionRule is not fitted yet. Call fit first.")
        return classifier

    @property
    def classes_(self) -> Array:
        return np.asarray(self._classifier.classes_)

    @property
    def n_features_in_(self) -> int:
        return int(self._classifier.n_features_in_)

    @property
    def feature_names_in_(self) -> Array:
        return np.asarray(self._classifier.feature_names_in_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def _with_probabilities(estimator: Any) -> Any:
    if not hasattr(estimator, "predict_proba"):
        raise ValueError(
            "DecisionRule needs a classifier with predict_proba. For ECOCClassifier, set "
            "calibration_cv=5 or use a learner that gives probabilities."
        )
    return estimator


#: The rows of non-zero weight, their classes, folds over them, and each fold's top probabilities.
_HeldOutTops = tuple[Matrix, Array, Folds, list[Array]]


def _fit_on_shared_cache(
    classifier: ECOCClassifier, X: Any, y: Any, cv: Any, params: dict[str, Any]
) -> _HeldOutTops:
    """Refit only the columns in each fold, keeping the code and the calibration."""
    task = classifier.make_task(X, y, **params)
    design, code = designed(task, classifier.code)
    fitted = classifier.fit_task(task, design, code).fitted_code_

    def top(scores: Array) -> Array:
        return np.asarray(fitted.probabilities(scores).max(axis=1))

    folds = task.folds(cv)
    without = (replace(fitted, columns=task.fit(code, train)) for train, _ in folds)
    tops = [
        one.map_scores(top, take_rows(task.X, test), task.n_jobs)
        for one, (_, test) in zip(without, folds, strict=True)
    ]
    return task.X, task.y, folds, tops


def _fit_fold_by_fold(
    classifier: Any, X: Any, y: Any, cv: Any, params: dict[str, Any]
) -> _HeldOutTops:
    """A frozen classifier ignores every fit here, so all the rows count as held out."""
    classifier.fit(X, y, **params)
    (X,) = indexable(X)
    y = checked_labels(y, np.shape(X)[0])
    classes = np.unique(y, return_inverse=True)[1]
    used = np.broadcast_to(params.get("sample_weight", 1), len(y)) > 0
    kept = np.flatnonzero(used)
    folds = make_folds(cv, _safe_indexing(X, kept), classes[kept], seed=0, kept=used)

    def tops(train: Array, test: Array) -> Array:
        seen, unseen = _safe_indexing(X, train), _safe_indexing(X, test)
        if is_pairwise(classifier) and not isinstance(classifier, FrozenEstimator):
            seen, unseen = take_features(seen, train), take_features(unseen, train)
        fitted = clone(classifier).fit(seen, y[train], **take_params(params, train, len(y)))
        return np.asarray(fitted.predict_proba(unseen).max(axis=1))

    held_out = [tops(kept[train], kept[test]) for train, test in folds]
    return _safe_indexing(X, kept), classes[kept], folds, held_out


def _features(classifier: Any, X: Any) -> Matrix | None:
    """Return the numbers that the classifier works on, or None for text or a kernel."""
    inner = classifier.estimator if isinstance(classifier, FrozenEstimator) else classifier
    if hasattr(inner, "steps"):  # A pipeline.
        return _features(inner[-1], inner[:-1].transform(X) if len(inner) > 1 else X)
    if is_pairwise(inner):
        return None
    if hasattr(inner, "layout_"):  # A table model, which takes its columns in any order.
        X = _by_name(X, getattr(inner, "feature_names_in_", []))
    try:
        return check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan")
    except (TypeError, ValueError):
        return None


def _by_name(X: Any, names: Any) -> Any:
    """Return these columns of a frame, a dict or a list of dicts; any other X as it is."""
    try:
        if isinstance(X, list):
            return np.array([[row[name] for name in names] for row in X], object)
        return np.column_stack([np.ravel(X[name]) for name in names])
    except (LookupError, TypeError, ValueError):
        return X


def _checked_cost(cost: Any, labels: Array) -> Array | None:
    if cost is None:
        return None
    if hasattr(cost, "loc"):
        if absent := [one for one in labels.tolist() if one not in cost.index or one not in cost]:
            raise ValueError(f"cost needs a row and a column for the class {absent[0]!r}.")
        cost = cost.reindex(index=labels, columns=labels)
    matrix: Array = check_array(cost, dtype=np.float64, ensure_2d=False, input_name="cost")
    if matrix.shape != (len(labels),) * 2:
        raise ValueError(
            f"cost has shape {matrix.shape}, but there are {len(labels)} classes. Give it a row "
            "for each true class and a column for each answer, in the order of classes_."
        )
    return matrix


def _unknown_label(given: Any, labels: Array) -> Any:
    known, label = labels.tolist(), given
    if label is None:
        label = "unknown" if isinstance(known[0], str) else min(known) - 1 if -1 in known else -1
    if label in known:
        raise ValueError(f"{label!r} is one of the classes. Pass another unknown_label.")
    return label


def _appended(labels: Array, label: Any) -> Array:
    """Append without turning numbers into text, or truth values into numbers."""
    kinds = {labels.dtype.kind, np.asarray(label).dtype.kind}
    return np.append(
        labels if kinds <= set("if") or kinds == {"U"} else labels.astype(object), label
    )
