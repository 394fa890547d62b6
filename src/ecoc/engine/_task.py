"""Training data together with a learner: the one place where columns are fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Jobs, Matrix, Progress
from ecoc.decoding import DecoderLike, get_decoder
from ecoc.engine._chunks import map_chunks
from ecoc.engine._code import Code, sides
from ecoc.engine._columns import ConstantColumns, MaskedColumns, join
from ecoc.engine._decoding_stage import DecodingStage
from ecoc.engine._folds import CV, Folds, make_folds
from ecoc.engine._scales import likelihood_scales
from ecoc.learners import (
    MARGIN_SCALE,
    ColumnModel,
    Learner,
    Trainer,
    take_features,
    take_params,
    take_rows,
)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Scores of samples by columns that were fitted without them."""

    samples: Array
    scores: Array
    scale: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """What a design, a calibration or a search works on. Its fits share the learner's cache."""

    #: Validated samples; they may hold NaN or text if the learner accepts that.
    X: Matrix
    #: Each sample's index into `labels`. Every class has a sample.
    y: Array
    #: The user's sorted labels.
    labels: Array
    #: Positive weights, or None. Class weights are included.
    weights: Array | None
    learner: Learner
    #: Whether X is a precomputed square kernel.
    pairwise: bool = False
    #: For a design that has no ``random_state`` of its own.
    seed: int = 0
    n_jobs: Jobs = "auto"
    progress: Progress | None = None
    #: A mask of the samples that these were taken from, if some were dropped.
    kept: Array | None = None
    #: Each sample's group, for splitters that need one.
    groups: Array | None = None
    #: The weights without class weights. They describe the data, so `gamma="scale"` and scores
    #: follow them.
    sample_weights: Array | None = None
    feature_names: Array | None = None
    #: How many columns each fit had so far, on this task or on any made from it.
    fit_log: list[int] = field(default_factory=list, repr=False)

    @property
    def n_classes(self) -> int:
        return len(self.labels)

    @property
    def trainer(self) -> Trainer:
        """The learner bound to these samples. It is made once, so all fits share its cache."""
        # Before Python 3.12, `cached_property` would let only one thread at a time prepare.
        if "_trainer" not in vars(self):
            learner = self.learner.resolve(self.X, self.sample_weights)
            vars(self)["_trainer"] = learner.prepare(self.X, self.y, self.weights, self.n_jobs)
        return cast(Trainer, vars(self)["_trainer"])

    def subset(self, samples: Array) -> Self:
        """Return a task that knows only these samples, and only their classes.

        Its `kept` marks them among this task's samples, whose order they keep.
        """
        kept = np.zeros(len(self.y), dtype=bool)
        kept[samples] = True
        samples = np.flatnonzero(kept)
        present = np.bincount(self.y[samples], minlength=self.n_classes) > 0
        X = take_rows(self.X, samples)

        learner: Any = self.learner
        params = getattr(learner, "fit_params", None)  # Metadata for a scikit-learn classifier.

        def cut(values: Array | None) -> Array | None:
            return None if values is None else values[samples]

        return replace(
            self,
            X=take_features(X, samples) if self.pairwise else X,
            y=(np.cumsum(present) - 1)[self.y[samples]],
            labels=self.labels[present],
            weights=cut(self.weights),
            sample_weights=cut(self.sample_weights),
            groups=cut(self.groups),
            learner=replace(learner, fit_params=take_params(params, samples, len(kept)))
            if params
            else learner,
            kept=kept,
        )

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

    def fit_from(self, code: Code, start: sparse.csc_array) -> ColumnModel:
        """Fit a code without feature masks on all samples, from `Trainer.fit_from`'s start."""
        return self.trainer.fit_from(code.matrix, code.sample_codewords, start, self.progress)

    def scores(self, model: ColumnModel, samples: Array | None = None) -> Array:
        """Score the task's own samples with a model fitted on it."""
        return model.scores(self._samples(samples), self.n_jobs)

    def folds(self, cv: CV) -> Folds:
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

    def decoding_stage(
        self, code: Code, scale: float, decoder: DecoderLike = "likelihood"
    ) -> DecodingStage:
        """Bind a decoder to a code of this task. One that learns is not fitted yet."""
        scales, inverse_temperature = likelihood_scales(code.matrix, scale)
        return DecodingStage(
            code_book=code.matrix,
            codeword_classes=code.codeword_classes,
            tie_ranks=self._tie_ranks,
            scales=scales,
            inverse_temperature=inverse_temperature,
            decoder=get_decoder(decoder).bind(code.matrix, scale),
        )

    def classify(self, code: Code, scores: Array, scale: float) -> Array:
        """Return the class index for each sample's scores, under the likelihood decoder."""
        classify = self.decoding_stage(code, scale).classify
        return map_chunks(classify, scores, code.matrix, self.n_jobs)

    def predict(self, code: Code, model: ColumnModel, samples: Array | None = None) -> Array:
        """Score the task's own samples and `classify` them, in bounded memory."""
        classify = self.decoding_stage(code, model.scale).classify
        return map_chunks(classify, self._samples(samples), code.matrix, self.n_jobs, model)

    def weights_of(self, samples: Array) -> Array:
        return np.ones(len(samples)) if self.weights is None else self.weights[samples]

    def _samples(self, samples: Array | None) -> Matrix:
        return self.X if samples is None else take_rows(self.X, samples)

    @cached_property
    def _tie_ranks(self) -> Array:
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
        """Return one model, or one for each C. A held-out sample gets the codeword -1."""
        self.fit_log.append(code.n_columns)
        sample_codewords = code.sample_codewords
        if train is not None:
            sample_codewords = np.full_like(sample_codewords, -1)
            sample_codewords[train] = code.sample_codewords[train]
        present = np.bincount(sample_codewords + 1, minlength=len(code.matrix) + 1)[1:] > 0
        positive, negative = sides(code.matrix if present.all() else code.matrix[present])
        two_sided = positive & negative
        if two_sided.all() and code.feature_masks is None:
            return self._fit_group(code, sample_codewords, Cs, progress)

        groups, parts = _group_by_mask(code, np.flatnonzero(two_sided)), []
        for group in groups:
            parts.append(self._fit_group(code.take(group), sample_codewords, Cs))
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
        sample_codewords: Array,
        Cs: Sequence[float] | None,
        progress: Progress | None = None,
    ) -> list[ColumnModel]:
        """Fit columns that all see the same features."""
        if code.feature_masks is None or code.feature_masks[0].all():
            if Cs is None:
                return [self.trainer.fit(code.matrix, sample_codewords, progress)]
            return self.trainer.fit_path(code.matrix, sample_codewords, Cs)
        if self.pairwise:
            raise ValueError(
                "This code gives its columns different features, but a precomputed kernel has "
                "none to choose from. Pass the features themselves, or use another code."
            )
        features = np.flatnonzero(code.feature_masks[0])
        narrow = replace(self, X=take_features(self.X, features))
        models = narrow._fit_group(replace(code, feature_masks=None), sample_codewords, Cs)
        return [MaskedColumns.of(model, features) for model in models]


def _group_by_mask(code: Code, columns: Array) -> list[Array]:
    groups: dict[bytes, list[int]] = {}
    for column in columns:
        key = b"" if code.feature_masks is None else code.feature_masks[column].tobytes()
        groups.setdefault(key, []).append(column)
    return [np.array(group) for group in groups.values()]
