"""Fitting what follows the columns: decoders that learn, and calibration."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array
from ecoc.engine.calibration import Calibration, calibrate_columns, fit_tempering
from ecoc.engine.chunks import read_tiles
from ecoc.engine.code import Code
from ecoc.engine.readout import Readout
from ecoc.engine.sharpening import PAIR_SHARPENING, is_code_of_pairs
from ecoc.engine.task import HeldOut, Task
from ecoc.learners.base import ColumnModel

# For a decoder that learns from held-out scores, when no folds are given.
_DECODER_FOLDS = 3
# Samples are thinned so that their scores take 256 MB at most. Calibration works on those
# of the scores that meet a non-zero entry, and needs a dozen arrays of them.
_MOST_SCORES = 2**25
_MOST_ENTRIES = 2**22
# The tempering has two parameters, for which this many samples are plenty.
_TEMPERING_SAMPLES = 5000
# Calibration changes answers only if it gains this many standard errors on held-out samples.
# Smaller gains were noise on the bundled sets: following them lost accuracy.
_CLEAR_GAIN = 3.0


def fit_readout(
    task: Task, code: Code, model: ColumnModel, decoder: Any, calibration_cv: Any = None
) -> Readout:
    """Bind a decoder to fitted columns, teach it if it learns, and calibrate if folds are given."""
    readout = task.readout(code, model.scale, decoder)
    learns_from = readout.decoder.learns_from
    held_out = None
    if calibration_cv is not None or learns_from == "held-out":
        cv = _DECODER_FOLDS if calibration_cv is None else calibration_cv
        held_out = _held_out(task, code, model, cv)
    if learns_from is not None:
        seen = held_out if held_out and learns_from == "held-out" else _own(task, code, model)
        rows = code.sample_rows[seen.samples]
        readout = readout.learn(seen.scores, rows, task.weights_of(seen.samples))
    if held_out is None or calibration_cv is None:
        return readout
    with single_threaded_blas():
        calibration = _calibrate(task, code, task.readout(code, model.scale), held_out)
    return replace(readout, calibration=calibration)


def _own(task: Task, code: Code, model: ColumnModel) -> HeldOut:
    samples = _thinned(task, np.arange(len(task.y)), _most_samples(code))
    return HeldOut(samples, task.scores(model, samples), model.scale)


def _held_out(task: Task, code: Code, model: ColumnModel, cv: Any) -> HeldOut:
    folds = task.folds(cv)
    if not folds:  # Too few rows to hold any out.
        return _own(task, code, model)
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
    entries_per_row = np.count_nonzero(code.matrix) / len(code.matrix)
    return float(min(_MOST_SCORES / max(code.matrix.shape), _MOST_ENTRIES / entries_per_row))


def _thinned(task: Task, samples: Array, limit: float) -> Array:
    """Keep about `limit` samples at most, with the classes in proportion."""
    if len(samples) <= limit:
        return samples
    return samples[np.argsort(task.y[samples], kind="stable")][:: int(len(samples) / limit) + 1]


def _calibrate(task: Task, code: Code, plain: Readout, held_out: HeldOut) -> Calibration:
    samples, scores = held_out.samples, held_out.scores
    classes, weights = task.y[samples], task.weights_of(samples)
    weights = weights / weights.mean()  # The priors are in units of one sample.
    signs = code.matrix[code.sample_rows[samples]]
    calibration = calibrate_columns(signs, scores, plain.decoder.scale, weights)

    def read(function: Any, rows: Array) -> Array:
        return read_tiles(rows, function, len(code.matrix), task.n_jobs)

    def tempered(sharpening: float) -> tuple[float, Calibration]:
        few = np.random.default_rng(0).permutation(len(samples))[:_TEMPERING_SAMPLES]
        likelihood = partial(plain.likelihood, sharpening=sharpening)
        losses = read(likelihood, calibration.apply(scores[few]))
        cost, linear, logarithmic = fit_tempering(losses, classes[few], weights[few])
        return cost, replace(
            calibration, sharpening=sharpening, linear=linear, logarithmic=logarithmic, decides=True
        )

    choices = [1.0, PAIR_SHARPENING] if is_code_of_pairs(code.matrix) else [1.0]
    _, best = min(map(tempered, choices), key=lambda result: result[0])
    right_before = read(plain.classify, scores) == classes
    right_after = read(replace(plain, calibration=best).classify, scores) == classes
    gains = weights * (right_after.astype(float) - right_before)
    return replace(best, decides=bool(gains.sum() > _CLEAR_GAIN * np.linalg.norm(gains)))
