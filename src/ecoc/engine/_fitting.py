"""Fitting what follows the columns: a decoder that learns, and the calibration."""

from dataclasses import fields, replace
from functools import partial

import numpy as np

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, Jobs
from ecoc.decoding import DecoderLike
from ecoc.engine._calibration import Calibration, calibrate_columns, fit_loss_map, pooled_by_shape
from ecoc.engine._chunks import map_chunks
from ecoc.engine._code import Code
from ecoc.engine._decoding_stage import DecodingStage
from ecoc.engine._fitted_code import FittedCode
from ecoc.engine._folds import CV
from ecoc.engine._scales import PAIR_INVERSE_TEMPERATURE, is_code_of_pairs
from ecoc.engine._task import HeldOut, Task
from ecoc.learners import ColumnModel

# For a decoder that learns from held-out scores, when no folds are given.
_DECODER_FOLDS = 3
# Samples are thinned so that their scores take 256 MB at most. Calibration works on those
# of the scores that meet a non-zero entry, and needs a dozen arrays of them.
_MOST_SCORES = 2**25
_MOST_ENTRIES = 2**22
# The map of the losses has two parameters, for which this many samples are plenty.
_LOSS_MAP_SAMPLES = 5000
# Calibration changes answers only if it gains this many standard errors on held-out samples.
# Smaller gains are mostly noise.
_CLEAR_GAIN = 3.0
# The sigmoids have seen those samples. With fewer of a class, they gain on them whatever they do.
_FEWEST_TO_DECIDE = 4


def fit_decoding(
    task: Task,
    code: Code,
    columns: ColumnModel,
    decoder: DecoderLike = "likelihood",
    calibration_cv: CV | None = None,
    weights: Array | None = None,
) -> FittedCode:
    """Complete fitted columns: bind the decoder, fit it if it learns, and calibrate on folds.

    Both weigh the samples by `weights`, if those differ from the columns'; a zero leaves one out.
    """
    weights = task.weights_of(np.arange(len(task.y))) if weights is None else weights
    typical = np.flatnonzero(weights)  # The samples that stand for the data as a whole.
    stage = task.decoding_stage(code, columns.scale, decoder)
    learns_from = stage.decoder.learns_from
    held_out = None
    if calibration_cv is not None or learns_from == "held-out":
        cv = _DECODER_FOLDS if calibration_cv is None else calibration_cv
        held_out = _held_out(task, code, columns, cv, typical)
    if learns_from is not None:
        seen = (
            held_out
            if held_out and learns_from == "held-out"
            else _own(task, code, columns, typical)
        )
        codewords = code.sample_codewords[seen.samples]
        stage = stage.with_fitted_decoder(seen.scores, codewords, weights[seen.samples])
    parts = {field.name: getattr(stage, field.name) for field in fields(stage)}
    fitted = FittedCode(columns=columns, feature_masks=code.feature_masks, **parts)
    if held_out is None or calibration_cv is None:
        return fitted
    codewords, weights = code.sample_codewords[held_out.samples], weights[held_out.samples]
    with single_threaded_blas():
        calibration = calibrate_scores(stage, codewords, held_out.scores, weights, task.n_jobs)
    return fitted.with_calibration(calibration)


def _own(task: Task, code: Code, columns: ColumnModel, typical: Array) -> HeldOut:
    """Return the columns' scores of their own training samples, in place of held-out ones."""
    samples = _thinned(task, typical, _most_samples(code))
    return HeldOut(samples, task.scores(columns, samples), columns.scale)


def _held_out(task: Task, code: Code, columns: ColumnModel, cv: CV, typical: Array) -> HeldOut:
    folds = [(train, test[np.isin(test, typical)]) for train, test in task.folds(cv)]
    if not any(len(test) for _, test in folds):  # Too few samples to hold any out.
        return _own(task, code, columns, typical)
    # A sample whose class its fold never saw says nothing about the final model.
    folds = [(train, test[np.isin(task.y[test], task.y[train])]) for train, test in folds]
    folds = [(train, test) for train, test in folds if len(test)]
    if not folds:
        raise ValueError(
            "Every held-out row is of a class that its fold does not train on. Use shuffled or "
            "stratified folds, for example calibration_cv=5."
        )
    limit = _most_samples(code) / len(folds)
    return task.out_of_fold(code, [(train, _thinned(task, test, limit)) for train, test in folds])


def _most_samples(code: Code) -> float:
    entries_per_codeword = np.count_nonzero(code.matrix) / len(code.matrix)
    return float(min(_MOST_SCORES / max(code.matrix.shape), _MOST_ENTRIES / entries_per_codeword))


def _thinned(task: Task, samples: Array, limit: float) -> Array:
    """Keep about `limit` samples at most, with the classes in proportion."""
    if len(samples) <= limit:
        return samples
    return samples[np.argsort(task.y[samples], kind="stable")][:: int(len(samples) / limit) + 1]


def calibrate_scores(
    stage: DecodingStage,
    codewords: Array,
    scores: Array,
    weights: Array | None = None,
    n_jobs: Jobs = 1,
    *,
    always_decides: bool = False,
) -> Calibration:
    """Calibrate on held-out samples' column scores, given the indices of their true codewords.

    Answers follow the calibration if that clearly gains, or given enough samples if it
    `always_decides`.
    """
    plain = stage.with_decoder("likelihood").with_calibration(None)
    classes = plain.codeword_classes[codewords]
    # The priors are in units of one sample.
    weights = np.ones(len(classes)) if weights is None else weights / weights.mean()
    sigmoids = calibrate_columns(plain.code_book[codewords], scores, weights)
    counts = np.bincount(codewords, minlength=len(plain.code_book))
    sigmoids = pooled_by_shape(sigmoids, plain.code_book, counts)
    decoded = partial(map_chunks, code_book=plain.code_book, n_jobs=n_jobs)
    few = np.random.default_rng(0).permutation(len(classes))[:_LOSS_MAP_SAMPLES]

    def completed(inverse_temperature: float) -> tuple[float, Calibration]:
        likelihood = partial(plain.likelihood_losses, inverse_temperature=inverse_temperature)
        losses = decoded(likelihood, sigmoids.log_odds(scores[few]))
        cost, linear, logarithmic = fit_loss_map(losses, classes[few], weights[few])
        return cost, replace(
            sigmoids,
            inverse_temperature=inverse_temperature,
            linear=linear,
            logarithmic=logarithmic,
            decides=True,
        )

    choices = [1.0, PAIR_INVERSE_TEMPERATURE] if is_code_of_pairs(plain.code_book) else [1.0]
    _, best = min(map(completed, choices), key=lambda result: result[0])
    if counts.mean() < _FEWEST_TO_DECIDE:
        return replace(best, decides=False)
    if always_decides:
        return best
    right_before = decoded(plain.classify, scores) == classes
    right_after = decoded(plain.with_calibration(best).classify, scores) == classes
    gains = weights * (right_after.astype(float) - right_before)
    return replace(best, decides=bool(gains.sum() > _CLEAR_GAIN * np.linalg.norm(gains)))
