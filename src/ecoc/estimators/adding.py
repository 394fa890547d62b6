"""Adding classes to fitted columns, after Escalera's online ECOC."""

from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.codes import Design
from ecoc.engine import Code, Readout, Task, check_code_size, join
from ecoc.learners.base import ColumnModel


def extend_columns(
    task: Task, design: Design, model: ColumnModel, readout: Readout, feature_masks: Array | None
) -> tuple[Code, ColumnModel]:
    """Extend a fitted design, in place, to the task's classes, and fit the columns that change."""
    positions = _positions(design.classes_, task.labels)
    old = _with_empty_rows(task, positions, model, readout, feature_masks)
    code = design.extend(task, old)
    code.check(task.labels)
    design.record(code, task.labels)

    changed = np.asarray(code.matrix[~old.matrix.any(axis=1)].any(axis=0))
    changed[old.n_columns :] = True
    fresh, kept = np.flatnonzero(changed), np.flatnonzero(~changed)
    fitted = task.fit(code.take(fresh))
    if len(kept) == 0:
        return code, fitted
    return code, join(
        [model if len(kept) == old.n_columns else model.take(kept), fitted], [kept, fresh]
    )


def _positions(old_labels: Array, labels: Array) -> Array:
    """Return each old class's index among the new labels."""
    index: dict[Any, int] = {label: place for place, label in enumerate(labels.tolist())}
    if missing := [label for label in old_labels.tolist() if label not in index]:
        raise ValueError(
            f"y has no row of the known class {missing[0]!r}. New classes are learnt against the "
            "old ones, so pass the old rows together with the new."
        )
    if len(labels) == len(old_labels):
        raise ValueError("y holds no new class. To learn from more rows of known ones, call fit.")
    return np.array([index[label] for label in old_labels.tolist()])


def _with_empty_rows(
    task: Task, positions: Array, model: ColumnModel, readout: Readout, feature_masks: Array | None
) -> Code:
    """Return the old code for the new task, with a row of zeros for each new class."""
    book = readout.decoder.code_book
    new_classes = np.setdiff1d(np.arange(task.n_classes), positions)
    row_classes = np.concatenate([positions[readout.row_classes], new_classes])
    check_code_size(len(row_classes), book.shape[1])
    order = np.argsort(row_classes, kind="stable")
    matrix = np.pad(book, [(0, len(new_classes)), (0, 0)])[order]
    sample_rows = np.searchsorted(row_classes[order], task.y)
    if len(book) > len(positions):  # Only the old columns know where subclasses end.
        samples = np.flatnonzero(np.isin(task.y, positions))
        classes = np.searchsorted(positions, task.y[samples])
        rows = readout.likeliest_rows(task.scores(model, samples), classes)
        sample_rows[samples] = np.argsort(order)[rows]
    return Code(matrix, row_classes[order], sample_rows, feature_masks)
