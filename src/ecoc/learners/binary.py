"""The scikit-learn face of a built-in learner: a binary classifier is a code of one column."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ecoc._skl2onnx import OnnxConvertible
from ecoc._typing import Array, Jobs, Matrix
from ecoc._validation import checked_weights
from ecoc.learners.base import Learner

#: The forms of X that the built-in learners work on, as options of `validate_data`.
NUMERIC_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}

_ONE_COLUMN = np.array([[-1], [1]], dtype=np.int8)


class BinaryLearner(OnnxConvertible, ClassifierMixin, BaseEstimator, Learner):
    """Subclasses store their options, ``n_jobs`` among them, and implement `prepare`."""

    n_jobs: Jobs

    def fit(self, X: Matrix, y: Any, sample_weight: Any = None) -> Self:
        """Fit two classes; the later of the sorted labels is the positive side."""
        X, y = validate_data(self, X, y, **NUMERIC_ROWS)
        check_classification_targets(y)
        weights = checked_weights(sample_weight, len(y))
        kept = np.ones(len(y), dtype=bool) if weights is None else weights > 0
        self.classes_ = np.unique(y[kept])
        if len(self.classes_) > 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} classes: "
                f"use ECOCClassifier({type(self).__name__}())."
            )
        if len(self.classes_) < 2:
            raise ValueError("y has only one class among the rows of positive weight; give two.")
        sides = (y == self.classes_[1]).astype(np.intp)
        if weights is not None and not self.__sklearn_tags__().input_tags.pairwise:
            X, sides, weights, kept = X[kept], sides[kept], weights[kept], kept[kept]
        # A precomputed kernel keeps its shape, so its weightless rows are held out instead.
        trainer = self.prepare(X, sides, weights, self.n_jobs)
        self.model_ = trainer.fit(_ONE_COLUMN, np.where(kept, sides, -1))
        self.n_iter_ = self.model_.n_iter
        return self

    def decision_function(self, X: Matrix) -> Array:
        """Return one score per row; positive means ``classes_[1]``."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **NUMERIC_ROWS)
        return self.model_.scores(X, self.n_jobs)[:, 0]

    def predict(self, X: Matrix) -> Array:
        """Return the label on whose side each row falls."""
        sides = (self.decision_function(X) > 0).astype(np.intp)
        return self.classes_[sides]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags
