"""From a recipe's held-out answers to the figures that a user is shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ecoc._typing import Array, Progress
from ecoc.data import Table
from ecoc.data.wording import counted, quoted
from ecoc.engine import Folds
from ecoc.tabular._assessment import Assessment, Outcomes
from ecoc.tabular._fitted import HeldOut, ProbabilisticClassifier
from ecoc.tabular._splits import grouped_folds, joined_groups
from ecoc.tabular._training import TrainingRows
from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.encoding import Tally

#: Fits a model on some rows, with no search.
Refit = Callable[[TrainingRows], tuple[TableEncoder, ProbabilisticClassifier]]

#: A column is tested as a group on so many rows at most, until so many have been held out.
_TRIAL_ROWS, _TRIAL_TEST_ROWS = 5000, 1500
_TRIAL_GROUPS = 250
#: A smaller fall in accuracy is not worth a second set of figures, however certain it is.
_NOTABLE_FALL = 0.02
_BATCH_CELLS = 2**22


@dataclass(frozen=True, eq=False, kw_only=True)
class Answered:
    """The outcomes of some of a table's rows, with their positions and folds."""

    rows: Array
    folds: Array
    outcomes: Outcomes

    @classmethod
    def of(cls, held_out: HeldOut, rows: TrainingRows) -> "Answered":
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


def with_new_values(
    known: Assessment, refit: Refit, table: Table, rows: TrainingRows, seed: int, progress: Progress
) -> Assessment:
    """Add the figures for new values of a possible group, if they are clearly lower."""
    for column in table.layout.possible_groups:

        def trial(groups: Array, sample: Array, column: str = column) -> Assessment | None:
            # Only the split knows of these groups. A fit that knew of them too would rely on the
            # column less than the real model does, and so flatter it.
            part, regrouped = rows.take(sample), replace(rows, groups=groups)
            if not (folds := grouped_folds(part.classes, groups[sample], seed, _TRIAL_TEST_ROWS)):
                return None
            stage = f"Holding out values of {quoted(column)}"
            answered = answered_by(refit, part, folds, lambda *step: progress(stage, *step))
            method = f"holding out values of {quoted(column)}"
            if len(sample) < len(groups):
                method += f" from a sample of {counted(len(sample), 'row')}"
            answered = replace(answered, rows=sample[answered.rows])
            return answered.assessment(regrouped, replace(table, groups=groups), method)

        groups = joined_groups(rows.X[column], rows.groups)
        sample = _sample_of_groups(groups, seed)
        if (new := trial(groups, sample)) is None or not _is_clearly_lower(new, known):
            continue
        # A sample scores lower for being small, so it is compared with itself as well.
        alike = known if len(sample) == len(groups) else trial(rows.groups, sample)
        if alike is not None and _is_clearly_lower(new, alike):
            new = replace(new, scope=f"new values of {quoted(column)}")
            return replace(known, scope=f"known values of {quoted(column)}", new_values=new)
    return known


def _is_clearly_lower(new: Assessment, known: Assessment) -> bool:
    margins = new.interval[1] - new.accuracy, known.accuracy - known.interval[0]
    return known.accuracy - new.accuracy > max(_NOTABLE_FALL, np.hypot(*margins))


def _sample_of_groups(groups: Array, seed: int) -> Array:
    """Return some rows, from few enough groups that those recur among them."""
    rng = np.random.default_rng(seed)
    ranks = rng.permutation(groups.max() + 1)[groups]
    # Large groups are thinned, since taking them whole would leave room for only a handful.
    n_groups = max(np.searchsorted(np.bincount(ranks).cumsum(), _TRIAL_ROWS) + 1, _TRIAL_GROUPS)
    return np.sort(rng.permutation(np.flatnonzero(ranks < n_groups))[:_TRIAL_ROWS])


def _row_names(table: Table) -> pd.Series:
    """Return what tells each row from the others: an identifier, or else its number."""
    for _, cells in table.identifiers.items():
        if cells.is_unique and cells.notna().all():
            return cells
    return pd.Series(table.row_numbers)
