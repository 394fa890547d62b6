"""From a recipe's held-out answers to the figures that a user is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from ecoc._typing import Array, Progress
from ecoc.data import Table
from ecoc.engine import Folds
from ecoc.tabular._assessment import Assessment, Outcomes
from ecoc.tabular._encoder import TableEncoder
from ecoc.tabular._fitted import HeldOutAnswers, ProbabilisticClassifier
from ecoc.tabular._splits import grouped_folds
from ecoc.tabular._training import TrainingRows
from ecoc.tabular.encoding import Tally

if TYPE_CHECKING:
    from ecoc.tabular._recipe import ChosenRecipe, Recipe

#: Fits a model on some rows, with no search.
Refit = Callable[[TrainingRows], tuple[TableEncoder, ProbabilisticClassifier]]

_BATCH_CELLS = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class Answered:
    """The outcomes of some of a table's rows, with their positions and folds."""

    rows: Array
    folds: Array
    outcomes: Outcomes

    @classmethod
    def of(cls, held_out: HeldOutAnswers, rows: TrainingRows) -> "Answered":
        outcomes = Outcomes.of(rows.classes[held_out.rows], held_out.probabilities)
        return cls(rows=held_out.rows, folds=held_out.folds, outcomes=outcomes)

    def assessment(self, rows: TrainingRows, table: Table, method: str) -> Assessment:
        return Assessment.of(
            self.outcomes,
            labels=rows.labels,
            method=method,
            groups=rows.groups[self.rows],
            weights=None if rows.weights is None else rows.weights[self.rows],
            names=_row_names(table).iloc[self.rows],
            only_copies=table.groups is None,
        )

    def columns(self, table: Table, labels: Array) -> dict[str, Array]:
        """Return the rows' identifiers and their outcomes, the most suspect row first."""
        answers = {
            "row": table.row_numbers[self.rows],
            "label": labels[self.outcomes.true],
            "prediction": labels[self.outcomes.predicted],
            "probability": self.outcomes.probability,
            "probability_of_label": self.outcomes.true_probability,
            "fold": self.folds + 1,
        }
        carried = {
            f"input_{name}" if name in answers else name: cells.to_numpy()[self.rows]
            for name, cells in table.identifiers.items()
        }
        order = self.outcomes.most_suspect()
        return {name: values[order] for name, values in (carried | answers).items()}


@dataclass(frozen=True, eq=False, kw_only=True)
class Assessed:
    """A fitted recipe with its figures, and the means to fit its like on other rows."""

    fitted: "ChosenRecipe"
    refit: Refit
    answered: Answered
    assessment: Assessment

    @classmethod
    def of(cls, recipe: "Recipe", fitted: "ChosenRecipe", rows: TrainingRows, table: Table) -> Self:
        assert fitted.held_out is not None
        answered = Answered.of(fitted.held_out, rows)
        assessment = answered.assessment(rows, table, fitted.held_out.method)
        refit = partial(recipe.refit, fitted)
        return cls(fitted=fitted, refit=refit, answered=answered, assessment=assessment)


def answered_by(
    refit: Refit,
    rows: TrainingRows,
    folds: Folds,
    tick: Callable[[int, int], None] = lambda *_: None,
) -> Answered:
    """Answer each fold with a model that is fitted without it."""
    parts = []
    for number, (train, test) in enumerate(folds):
        tick(number, len(folds))
        encoder, classifier = refit(rows.take(train))
        columns = pd.Index(rows.labels).get_indexer(classifier.classes_)
        step = _BATCH_CELLS // max(len(rows.labels), encoder.n_outputs_) + 1
        for start in range(0, len(test), step):
            part = rows.take(test[start : start + step])
            probabilities = np.zeros((len(part.classes), len(rows.labels)))
            probabilities[:, columns] = classifier.predict_proba(encoder.transform(part.X, Tally()))
            parts.append(Outcomes.of(part.classes, probabilities))
    return Answered(
        rows=np.concatenate([test for _, test in folds]),
        folds=np.repeat(np.arange(len(folds)), [len(test) for _, test in folds]),
        outcomes=Outcomes.joined(parts),
    )


def completed(
    answered: Answered, refit: Refit, rows: TrainingRows, seed: int, progress: Progress
) -> Answered:
    """Also answer the rows that the assessment had no need to hold out."""
    folds = grouped_folds(rows.classes, rows.groups, seed)
    folds = [(train, np.setdiff1d(test, answered.rows)) for train, test in folds]
    if not (folds := [(train, test) for train, test in folds if len(test)]):
        return answered
    more = answered_by(refit, rows, folds, lambda *step: progress("Answering every row", *step))
    return Answered(
        rows=np.concatenate([answered.rows, more.rows]),
        folds=np.concatenate([answered.folds, more.folds + answered.folds.max() + 1]),
        outcomes=Outcomes.joined([answered.outcomes, more.outcomes]),
    )


def _row_names(table: Table) -> pd.Series:
    """Return what tells each row from the others: an identifier, or else its number."""
    for _, cells in table.identifiers.items():
        if cells.is_unique and cells.notna().all():
            return cells
    return pd.Series(table.row_numbers)
