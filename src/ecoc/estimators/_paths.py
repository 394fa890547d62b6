"""Designing a code, on all samples or on a fold, and fitting folds along a path of C."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Self

import numpy as np

from ecoc._typing import Array
from ecoc.codes import CodeLike, Design, get_design
from ecoc.decoding import DecoderLike
from ecoc.engine import Code, DecodingStage, Task, join, map_chunks
from ecoc.learners import SVM, ColumnModel, LearnerLike, Logistic, as_learner, take_rows

#: Folds are fitted together while their coefficients and code book stay under this many cells.
_MOST_CELLS_TOGETHER = 2**24


def designed(task: Task, code: CodeLike) -> tuple[Design, Code]:
    """Return a new fitted design for a ``code`` option, and its checked code."""
    design = get_design(code)
    result = design.fit_task(task)
    result.check(task.labels)
    return design, result


def with_learner(task: Task, estimator: LearnerLike | None) -> Task:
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
    _stages: dict[object, DecodingStage] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, task: Task, code: CodeLike, train: Array) -> Self:
        training = task.subset(train)
        if training.n_classes < 2:
            raise ValueError("A fold trains on only one class. Use stratified folds.")
        return cls(training, designed(training, code)[1])

    def fit_path(self, task: Task, Cs: Sequence[float]) -> list[ColumnModel]:
        """Fit the columns for each of the rising values `Cs`, each starting from the last."""
        return task.fit_path(replace(self.code, sample_codewords=self.all_codewords()), Cs)

    def stage(self, scale: float, decoder: DecoderLike = "likelihood") -> DecodingStage:
        """Return what decodes this fold's scores, in terms of the classes that it trains on."""
        if (scale, decoder) not in self._stages:
            self._stages[scale, decoder] = self.training.decoding_stage(self.code, scale, decoder)
        return self._stages[scale, decoder]

    def all_codewords(self) -> Array:
        """Return each sample's codeword, or -1 if it is held out."""
        kept = np.asarray(self.training.kept)
        codewords = np.full(len(kept), -1)
        codewords[kept] = self.code.sample_codewords
        return codewords


def map_held_out(
    task: Task,
    folds: Sequence[DesignedFold],
    tests: Sequence[Array],
    Cs: Sequence[float],
    decode: Callable[[DesignedFold, float, Array], Array],
) -> Iterator[Array]:
    """Yield, fold by fold, ``decode(fold, scale, scores)`` of its test samples, stacked by C."""

    def decode_path(fold: DesignedFold, scale: float, scores: Array) -> Array:
        decoded = decode(fold, scale, scores.reshape(len(scores) * len(Cs), -1))
        return decoded.reshape(len(scores), len(Cs), *decoded.shape[1:])

    for fold, test, columns in zip(folds, tests, _joined_paths(task, folds, Cs), strict=True):
        X, decoded = take_rows(task.X, test), partial(decode_path, fold, columns.scale)
        found = map_chunks(decoded, X, fold.code.matrix, task.n_jobs, columns)
        yield found.swapaxes(0, 1)


def _joined_paths(
    task: Task, folds: Sequence[DesignedFold], Cs: Sequence[float]
) -> Iterator[ColumnModel]:
    """Yield one model per fold, with the columns of each C in turn.

    Fitting several folds as one code pays the solver's set-up once, and keeps its threads busy.
    """
    n_columns = max(fold.code.n_columns for fold in folds)
    cells = n_columns * max(len(task.y) * len(Cs), len(folds) ** 2 * task.n_classes)
    separable = isinstance(task.learner, SVM | Logistic)  # Their columns do not interact.
    size = max(1, _MOST_CELLS_TOGETHER // cells) if separable else 1
    for masked, alike in groupby(folds, lambda fold: fold.code.feature_masks is not None):
        remaining = list(alike)
        while remaining:
            together = remaining[: 1 if masked else size]
            del remaining[: len(together)]
            if len(together) == 1:
                yield join(together[0].fit_path(task, Cs), same_samples=True)
                continue
            code = _side_by_side(together)
            model, start = join(task.fit_path(code, Cs), same_samples=True), 0
            for fold in together:
                own = np.arange(start, start := start + fold.code.n_columns)
                yield model.take((code.n_columns * np.arange(len(Cs))[:, None] + own).ravel())


def _side_by_side(folds: Sequence[DesignedFold]) -> Code:
    """Return one code with all the folds' columns, and zeros where a fold holds a sample out."""
    by_fold = [fold.all_codewords() for fold in folds]
    first, codewords = np.zeros(1, np.intp), np.zeros(len(by_fold[0]), np.intp)
    for own in by_fold:
        pairs = codewords * (own.max() + 2) + own
        _, first, codewords = np.unique(pairs, return_index=True, return_inverse=True)
    blocks = [
        fold.code.matrix[own[first]] * (own[first, None] >= 0)
        for fold, own in zip(folds, by_fold, strict=True)
    ]
    return Code.of_classes(np.hstack(blocks), codewords)
