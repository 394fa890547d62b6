"""Cross-validation on a shared kernel: design a code on a fold, and fit it along a path of C."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ecoc._typing import Array
from ecoc.codes import Design, get_design
from ecoc.engine import Code, Task, map_chunks
from ecoc.learners import as_learner
from ecoc.learners.base import ColumnModel
from ecoc.learners.rows import take_rows


def designed(task: Task, code: Any) -> tuple[Design, Code]:
    """Return a new fitted design for a ``code`` option, and its checked code."""
    design = get_design(code)
    result = design.fit_task(task)
    result.check(task.labels)
    return design, result


def with_learner(task: Task, estimator: Any) -> Task:
    """Return the task for another setting of its learner: the same samples, and a new cache."""
    fit_params = getattr(task.learner, "fit_params", None)
    return replace(task, learner=as_learner(estimator, seed=task.seed, fit_params=fit_params))


@dataclass(frozen=True, eq=False)
class DesignedFold:
    """A code designed on a fold's training samples alone.

    Its methods take a task of all the samples, with any learner and features. Every fold and
    value of C fitted on one such task shares that task's kernel cache, on one thread at a time.
    """

    #: From `Task.subset`.
    training: Task
    code: Code

    @classmethod
    def of(cls, task: Task, code: Any, train: Array) -> Self:
        training = task.subset(train)
        if training.n_classes < 2:
            raise ValueError("A fold trains on only one class. Use stratified folds.")
        return cls(training, designed(training, code)[1])

    def fit_path(self, task: Task, Cs: Sequence[float]) -> list[ColumnModel]:
        """Fit the columns for each of the rising values `Cs`, each starting from the last."""
        return task.fit_path(self.code_on_all_samples, Cs)

    def held_out_losses(self, task: Task, Cs: Sequence[float], test: Array) -> Array:
        """Return uncalibrated likelihood losses of shape (len(Cs), len(test), task.n_classes).

        A class that the fold does not train on has an infinite loss.
        """
        path, X = self.fit_path(task, Cs), take_rows(task.X, test)
        stage = self.training.decoding_stage(self.code, path[0].scale)
        known = np.searchsorted(task.labels, self.training.labels)
        losses = np.full((len(Cs), len(test), task.n_classes), np.inf)
        for own, columns in zip(losses, path, strict=True):
            own[:, known] = map_chunks(stage.losses, X, stage.code_book, task.n_jobs, columns)
        return losses

    @cached_property
    def code_on_all_samples(self) -> Code:
        """The code with -1 as the codeword of each held-out sample."""
        kept = np.asarray(self.training.kept)
        codewords = np.full(len(kept), -1)
        codewords[kept] = self.code.sample_codewords
        return replace(self.code, sample_codewords=codewords)
