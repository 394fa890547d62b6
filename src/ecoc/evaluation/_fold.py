"""One fold's rows as numbers, which all the methods of that fold share."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from sklearn.base import BaseEstimator

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, Matrix
from ecoc.engine import Task, make_task
from ecoc.estimators import LearnedMetric
from ecoc.evaluation._splits import Split
from ecoc.tabular import TableEncoder, Tally


@dataclass(frozen=True)
class FitOptions:
    seed: int
    tune: bool
    calibrate: bool
    metric: Literal["diagonal", "full"] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class EncodedFold:
    """Training and test rows, encoded by what the training rows alone show."""

    X: Matrix
    #: The user's labels, which a user's design may go by.
    y: Array
    weights: Array | None
    groups: Array
    X_test: Matrix
    #: Indices into the sorted labels of `y`. Classes that it lacks are numbered on from there.
    test_classes: Array
    test_weights: Array

    @classmethod
    def of(cls, split: Split, metric: LearnedMetric | None = None) -> Self:
        layout, rows = split.data.table.layout, split.data.rows
        train, test = rows.take(split.train), rows.take(split.test)
        encoder = TableEncoder(text=layout.free_text, categories=layout.categories, profile=False)
        X = encoder.fit_transform(
            train.X, train.classes, groups=train.groups, sample_weight=train.weights
        )
        X_test = encoder.transform(test.X, Tally())  # Values new to a fold are no news.
        if metric is not None:
            with single_threaded_blas():
                X, X_test = metric.transform(X), metric.transform(X_test)
        is_absent = np.bincount(train.classes, minlength=len(rows.labels)) == 0
        # Every fit is sent the labels and sorts them, which is slow for Python's own strings.
        labels = rows.labels.astype(str) if rows.labels.dtype == object else rows.labels
        return cls(
            X=X,
            y=labels[train.classes],
            weights=train.weights,
            groups=train.groups,
            X_test=X_test,
            test_classes=np.argsort(is_absent, kind="stable").argsort()[test.classes],
            test_weights=np.ones(len(split.test)) if test.weights is None else test.weights,
        )

    def copy(self) -> Self:
        return replace(self, X=self.X.copy(), X_test=self.X_test.copy())

    def task(self, learner: BaseEstimator, seed: int) -> Task:
        X, y, weights, groups = self.X, self.y, self.weights, self.groups
        return make_task(X, y, learner, sample_weight=weights, groups=groups, seed=seed, n_jobs=1)

    def learned_metric(self, options: FitOptions) -> LearnedMetric:
        assert options.metric is not None
        metric = LearnedMetric(kind=options.metric, random_state=options.seed)
        with single_threaded_blas():
            return metric.fit(self.X, self.y, sample_weight=self.weights, groups=self.groups)
