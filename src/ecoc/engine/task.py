"""Training data together with a learner: the one place where columns are fitted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.decoding import get_decoder
from ecoc.engine.chunks import read_scores, read_tiles
from ecoc.engine.code import Code, sides
from ecoc.engine.columns import ConstantColumns, MaskedColumns, join
from ecoc.engine.folds import Folds, make_folds
from ecoc.engine.readout import Readout
from ecoc.learners.base import MARGIN_SCALE, ColumnModel, Learner, Trainer
from ecoc.learners.foreign import take_features, take_rows

_FitColumns = Callable[[Trainer, Array, Array], list[ColumnModel]]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Scores of samples by columns that were fitted without them."""

    samples: Array
    scores: Array
    scale: float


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
    #: A mask of the user's rows that these are, if some were dropped for having no weight.
    kept: Array | None = None
    #: Each row's group, for splitters that need one.
    groups: Array | None = None

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    @cached_property
    def trainer(self) -> Trainer:
        return self.learner.prepare(self.X, self.y, self.weights, self.n_jobs)

    def fit(self, code: Code, train: Array | None = None) -> ColumnModel:
        """Fit the code's columns on the samples with the indices `train`, or on all.

        A column that these samples leave one-sided always answers with the side it has.
        """
        return self._fit(
            code, train, 1, lambda trainer, matrix, rows: [trainer.fit(matrix, rows, self.progress)]
        )[0]

    def fit_path(
        self, code: Code, Cs: Sequence[float], train: Array | None = None
    ) -> list[ColumnModel]:
        """Fit as `fit` does for each of the rising values `Cs` in place of the learner's C."""
        return self._fit(
            code, train, len(Cs), lambda trainer, matrix, rows: trainer.fit_path(matrix, rows, Cs)
        )

    def scores(self, model: ColumnModel, samples: Array | None = None) -> Array:
        """Score the task's own samples with a model fitted on it."""
        return model.scores(self._rows(samples), self.n_jobs)

    def folds(self, cv: Any) -> Folds:
        """Split the samples; a number means `stratified_folds`, which cope with rare classes."""
        return make_folds(cv, self.X, self.y, self.seed, self.groups, self.kept)

    def out_of_fold(self, code: Code, folds: Folds) -> HeldOut:
        """Score each fold's test samples with columns fitted on its training samples."""
        quiet = None if self.progress is None else lambda *_: None
        samples = np.concatenate([np.empty(0, np.intp), *(test for _, test in folds)])
        scores = np.empty((len(samples), code.n_columns))
        start, scale = 0, MARGIN_SCALE
        for done, (train, test) in enumerate(folds):
            if self.progress is not None:
                self.progress("Cross-validating", done, len(folds))
            (model,) = self._fit(code, train, 1, lambda on, m, rows: [on.fit(m, rows, quiet)])
            scores[start : start + len(test)] = self.scores(model, test)
            start, scale = start + len(test), model.scale
        if self.progress is not None:
            self.progress("Cross-validating", len(folds), len(folds))
        return HeldOut(samples, scores, scale)

    def readout(self, code: Code, scale: float, decoder: Any = "likelihood") -> Readout:
        """Bind a decoder to a code of this task. One that learns is not fitted yet."""
        return Readout(
            decoder=get_decoder(decoder).bind(code.matrix, scale),
            row_classes=code.row_classes,
            precedence=self._precedence,
        )

    def classify(
        self, code: Code, scores: Array, scale: float, decoder: Any = "likelihood"
    ) -> Array:
        """Return the class index for each row of scores, under a decoder that does not learn."""
        classify = self.readout(code, scale, decoder).classify
        return read_tiles(scores, classify, len(code.matrix), self.n_jobs)

    def predict(
        self,
        code: Code,
        model: ColumnModel,
        samples: Array | None = None,
        decoder: Any = "likelihood",
    ) -> Array:
        """Score the task's own samples and `classify` them, in bounded memory."""
        classify = self.readout(code, model.scale, decoder).classify
        return read_scores(model, self._rows(samples), classify, len(code.matrix), self.n_jobs)

    def weights_of(self, samples: Array) -> Array:
        return np.ones(len(samples)) if self.weights is None else self.weights[samples]

    def _rows(self, samples: Array | None) -> Matrix:
        return self.X if samples is None else take_rows(self.X, samples)

    @cached_property
    def _precedence(self) -> Array:
        """Rank classes by weight, then by first appearance: an order that ignores their names."""
        first_samples = np.unique(self.y, return_index=True)[1]
        return np.argsort(np.lexsort((first_samples, -np.bincount(self.y, self.weights))))

    def _fit(
        self, code: Code, train: Array | None, n_models: int, fit: _FitColumns
    ) -> list[ColumnModel]:
        sample_rows = code.sample_rows
        if train is not None:
            sample_rows = np.full_like(sample_rows, -1)
            sample_rows[train] = code.sample_rows[train]
        present = np.bincount(sample_rows + 1, minlength=len(code.matrix) + 1)[1:] > 0
        positive, negative = sides(code.matrix if present.all() else code.matrix[present])
        two_sided = positive & negative
        if two_sided.all() and code.feature_masks is None:
            return fit(self.trainer, code.matrix, sample_rows)

        groups = _group_by_mask(code, np.flatnonzero(two_sided))
        parts = [self._fit_group(code.take(group), sample_rows, fit) for group in groups]
        if not two_sided.all():
            scale = parts[0][0].scale if parts else MARGIN_SCALE
            signs = (positive.astype(float) - negative)[~two_sided]
            groups.append(np.flatnonzero(~two_sided))
            parts.append([ConstantColumns.of(signs * MARGIN_SCALE / scale, scale)] * n_models)
        return [join(models, groups) for models in zip(*parts, strict=True)]

    def _fit_group(self, code: Code, sample_rows: Array, fit: _FitColumns) -> list[ColumnModel]:
        """Fit columns that all see the same features."""
        if code.feature_masks is None or code.feature_masks[0].all():
            return fit(self.trainer, code.matrix, sample_rows)
        if self.pairwise:
            raise ValueError(
                "This code gives its columns different features, but a precomputed kernel has "
                "none to choose from. Pass the features themselves, or use another code."
            )
        features = np.flatnonzero(code.feature_masks[0])
        trainer = replace(self, X=take_features(self.X, features)).trainer
        return [MaskedColumns.of(one, features) for one in fit(trainer, code.matrix, sample_rows)]


def _group_by_mask(code: Code, columns: Array) -> list[Array]:
    groups: dict[bytes, list[int]] = {}
    for column in columns:
        key = b"" if code.feature_masks is None else code.feature_masks[column].tobytes()
        groups.setdefault(key, []).append(column)
    return [np.array(group) for group in groups.values()]
