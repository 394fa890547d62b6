"""The steps of `TableModel.fit` around the recipe: roles before it, figures and notes after."""

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ecoc._typing import Progress
from ecoc._wording import listed, quoted
from ecoc.data import Table, as_table
from ecoc.tabular._assessment import Assessment, GroupWarning
from ecoc.tabular._held_out import Assessed, completed
from ecoc.tabular._importances import feature_importances
from ecoc.tabular._options import checked_class_weight, in_words, recipe_of
from ecoc.tabular._overlap import RowSketch
from ecoc.tabular._possible_groups import with_new_values
from ecoc.tabular._splits import row_hashes
from ecoc.tabular._training import TrainingRows, without_weightless
from ecoc.tabular.encoding import as_frame, as_rows

if TYPE_CHECKING:
    from ecoc.tabular._model import TableModel

#: How far balanced accuracy must trail accuracy for class weights to be suggested.
_NEGLECT = 0.15
#: Or how many times smaller than the largest a class must be, if it is never answered.
_UNEVEN = 1.5


def fitted_state(
    model: "TableModel",
    X: Any,
    y: Any,
    sample_weight: ArrayLike | str | None,
    hold_out_all: bool,
    progress: Progress | None,
) -> dict[str, Any]:
    """Return the fitted attributes by name, leaving the model as it is."""
    recipe, report = recipe_of(model), progress or (lambda *_: None)
    roles = {name: getattr(model, name) for name in ("drop", "keep", "text", "categories", "group")}
    if not isinstance(X, Table) and isinstance(X := as_rows(X), pd.DataFrame):
        X = as_frame(X)
    table = as_table(X, y, weight=sample_weight, **roles)
    notes = list(table.notes)
    table = without_weightless(table, notes)
    rows, layout = TrainingRows.of(table, recipe.seed, notes), table.layout
    recipe = replace(
        recipe,
        class_weight=checked_class_weight(model.class_weight, rows.labels),
        text=tuple(layout.free_text),
        categories=tuple(layout.categories),
    )
    fitted = recipe.fit(rows, progress)

    assessment = answers = None
    if fitted.held_out is not None:
        best = with_new_values(
            Assessed.of(recipe, fitted, rows, table), recipe, table, rows, report
        )
        fitted, answered, assessment = best.fitted, best.answered, best.assessment
        if hold_out_all:
            answered = completed(answered, best.refit, rows, recipe.seed, report)
        answers = answered.columns(table, rows.labels)
        if (new := assessment.new_values) is not None:
            warnings.warn(
                f"The accuracy is {assessment.accuracy:.3f} for {assessment.scope}, but "
                f"{new.accuracy:.3f} for new ones (assessment_.new_values). If later rows will "
                "have new ones, name the column in group=.",
                GroupWarning,
                stacklevel=3,
            )
    notes += fitted.encoder.notes_
    if assessment is not None:
        notes += _neglected_classes(assessment, is_weighted=model.class_weight is not None)
    return {
        "classes_": rows.labels,
        "class_counts_": np.bincount(rows.classes),
        "layout_": layout.with_unambiguous_labels(rows.X, rows.labels),
        "encoder_": fitted.encoder,
        "classifier_": fitted.classifier,
        "rule_": fitted.rule,
        "assessment_": assessment,
        "_importances": feature_importances(fitted, rows, recipe.seed),
        "separability_": fitted.separability,
        "linkage_": fitted.linkage,
        "_code_summary": fitted.code,
        "_chosen": {name: in_words(value) for name, value in fitted.settings.items()},
        "notes_": notes,
        "_weight_unit": 1.0 if table.weights is None else float(table.weights.mean()),
        "_n_rows_tuned": len(rows.classes),
        "_sketch": RowSketch.of(row_hashes(rows.X)),
        "_held_out": answers,
    }


def _neglected_classes(found: Assessment, *, is_weighted: bool) -> list[str]:
    sizes = found.confusion.sum(axis=1)
    advice = ' If every class matters alike, fit with --balanced (class_weight="balanced").'
    if (never := (sizes > 0) & ~found.confusion.any(axis=0)).any():
        would_help = not is_weighted and _UNEVEN * sizes[never].min() <= sizes.max()
        note = f"Never answered {listed(found.labels[never])} for a held-out row."
        return [note + advice if would_help else note]
    if found.balanced_accuracy < found.accuracy - _NEGLECT and not is_weighted:
        worst = quoted(found.by_class["recall"].idxmin())
        return [f"The smaller classes are often missed, {worst} most of all.{advice}"]
    return []
