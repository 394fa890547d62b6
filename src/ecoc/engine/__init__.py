"""Fit a code, score it and decode it, out of fold too."""

from ecoc.engine.code import Code, check_code_size
from ecoc.engine.columns import join
from ecoc.engine.folds import stratified_folds
from ecoc.engine.inputs import checked_rows, make_task
from ecoc.engine.readout import Readout
from ecoc.engine.task import HeldOut, Task

__all__ = [
    "Code",
    "HeldOut",
    "Readout",
    "Task",
    "check_code_size",
    "checked_rows",
    "join",
    "make_task",
    "stratified_folds",
]
