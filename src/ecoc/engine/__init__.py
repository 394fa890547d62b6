"""Fit a code; the fitted code as plain data; score and decode it."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names
from ecoc.engine._calibration import Calibration, calibrate_losses, probabilities_of
from ecoc.engine._chunks import map_chunks
from ecoc.engine._code import Code, check_code_size, sides
from ecoc.engine._columns import (
    ConstantColumns,
    JoinedColumns,
    MaskedColumns,
    as_linear,
    estimators_of,
    in_float64,
    join,
    kernel_parts,
    stack_rows,
    widened,
)
from ecoc.engine._decoding_stage import DecodingStage
from ecoc.engine._fitted_code import FittedCode
from ecoc.engine._fitting import calibrate_scores, fit_decoding
from ecoc.engine._folds import CV, Folds, class_sample, make_folds, stratified_folds
from ecoc.engine._rejection import ClassBalls, Rejection, fit_rejection
from ecoc.engine._retained import RetainedSamples, inside_margins, new_draws
from ecoc.engine._scales import likelihood_scales
from ecoc.engine._task import HeldOut, Task

__all__ = [
    "CV",
    "Calibration",
    "ClassBalls",
    "Code",
    "ConstantColumns",
    "DecodingStage",
    "FittedCode",
    "Folds",
    "HeldOut",
    "JoinedColumns",
    "MaskedColumns",
    "Rejection",
    "RetainedSamples",
    "Task",
    "as_linear",
    "calibrate_losses",
    "calibrate_scores",
    "check_code_size",
    "checked_labels",
    "checked_rows",
    "class_factors",
    "class_sample",
    "estimators_of",
    "fit_decoding",
    "fit_rejection",
    "grouped_folds",
    "in_float64",
    "inside_margins",
    "is_pairwise",
    "join",
    "kernel_parts",
    "likelihood_scales",
    "make_folds",
    "make_task",
    "map_chunks",
    "new_draws",
    "probabilities_of",
    "sides",
    "stack_rows",
    "stratified_folds",
    "widened",
    "with_class_weights",
]

if TYPE_CHECKING:
    from ecoc.engine._grouped_folds import grouped_folds
    from ecoc.engine._inputs import (
        checked_labels,
        checked_rows,
        class_factors,
        is_pairwise,
        make_task,
        with_class_weights,
    )
else:
    # These import scikit-learn or pandas, which a fitted code does not need.
    __getattr__, __dir__ = lazy_names(
        __name__,
        dict.fromkeys(__all__ - globals().keys(), "_inputs") | {"grouped_folds": "_grouped_folds"},
    )
