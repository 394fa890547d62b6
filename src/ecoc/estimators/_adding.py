"""Adding classes to fitted columns, after Escalera's online ECOC."""

from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.codes import Design
from ecoc.engine import Code, FittedCode, Task, check_code_size, join
from ecoc.learners import ColumnModel


def extend_columns(task: Task, design: Design, fitted: FittedCode) -> tuple[Code, ColumnModel]:
    """Extend a fitted design, in place, to the task's classes, and fit the columns that change."""
    code, changed = extended_code(task, design, fitted)
    fresh, kept = np.flatnonzero(changed), np.flatnonzero(~changed)
    old, refitted = fitted.columns, task.fit(code.take(fresh))
    if len(kept) == 0:
        return code, refitted
    return code, join(
        [old if len(kept) == old.n_columns else old.take(kept), refitted], [kept, fresh]
    )


def extended_code(task: Task, design: Design, fitted: FittedCode) -> tuple[Code, Array]:
    """Extend a fitted design in place. Return its code, and which columns new classes are in."""
    positions = _positions(design.classes_, task.labels)
    old = _with_empty_codewords(task, positions, fitted)
    code = design.extend(task, old)
    code.check(task.labels)
    design.record(code, task.labels)

    changed = np.asarray(code.matrix[~old.matrix.any(axis=1)].any(axis=0))
    changed[old.n_columns :] = True
    return code, changed


def _positions(old_labels: Array, labels: Array) -> Array:
    """Return each old class's index among the new labels."""
    index: dict[Any, int] = {label: place for place, label in enumerate(labels.tolist())}
    if missing := [label for label in old_labels.tolist() if label not in index]:
        raise ValueError(
            f"y has no row of the known class {missing[0]!r}. New classes are learnt against the "
            "old ones, so pass the old rows together with the new."
        )
    if len(labels) == len(old_labels):
        raise ValueError("y holds no new class. For more rows of known ones, call partial_fit.")
    return np.array([index[label] for label in old_labels.tolist()])


def _with_empty_codewords(task: Task, positions: Array, fitted: FittedCode) -> Code:
    """Return the old code for the new task, with a codeword of zeros for each new class."""
    book = fitted.code_book
    new_classes = np.setdiff1d(np.arange(task.n_classes), positions)
    codeword_classes = np.concatenate([positions[fitted.codeword_classes], new_classes])
    check_code_size(len(codeword_classes), book.shape[1])
    order = np.argsort(codeword_classes, kind="stable")
    matrix = np.pad(book, [(0, len(new_classes)), (0, 0)])[order]
    sample_codewords = np.searchsorted(codeword_classes[order], task.y)
    if len(book) > len(positions):  # Only the old columns know where subclasses end.
        samples = np.flatnonzero(np.isin(task.y, positions))
        classes = np.searchsorted(positions, task.y[samples])
        codewords = fitted.likeliest_codewords(task.scores(fitted.columns, samples), classes)
        sample_codewords[samples] = np.argsort(order)[codewords]
    return Code(matrix, codeword_classes[order], sample_codewords, fitted.feature_masks)
