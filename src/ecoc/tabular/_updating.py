"""The steps of `TableModel.update`."""

import copy
import warnings
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ecoc._typing import Array, Progress
from ecoc._validation import seed_of
from ecoc._wording import counted, listed
from ecoc.data import Table
from ecoc.tabular import _growth
from ecoc.tabular._assessment import Assessment
from ecoc.tabular._encoder import TableEncoder
from ecoc.tabular._held_out import answered_by
from ecoc.tabular._later_rows import labelled_like
from ecoc.tabular._options import recipe_of
from ecoc.tabular._splits import grouped_folds, row_hashes
from ecoc.tabular._training import TrainingRows
from ecoc.tabular.encoding import DriftWarning, Tally, extend_encoding

if TYPE_CHECKING:
    from ecoc.tabular._model import TableModel

#: Fifths of the new rows are held out in turn until so many rows have been.
_ENOUGH_TEST_ROWS = 100


def updated_state(model: "TableModel", table: Table, progress: Progress) -> dict[str, Any]:
    """Return the attributes that change by name, leaving the model as it is."""
    notes = list(table.notes)
    rows = _sorted_rows(model, table, notes)
    hashes = row_hashes(rows.X)
    if model._sketch is not None:
        notes += model._sketch.notes(hashes)
    _warn_of_drift(model, rows)
    if len(added := rows.labels[~np.isin(rows.labels, model.classes_)]):
        notes.append(f"New classes: {listed(added)}.")

    def trial(part: TrainingRows) -> tuple[TableEncoder, Any]:
        return _learned(model, part)[:2]

    seed, answers, assessment = seed_of(model.random_state), None, model.assessment_
    if folds := grouped_folds(rows.classes, rows.groups, seed, _ENOUGH_TEST_ROWS):
        answered = answered_by(trial, rows, folds, lambda *step: progress("Held-out trial", *step))
        method = f"holding them out of the last update's {counted(len(rows.classes), 'new row')}"
        assessment = answered.assessment(rows, table, method)
        answers = answered.columns(table, rows.labels)
        before = answered_by(lambda _: (model.encoder_, model.classifier_), rows, folds)
        accuracy = before.assessment(rows, table, method).accuracy
        notes.append(
            f"Before the update, the model scored {accuracy:.4f} on the same held-out rows."
        )
        if len(untested := rows.labels[~assessment.confusion.any(axis=1)]):
            notes.append(f"The figures say nothing of {listed(untested)}: none was held out.")
        notes += _poorly_learnt(assessment, added)
        if (earlier := model.assessment_) is not None and earlier.new_values is not None:
            # These rows had mates among those of the trial, so the figure needs its label still.
            new_values = _outdated(earlier.new_values)
            assessment = replace(assessment, scope=earlier.scope, new_values=new_values)
    elif assessment is not None:
        notes.append("Too few new rows to hold any out: the figures are from before the update.")
        assessment = _outdated(assessment)

    factor, retuned = _retuned(model, rows, seed, progress)
    if factor != 1:
        notes.append(
            f"With more rows a narrower kernel did better: gamma and C grew {factor:.2f}-fold."
        )
    progress("Updating", 0, 1)
    encoder, classifier, rule = _learned(model, rows, factor)
    counts = np.bincount(rows.classes, minlength=len(rows.labels))
    counts[np.searchsorted(rows.labels, model.classes_)] += model.class_counts_
    notes.insert(0, f"Updated with {counted(len(rows.classes), 'row')}.")
    return (_class_structure(classifier) if len(added) else {}) | {
        **retuned,
        "classes_": rows.labels,
        "class_counts_": counts,
        "encoder_": encoder,
        "classifier_": classifier,
        "rule_": rule,
        "assessment_": assessment,
        "notes_": notes,
        "_sketch": model._sketch and model._sketch.extended(hashes),
        "_held_out": answers,
    }


def _poorly_learnt(assessment: Assessment, added: Array) -> list[str]:
    """Name the new classes of which most held-out rows were missed."""
    is_missed = 2 * assessment.confusion.diagonal() < assessment.confusion.sum(axis=1)
    if not len(missed := assessment.labels[is_missed & np.isin(assessment.labels, added)]):
        return []
    return [
        f"Most held-out rows of the new {listed(missed)} were missed. An update keeps the scaling "
        "and the metric, which may ignore the columns in which a new class differs. Fit again on "
        "all rows, old and new."
    ]


