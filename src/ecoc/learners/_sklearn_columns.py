"""The fitted clones of a scikit-learn classifier, as the columns of a code."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn import config_context, get_config
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import check_array

from ecoc._threads import map_on_threads, thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.learners._base import MARGIN_SCALE, ColumnModel
from ecoc.learners._linear import LinearColumns
from ecoc.learners._rows import is_finite_array, take_features

# Probabilities are clipped to this distance from 0 and 1, so that one column has no veto.
_MIN_PROBABILITY = 1e-6
# On fewer samples a classifier spends its time in Python, where threads only get in the way.
_SAMPLES_WORTH_THREADS = 1000


@dataclass(frozen=True, eq=False, kw_only=True)
class SklearnColumns(ColumnModel):
    estimators: list[Any]
    #: For a precomputed kernel, the training samples that each column saw.
    seen: list[Array] | None = None

    @classmethod
    def of(cls, estimators: list[Any], seen: list[Array] | None, scale: float) -> Self:
        counts = (getattr(one, "n_iter_", None) for one in estimators)
        n_iter = np.array([0 if count is None else np.max(count) for count in counts])
        cap = getattr(estimators[0], "max_iter", None) or -1
        # Only solvers have a tolerance to reach; boosting always runs to its ``max_iter``.
        has_cap = cap > 0 and not hasattr(estimators[0], "staged_predict")
        converged = n_iter < (cap if has_cap else np.inf)
        return cls(
            estimators=estimators, seen=seen, scale=scale, n_iter=n_iter, converged=converged
        )

    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        finite = is_finite_array(X)  # Anything else is left for the classifiers to check.
        if finite and self._linear is not None:
            return self._linear.scores(X, n_jobs)
        by_leaf = self._leaf_scores if finite else None
        if by_leaf is not None:
            X = check_array(X, dtype=np.float32, input_name="X")  # Once, and not in every tree.
        scores = np.empty((self.n_columns, X.shape[0]))
        config = get_config()  # Each thread has its own.

        def score(column: int) -> None:
            estimator = self.estimators[column]
            if by_leaf is not None:
                scores[column] = by_leaf[column][estimator.apply(X, check_input=False)]
                return
            inputs = X if self.seen is None else take_features(X, self.seen[column])
            with config_context(**config):
                scores[column] = _score(estimator, inputs)

        n_threads = thread_count(n_jobs) if X.shape[0] >= _SAMPLES_WORTH_THREADS else 1
        map_on_threads(score, range(self.n_columns), n_threads)
        if np.isnan(scores).any():
            raise ValueError(
                f"{type(self.estimators[0]).__name__} gave NaN as a score, which cannot be "
                "decoded. Check it on these rows for constant features or values that overflow."
            )
        return np.ascontiguousarray(scores.T)

    def take(self, columns: Array) -> Self:
        indices = np.arange(self.n_columns)[columns]
        seen = None if self.seen is None else [self.seen[index] for index in indices]
        return self.of([self.estimators[index] for index in indices], seen, self.scale)

    @cached_property
    def _leaf_scores(self) -> list[Array] | None:
        """A decision tree gives all the samples in a leaf one score."""
        if not is_decision_tree(self.estimators[0]):
            return None
        return [_log_odds(one.tree_.value[:, 0]) for one in self.estimators]

    @cached_property
    def _linear(self) -> LinearColumns | None:
        """scikit-learn's linear classifiers share one decision function: a matrix product."""
        method = getattr(type(self.estimators[0]), "decision_function", None)
        if method is not LogisticRegression.decision_function:
            return None
        return LinearColumns(
            coef=np.column_stack([np.ravel(one.coef_) for one in self.estimators]).astype(float),
            intercept=np.hstack([one.intercept_ for one in self.estimators]).astype(float),
            scale=self.scale,
            n_iter=self.n_iter,
            converged=self.converged,
        )


def is_decision_tree(estimator: Any) -> bool:
    """A subclass does not count, since it may predict in its own way."""
    return type(estimator) in (DecisionTreeClassifier, ExtraTreeClassifier)


def score_scale(estimator: Any, X: Matrix) -> float:
    """Return the log-odds per unit of score. Margins beside probabilities need not be log-odds."""
    if not hasattr(estimator, "predict_proba"):
        return MARGIN_SCALE
    if not hasattr(estimator, "decision_function") or type(estimator) is LogisticRegression:
        return 1.0
    log_odds, margins = _log_odds(estimator.predict_proba(X)), _score(estimator, X)
    unclipped = np.abs(log_odds) < -np.log(_MIN_PROBABILITY) / 2
    same = np.allclose(log_odds[unclipped], margins[unclipped], atol=0.01)
    return 1.0 if same else MARGIN_SCALE


def _score(estimator: Any, X: Matrix) -> Array:
    """Return margins, else probabilities as clipped log-odds, else labels as -1 and +1."""
    if hasattr(estimator, "decision_function"):
        return np.ravel(estimator.decision_function(X))
    if hasattr(estimator, "predict_proba"):
        return _log_odds(estimator.predict_proba(X))
    return np.where(np.ravel(estimator.predict(X)) > 0, 1.0, -1.0)


def _log_odds(probabilities: Array) -> Array:
    chances = np.maximum(probabilities, _MIN_PROBABILITY)
    return np.asarray(np.log(chances[:, 1] / chances[:, 0]))
