"""Training data together with a learner: the one place where columns are fitted."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.engine.code import Code
from ecoc.learners.base import ColumnModel, Learner, Trainer


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """What a design, a calibration or a search works on. Its fits share the learner's cache."""

    #: Validated rows; they may hold NaN or text if the learner accepts that.
    X: Matrix
    #: Each row's index into `labels`. Every class has a row.
    y: Array
    #: The user's sorted labels.
    labels: Array
    #: Positive weights, or None.
    weights: Array | None
    learner: Learner
    #: Whether X is a precomputed square kernel.
    pairwise: bool = False
    #: For a design that has no ``random_state`` of its own.
    seed: int = 0
    n_jobs: Jobs = "auto"
    progress: Progress | None = None

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    @cached_property
    def trainer(self) -> Trainer:
        return self.learner.prepare(self.X, self.y, self.weights, self.n_jobs)

    def fit(self, code: Code, train: Array | None = None) -> ColumnModel:
        """Fit the code's columns on the samples with the indices `train`, or on all."""
        sample_rows = code.sample_rows
        if train is not None:
            sample_rows = np.full_like(sample_rows, -1)
            sample_rows[train] = code.sample_rows[train]
        return self.trainer.fit(code.matrix, sample_rows, self.progress)

    def scores(self, model: ColumnModel, samples: Array | None = None) -> Array:
        """Score the task's own samples with a model fitted on it."""
        return model.scores(self.X if samples is None else self.X[samples], self.n_jobs)
