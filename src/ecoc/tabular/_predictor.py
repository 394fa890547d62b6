"""Answering a table's rows. Nothing here imports scikit-learn, which is slow to load."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data import Layout, Table, conform
from ecoc.tabular.encoding import Encoding, Tally, as_rows

if TYPE_CHECKING:
    from ecoc.estimators import DecisionRule
    from ecoc.tabular._fitted import ProbabilisticClassifier


def ranked_columns(
    labels: Array, probabilities: Array, top: int, priorities: Array | None = None
) -> dict[str, Array]:
    """Rank the `top` classes by `priorities` or else of `probabilities`, overwriting those."""
    priorities = probabilities if priorities is None else priorities
    rows, columns = np.arange(len(probabilities)), {}
    for rank in range(1, min(top, len(labels)) + 1):
        best, suffix = priorities.argmax(axis=1), f"_{rank}" if rank > 1 else ""
        columns[f"prediction{suffix}"] = labels[best]
        columns[f"probability{suffix}"] = probabilities[rows, best]
        priorities[rows, best] = -1
    return columns


class TablePredictor:
    """The methods of `TableModel` that predict, and the attributes that they need."""

    classes_: Array
    layout_: Layout
    classifier_: "ProbabilisticClassifier"
    rule_: "DecisionRule | None"

    @property
    def _encoding(self) -> Encoding:
        raise NotImplementedError

    def answers(self, X: Any, *, top: int = 1, tally: Tally | None = None) -> pd.DataFrame:
        """Return the columns ``prediction`` and ``probability``, with a row for each of X.

        Parameters
        ----------
        X : data frame, dict, list of dicts, Table, array or sparse matrix
            Columns that have names are matched by them. A pandas index is kept.
        top : int, default=1
            Add ``prediction_2``, ``probability_2`` and so on, up to the number of classes.
        tally : Tally, default=None
            Counts cells that were missing, respelled or never seen, and measures drift. Without
            one, values never seen and drift give warnings.

        Returns
        -------
        DataFrame
            With `reject`, it also has ``best_guess``: the class that ``probability`` is of.
        """
        if not isinstance(top, Integral) or top < 1:
            raise ValueError(f"top must be a whole number from 1 up; got {top!r}.")
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self._answer_columns(X, top, tally), index, copy=False)

    def predict(self, X: Any) -> Array:
        """Return each row's likeliest label or, if it is rejected, "unknown"."""
        return self._answer_columns(X, 1, None)["prediction"]

    def predict_proba(self, X: Any, *, tally: Tally | None = None) -> Array:
        """Return each row's probabilities, in the order of `classes_`."""
        return np.vstack([part for part, _ in self._scored(X, tally, rejecting=False)])

    def _scored(
        self, X: Any, tally: Tally | None, rejecting: bool = True
    ) -> Iterator[tuple[Array, Array]]:
        """Yield each batch's probabilities and which rows are rejected; no rows make one batch."""
        encoding = self._encoding
        rows, n_classes = as_rows(X.X if isinstance(X, Table) else X), len(self.classes_)
        if isinstance(rows, pd.DataFrame):
            rows = conform(rows, self.layout_)
        for batch in encoding.batches(rows, tally, min_width=n_classes):
            rejected = np.zeros(batch.shape[0], bool)
            if not len(rejected):
                yield np.empty((0, n_classes)), rejected
                continue
            probabilities = self.classifier_.predict_proba(batch)
            if rejecting and self.rule_ is not None:
                rejected = self.rule_.rejected(batch, probabilities=probabilities)
            yield probabilities, rejected

    def _answer_columns(self, X: Any, top: int, tally: Tally | None) -> dict[str, Array]:
        parts = [self._ranked(*scored, top) for scored in self._scored(X, tally)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _ranked(self, probabilities: Array, rejected: Array, top: int) -> dict[str, Array]:
        columns = ranked_columns(self.classes_, probabilities, top)
        if self.rule_ is not None:
            columns["best_guess"] = columns["prediction"]
            columns["prediction"] = columns["prediction"].astype(object)
            columns["prediction"][rejected] = self.rule_.unknown_label_
        return columns


@dataclass(eq=False, kw_only=True)
class LoadedPredictor(TablePredictor):
    """Only that much of a saved `TableModel`."""

    classes_: Array
    layout_: Layout
    encoding: Encoding
    classifier_: "ProbabilisticClassifier"
    rule_: "DecisionRule | None"

    @property
    def _encoding(self) -> Encoding:
        return self.encoding
