"""The steps of `TableModel.evaluate`."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ecoc._typing import Array
from ecoc._wording import counted, listed
from ecoc.data import Table
from ecoc.tabular._assessment import Assessment, Outcomes
from ecoc.tabular._held_out import Answered
from ecoc.tabular._later_rows import labelled_like
from ecoc.tabular._splits import row_hashes
from ecoc.tabular.encoding import Tally

if TYPE_CHECKING:
    from ecoc.tabular._model import TableModel


def evaluated(model: "TableModel", table: Table) -> Assessment:
    notes, tally, n_known = list(table.notes), Tally(), len(model.classes_)
    rows = labelled_like(table, model.classes_, notes)
    if (is_stranger := rows.classes >= n_known).all():
        raise ValueError(
            f"The labels are {listed(rows.labels[n_known:])}, but the model's classes are "
            f"{listed(model.classes_)}. Are these the right labels?"
        )
    parts, rejections, start = [], [], 0
    for probabilities, rejected in model._scored(rows.X, tally):
        parts.append(Outcomes.of(rows.classes[start : start + len(rejected)], probabilities))
        rejections.append(rejected)
        start += len(rejected)
    outcomes = Outcomes.joined(parts)

    notes += tally.notes()
    if model._sketch is not None:
        notes += model._sketch.notes(row_hashes(rows.X))
    if is_stranger.any():
        notes.append(
            f"Counted as wrong {counted(int(is_stranger.sum()), 'row')} of classes that the model "
            f"does not know: {listed(rows.labels[n_known:])}. The log loss leaves them out."
        )
    if model.rule_ is not None:
        notes.append(_rejection_note(np.concatenate(rejections), outcomes, is_stranger))
    everyone = np.arange(len(is_stranger))
    answered = Answered(rows=everyone, folds=0 * everyone, outcomes=outcomes)
    found = answered.assessment(rows, table, "evaluation")
    drift = tally.drift()
    return replace(found, drift=drift.to_dict("index") if len(drift) else None, notes=notes)


def _rejection_note(rejected: Array, outcomes: Outcomes, is_stranger: Array) -> str:
    note = f"The figures are for each row's likeliest class. The model rejects {rejected.sum():,}"
    note += f" of the {counted(len(rejected), 'row')}"
    if is_stranger.any():
        note += f" ({rejected[is_stranger].sum():,} of those of classes that it does not know)"
    if not rejected.all():
        right = (outcomes.true == outcomes.predicted)[~rejected]
        note += f", and its accuracy on the others is {right.mean():.4f}"
    return note + "."
