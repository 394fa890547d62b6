"""A saved model's answers to a stream of rows, and what was noticed on the way."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from ecoc._output import csv_cell
from ecoc._typing import Array, Matrix
from ecoc._wording import counted, quoted
from ecoc.data import Chunk, Layout, as_number, as_text, is_missing, is_number
from ecoc.tabular._predictor import TablePredictor, ranked_columns
from ecoc.tabular.encoding import Spellings, Tally

_DECIMALS = 4
#: How many classes are named whose recall is this far below the accuracy.
_MOST_NAMED, _LAG = 3, 0.1


def table_model_in(model: object) -> TablePredictor | None:
    """Return the table model that `model` is or that a decision rule wraps, or None."""
    while model is not None and not isinstance(model, TablePredictor):
        model = getattr(model, "estimator_", getattr(model, "estimator", None))
    return model


class Scoring:
    """Answers chunks of a file, and keeps count across them.

    The model is a table model, a `DecisionRule` around one, or a classifier or rule that was fitted
    on named columns of numbers. `name` stands for it in messages.
    """

    def __init__(self, model: Any, top: int = 1, name: str = "The file") -> None:
        self._model, self._table_model, self._top = model, table_model_in(model), top
        if self._table_model is not None:
            self.layout: Layout = self._table_model.layout_
        elif hasattr(model, "feature_names_in_") and hasattr(model, "classes_"):
            columns = list(model.feature_names_in_)
            self.layout = Layout(columns=columns, target=None, numeric=columns)
        else:
            raise ValueError(
                f"{name} holds a bare {type(model).__name__}, which knows no columns by name. Use "
                "it through ecoc.load, or name a model made by `ecoc fit` or from a DataFrame."
            )
        self._classes = np.asarray(model.classes_)
        self._labels = Spellings([as_text(label) for label in self._classes])
        self._tally = Tally()
        self._file_notes: list[str] = []
        self._n_rows = self._n_rejected = 0
        #: The labelled rows of each class and those answered rightly. Last come unknown classes.
        self._counts, self._n_right = np.zeros((2, len(self._classes) + 1), int)

    def answers(self, chunks: Iterable[Chunk]) -> Iterator[pd.DataFrame]:
        """Yield each chunk's identifiers and answers, side by side."""
        for chunk in chunks:
            if isinstance(self._model, TablePredictor):
                answers = self._model.answers(chunk.X, top=self._top, tally=self._tally)
            else:
                answers = self._estimator_answers(chunk.X)
            self._count(chunk, answers["prediction"])
            carried = chunk.identifiers.set_axis(answers.index)
            clashes = {name: f"input_{name}" for name in carried if name in answers}
            yield pd.concat([carried.rename(columns=clashes), answers], axis=1)

    def _estimator_answers(self, X: Matrix) -> pd.DataFrame:
        """The estimator's own answer comes first, which under costs need not be the likeliest."""
        model = self._model
        if not hasattr(model, "predict_proba"):
            return pd.DataFrame({"prediction": model.predict(X)})
        if self._table_model is None:
            probabilities = model.predict_proba(X)
        else:
            probabilities = self._table_model.predict_proba(X, tally=self._tally)
        is_rule = hasattr(model, "cost")
        predictions = model.predict(X, probabilities=probabilities) if is_rule else model.predict(X)
        answered, rows = self._class_indices(predictions), np.arange(len(predictions))
        priority = probabilities.copy()
        priority[rows[answered >= 0], answered[answered >= 0]] = np.inf
        columns = ranked_columns(self._classes, probabilities, self._top, priority)
        if getattr(model, "reject", None) is not None:
            columns["best_guess"] = columns["prediction"]
        return pd.DataFrame(columns | {"prediction": predictions})

    def _class_indices(self, predictions: Array | pd.Series) -> Array:
        return np.asarray(pd.Index(self._classes, dtype=object).get_indexer(predictions))

    def _count(self, chunk: Chunk, predictions: pd.Series) -> None:
        self._file_notes += chunk.notes
        answered = self._class_indices(predictions)
        self._n_rows += len(answered)
        self._n_rejected += int((answered < 0).sum())
        if chunk.y is not None:
            labels = self._as_in_training(chunk.y)
            labelled = labels.notna().to_numpy()
            truth = self._labels.find(labels[labelled], self._tally, self.layout.target or "label")
            # A class that the model does not know is rightly answered as unknown: both are -1.
            np.add.at(self._counts, truth, 1)
            np.add.at(self._n_right, truth[truth == answered[labelled]], 1)

    def _as_in_training(self, labels: pd.Series) -> pd.Series:
        """Where the classes are numbers, +1 is 1 and NA is no label."""
        known = {as_number(text): text for text in map(as_text, self._classes)}
        if len(known) < len(self._classes) or not all(map(is_number, known)):
            return labels
        distinct = (text for text in labels.dropna().unique() if not is_missing(text))
        return labels.map({text: known.get(as_number(text), text) for text in distinct})

    def notes(self) -> list[str]:
        """Return what a user should hear about the rows so far, with the accuracy last."""
        lines = [*dict.fromkeys(self._file_notes), *self._tally.notes()]
        rule = getattr(self._model, "rule_", self._model)
        if (unknown := getattr(rule, "unknown_label_", None)) is not None:
            rows = counted(self._n_rows, "row")
            lines.append(f"Answered {unknown} for {self._n_rejected:,} of {rows}.")
        if n_labelled := int(self._counts.sum()):
            n_right = int(self._n_right.sum())
            lines += self._class_notes(n_right / n_labelled) if n_right < n_labelled else []
            rows = counted(n_labelled, "labelled row")
            lines.append(f"Accuracy: {n_right / n_labelled:.4f} ({n_right:,} of {rows})")
        return lines

    def _class_notes(self, accuracy: float) -> Iterator[str]:
        """One accuracy would hide that rare classes are missed."""
        present = np.flatnonzero(self._counts)
        recalls = self._n_right[present] / self._counts[present]
        names = [*map(quoted, self._classes), "classes new to the model"]
        lagging = [present[j] for j in np.argsort(recalls) if recalls[j] < accuracy - _LAG]
        if lagging:
            worst = [
                f"{names[c]} ({self._n_right[c]:,} of {self._counts[c]:,} right)"
                for c in lagging[:_MOST_NAMED]
            ]
            more = "; `ecoc evaluate` has every class" * (self._model is self._table_model)
            yield f"Most often missed: {', '.join(worst)}{more}."
        yield f"Balanced accuracy: {recalls.mean():.4f} (the mean over the classes)"


def write_csv(
    frames: Iterable[pd.DataFrame], file: IO[str], show: Callable[[str], str] = str
) -> None:
    """Write frames under one header; each piece of text goes through `show`."""

    def cells(column: pd.Series, is_first: bool) -> list[str]:
        is_probability = "probability" in column.name and column.dtype.kind == "f"
        # Spelling a number is slow, and few distinct ones are left after rounding.
        codes, values = pd.factorize(column.round(_DECIMALS) if is_probability else column)
        texts = list(map(str, values.tolist()))
        if not "".join(texts).replace(".", "").isalnum():
            texts = [show(csv_cell(text, is_first=is_first)) for text in texts]
        return list(np.array([*texts, ""], dtype=object)[codes].tolist())

    for number, frame in enumerate(frames):
        if number == 0:
            names = (show(csv_cell(name, is_first=not j)) for j, name in enumerate(frame))
            file.write(",".join(names) + "\n")
        columns = [cells(column, not j) for j, (_, column) in enumerate(frame.items())]
        file.write("".join(",".join(row) + "\n" for row in zip(*columns, strict=True)))