def _retuned(
    model: "TableModel", rows: TrainingRows, seed: int, progress: Progress
) -> tuple[float, dict[str, Any]]:
    """Return what to multiply gamma and C by, and the attributes that record the choice."""
    n_rows = int(model.class_counts_.sum()) + len(rows.classes)
    growth = n_rows / model._n_rows_tuned
    if growth < _growth.GROWTH or len(rows.classes) < _growth.FEWEST_TEST_ROWS:
        return 1.0, {}
    is_open = model.tune and not recipe_of(model).fixed & {"C", "gamma"}
    folds = grouped_folds(rows.classes, rows.groups, seed, _growth.ENOUGH_TEST_ROWS)
    if not (is_open and folds and _growth.tunable_parts(model.classifier_)):
        return 1.0, {}

    def loss(factor: float) -> float:
        tick = partial(progress, "Trying a narrower kernel")
        found = answered_by(lambda part: _learned(model, part, factor)[:2], rows, folds, tick)
        weights = None if rows.weights is None else rows.weights[found.rows]
        wrong = found.outcomes.true != found.outcomes.predicted
        if model.class_weight is not None:
            weights = (1 if weights is None else weights) / np.bincount(rows.classes)[
                found.outcomes.true
            ]
        return float(np.average(wrong, weights=weights))

    factor = min(1.0, growth**0.5, key=loss)
    return factor, {"_n_rows_tuned": n_rows, "_chosen": _growth.scaled_words(model._chosen, factor)}


def _outdated(found: Assessment) -> Assessment:
    remark = ", before the model was last updated"
    new_values = found.new_values and _outdated(found.new_values)
    return replace(found, method=found.method.removesuffix(remark) + remark, new_values=new_values)


def _sorted_rows(model: "TableModel", table: Table, notes: list[str]) -> TrainingRows:
    """Return the rows with the sorted labels, old and new, and with weights on the old scale."""
    rows, known = labelled_like(table, model.classes_, notes), model.classes_
    if rows.labels.dtype.kind == "O" != known.dtype.kind:
        kind = "truth values" if known.dtype.kind == "b" else "whole numbers"
        raise ValueError(
            f"The model's classes are {kind}, but the new labels are "
            f"{listed(rows.labels[len(known) :])}. Write them alike, or fit a new model."
        )
    if model.rule_ is not None and model.rule_.unknown_label_ in rows.labels.tolist():
        raise ValueError(
            f"Some rows have the label {model.rule_.unknown_label_!r}, which is this model's "
            "answer for rejected rows. Rename that class, or leave those rows out."
        )
    labels, places = np.unique(rows.labels, return_inverse=True)
    weights = None if rows.weights is None else rows.weights / model._weight_unit
    return replace(rows, labels=labels, classes=places[rows.classes], weights=weights)


def _warn_of_drift(model: "TableModel", rows: TrainingRows) -> None:
    """A column in other units would spoil the model for good, not only these rows' answers."""
    tally = Tally()
    for _ in model.encoder_.encoding_.batches(rows.X, tally):
        pass
    if drifted := tally.notes("drift"):
        warnings.warn(" ".join(drifted), DriftWarning, stacklevel=4)


def _learned(
    model: "TableModel", rows: TrainingRows, narrowing: float = 1.0
) -> tuple[TableEncoder, Any, Any]:
    """Return copies of the encoder, classifier and rule that have also learnt from the rows."""
    encoder = copy.copy(model.encoder_)
    encoder.encoding_ = extend_encoding(encoder.encoding_, rows.X)
    learner: Any = copy.deepcopy(model.classifier_ if model.rule_ is None else model.rule_)
    if (n_old := model.encoder_.n_outputs_) < encoder.n_outputs_:
        sources = pd.Series(np.ravel(encoder.encoding_.sources.argmax(axis=1)))
        siblings = sources.index.to_series().groupby(sources).transform("first")
        learner.add_features(siblings.to_numpy()[n_old:])
    if narrowing != 1:
        _growth.narrow(learner if model.rule_ is None else learner.estimator_, narrowing)
    learner.partial_fit(encoder.transform(rows.X, Tally()), rows.y, sample_weight=rows.weights)
    return (
        (encoder, learner, None) if model.rule_ is None else (encoder, learner.estimator_, learner)
    )


def _class_structure(classifier: Any) -> dict[str, Any]:
    """Return what the report can still draw of the classes, now that there are more."""
    design = getattr(classifier, "code_", None)
    tree = {name: getattr(design, name, None) for name in ("separability_", "linkage_")}
    return tree | {"_code_summary": None}
