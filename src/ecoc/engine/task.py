"""Training data together with a learner: the one place where columns are fitted."""

from collections.abc import Sequence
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
from ecoc.learners.rows import take_features, take_rows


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
        return self._fit(code, train, progress=self.progress)[0]

    def fit_path(
        self, code: Code, Cs: Sequence[float], train: Array | None = None
    ) -> list[ColumnModel]:
        """Fit as `fit` does for each of the rising values `Cs` in place of the learner's C."""
        return self._fit(code, train, Cs)

    def scores(self, model: ColumnModel, samples: Array | None = None) -> Array:
        """Score the task's own samples with a model fitted on it."""
        return model.scores(self._rows(samples), self.n_jobs)

    def folds(self, cv: Any) -> Folds:
        """Split the samples; a number means `stratified_folds`, which cope with rare classes."""
        return make_folds(cv, self.X, self.y, self.seed, self.groups, self.kept)

    def out_of_fold(self, code: Code, folds: Folds) -> HeldOut:
        """Score each fold's test samples with columns fitted on its training samples."""
        samples = np.concatenate([np.empty(0, np.intp), *(test for _, test in folds)])
        scores = np.empty((len(samples), code.n_columns))
        start, scale = 0, MARGIN_SCALE
        for done, (train, test) in enumerate(folds):
            if self.progress is not None:
                self.progress("Cross-validating", done, len(folds))
            (model,) = self._fit(code, train)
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
        first_samples = np.full(self.n_classes, len(self.y))
        np.minimum.at(first_samples, self.y, np.arange(len(self.y)))
        return np.lexsort((first_samples, -np.bincount(self.y, self.weights))).argsort()

    def _fit(
        self,
        code: Code,
        train: Array | None,
        Cs: Sequence[float] | None = None,
        progress: Progress | None = None,
    ) -> list[ColumnModel]:
        sample_rows = code.sample_rows
        if train is not None:
            sample_rows = np.full_like(sample_rows, -1)
            sample_rows[train] = code.sample_rows[train]
        present = np.bincount(sample_rows + 1, minlength=len(code.matrix) + 1)[1:] > 0
        positive, negative = sides(code.matrix if present.all() else code.matrix[present])
        two_sided = positive & negative
        if two_sided.all() and code.feature_masks is None:
            return self._fit_group(code, sample_rows, Cs, progress)

        groups, parts = _group_by_mask(code, np.flatnonzero(two_sided)), []
        for group in groups:
            parts.append(self._fit_group(code.take(group), sample_rows, Cs))
            if progress is not None:
                progress("Fitting columns", len(parts), len(groups))
        if not two_sided.all():
            scale = parts[0][0].scale if parts else MARGIN_SCALE
            signs = (positive.astype(float) - negative)[~two_sided]
            groups.append(np.flatnonzero(~two_sided))
            constants = ConstantColumns.of(signs * MARGIN_SCALE / scale, scale)
            parts.append([constants] * (1 if Cs is None else len(Cs)))
        return [join(models, groups) for models in zip(*parts, strict=True)]

    def _fit_group(
        self,
        code: Code,
        sample_rows: Array,
        Cs: Sequence[float] | None,
        progress: Progress | None = None,
    ) -> list[ColumnModel]:
        """Fit columns that all see the same features."""
        if code.feature_masks is None or code.feature_masks[0].all():
            if Cs is None:
                return [self.trainer.fit(code.matrix, sample_rows, progress)]
            return self.trainer.fit_path(code.matrix, sample_rows, Cs)
        if self.pairwise:
            raise ValueError(
                "This code gives its columns different features, but a precomputed kernel has "
                "none to choose from. Pass the features themselves, or use another code."
            )
        features = np.flatnonzero(code.feature_masks[0])
        narrow = replace(self, X=take_features(self.X, features))
        models = narrow._fit_group(replace(code, feature_masks=None), sample_rows, Cs)
        return [MaskedColumns.of(model, features) for model in models]


def _group_by_mask(code: Code, columns: Array) -> list[Array]:
    groups: dict[bytes, list[int]] = {}
    for column in columns:
        key = b"" if code.feature_masks is None else code.feature_masks[column].tobytes()
        groups.setdefault(key, []).append(column)
    return [np.array(group) for group in groups.values()]
