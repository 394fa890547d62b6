"""Fitting what follows the columns: a decoder that learns, and the calibration."""

from dataclasses import fields, replace
from functools import partial

import numpy as np

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array
from ecoc.decoding import DecoderLike
from ecoc.engine._calibration import Calibration, calibrate_columns, fit_loss_map
from ecoc.engine._chunks import map_chunks
from ecoc.engine._code import Code
from ecoc.engine._decoding_stage import DecodingStage
from ecoc.engine._fitted_code import FittedCode
from ecoc.engine._folds import CV
from ecoc.engine._scales import PAIR_INVERSE_TEMPERATURE, is_code_of_pairs
from ecoc.engine._task import HeldOut, Task
from ecoc.learners.base import ColumnModel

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


def fit_decoding(
    task: Task,
    code: Code,
    columns: ColumnModel,
    decoder: DecoderLike = "likelihood",
    calibration_cv: CV | None = None,
) -> FittedCode:
    """Complete fitted columns: bind the decoder, fit it if it learns, and calibrate on folds."""
    stage = task.decoding_stage(code, columns.scale, decoder)
    learns_from = stage.decoder.learns_from
    held_out = None
    if calibration_cv is not None or learns_from == "held-out":
        cv = _DECODER_FOLDS if calibration_cv is None else calibration_cv
        held_out = _held_out(task, code, columns, cv)
    if learns_from is not None:
        seen = held_out if held_out and learns_from == "held-out" else _own(task, code, columns)
        codewords = code.sample_codewords[seen.samples]
        stage = stage.with_fitted_decoder(seen.scores, codewords, task.weights_of(seen.samples))
    if held_out is not None and calibration_cv is not None:
        with single_threaded_blas():
            calibration = _calibrate(task, code, stage.with_decoder("likelihood"), held_out)
        stage = stage.with_calibration(calibration)
    parts = {field.name: getattr(stage, field.name) for field in fields(stage)}
    return FittedCode(columns=columns, feature_masks=code.feature_masks, **parts)


def _own(task: Task, code: Code, columns: ColumnModel) -> HeldOut:
    samples = _thinned(task, np.arange(len(task.y)), _most_samples(code))
    return HeldOut(samples, task.scores(columns, samples), columns.scale)


def _held_out(task: Task, code: Code, columns: ColumnModel, cv: CV) -> HeldOut:
    folds = task.folds(cv)
    if not folds:  # Too few samples to hold any out.
        return _own(task, code, columns)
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


def _calibrate(task: Task, code: Code, plain: DecodingStage, held_out: HeldOut) -> Calibration:
    samples, scores = held_out.samples, held_out.scores
    classes, weights = task.y[samples], task.weights_of(samples)
    weights = weights / weights.mean()  # The priors are in units of one sample.
    sigmoids = calibrate_columns(code.matrix[code.sample_codewords[samples]], scores, weights)
    decoded = partial(map_chunks, code_book=code.matrix, n_jobs=task.n_jobs)
    few = np.random.default_rng(0).permutation(len(samples))[:_LOSS_MAP_SAMPLES]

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

    choices = [1.0, PAIR_INVERSE_TEMPERATURE] if is_code_of_pairs(code.matrix) else [1.0]
    _, best = min(map(completed, choices), key=lambda result: result[0])
    right_before = decoded(plain.classify, scores) == classes
    right_after = decoded(plain.with_calibration(best).classify, scores) == classes
    gains = weights * (right_after.astype(float) - right_before)
    return replace(best, decides=bool(gains.sum() > _CLEAR_GAIN * np.linalg.norm(gains)))
