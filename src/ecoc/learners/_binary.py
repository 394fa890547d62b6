"""The scikit-learn face of a built-in learner: a binary classifier is a code of one column."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ecoc._skl2onnx import OnnxConvertible
from ecoc._typing import Array, Jobs, MatrixLike
from ecoc._validation import checked_weights
from ecoc.learners._base import ColumnModel, Learner
from ecoc.learners._rows import NUMERIC_ROWS

_ONE_COLUMN = np.array([[-1], [1]], dtype=np.int8)


@contextmanager
def all_or_nothing(estimator: BaseEstimator) -> Iterator[None]:
    """Put the estimator's attributes back if its fit fails or is interrupted."""
    before = vars(estimator).copy()
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise


class BinaryLearner(OnnxConvertible, ClassifierMixin, BaseEstimator, Learner):
    """Subclasses store their options, ``n_jobs`` among them, and implement `prepare`."""

    n_jobs: Jobs

    def fit(self, X: MatrixLike, y: Any, sample_weight: Any = None) -> Self:
        """Fit two classes; the later of the sorted labels is the positive side."""
        with all_or_nothing(self):
            self.model_ = self._fit_column(X, y, sample_weight)
            self.n_iter_ = self.model_.n_iter
        return self

    def _fit_column(self, samples: MatrixLike, y: Any, sample_weight: Any) -> ColumnModel:
        X, y = validate_data(self, samples, y, **NUMERIC_ROWS)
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
            raise ValueError("y has only one class among the samples of positive weight; give two.")
        sides = (y == self.classes_[1]).astype(np.intp)
        if weights is None or self.__sklearn_tags__().input_tags.pairwise:
            # A precomputed kernel keeps its shape, so its weightless samples are held out instead.
            trainer = self.prepare(X, sides, weights, self.n_jobs)
            return trainer.fit(_ONE_COLUMN, np.where(kept, sides, -1))
        trainer = self.prepare(X[kept], sides[kept], weights[kept], self.n_jobs)
        return self._renumbered(trainer.fit(_ONE_COLUMN, sides[kept]), np.flatnonzero(kept))

    def _renumbered(self, model: ColumnModel, samples: Array) -> ColumnModel:
        """Make any indices in a model, which was fitted on these samples alone, refer to X."""
        return model

    def decision_function(self, X: MatrixLike) -> Array:
        """Return one score per sample; positive means ``classes_[1]``."""
        check_is_fitted(self)
        samples = validate_data(self, X, reset=False, **NUMERIC_ROWS)
        return self.model_.scores(samples, self.n_jobs)[:, 0]

    def predict(self, X: MatrixLike) -> Array:
        """Return the label on whose side each sample falls."""
        sides = (self.decision_function(X) > 0).astype(np.intp)
        return self.classes_[sides]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags
