"""A model's answers to a stream of rows, and what was noticed on the way."""

import csv
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from ecoc._output import spreadsheet_safe
from ecoc.data import Chunk
from ecoc.data.wording import counted
from ecoc.tabular.encoding import Spellings, Tally
from ecoc.tabular.model import TableModel

_DECIMALS = 4


class Scoring:
    """Answers chunks of a file, and keeps count across them."""

    def __init__(self, model: TableModel, top: int = 1) -> None:
        self._model, self._top = model, top
        self._labels = Spellings([str(label) for label in model.classes_])
        self._tally = Tally()
        self._file_notes: list[str] = []
        self.n_rows = self.n_rejected = self.n_labelled = self.n_right = 0

    def answers(self, chunks: Iterable[Chunk]) -> Iterator[pd.DataFrame]:
        """Yield each chunk's identifiers and answers, side by side."""
        for chunk in chunks:
            answers = self._model.answers(chunk.X, top=self._top, tally=self._tally)
            self._count(chunk, answers["prediction"])
            carried = chunk.identifiers.set_axis(answers.index)
            clashes = {name: f"input_{name}" for name in carried if name in answers}
            yield pd.concat([carried.rename(columns=clashes), answers], axis=1)

    def _count(self, chunk: Chunk, predictions: pd.Series) -> None:
        self._file_notes += chunk.notes
        answered = pd.Index(self._model.classes_, dtype=object).get_indexer(predictions)
        self.n_rows += len(answered)
        self.n_rejected += int((answered < 0).sum())
        if chunk.y is not None:
            labelled = chunk.y.notna().to_numpy()
            truth = self._labels.find(
                chunk.y[labelled], self._tally, self._model.layout_.target or "label"
            )
            # A class that the model does not know is rightly answered as unknown: both are -1.
            self.n_labelled += len(truth)
            self.n_right += int((truth == answered[labelled]).sum())

    def notes(self) -> list[str]:
        """Return what a user should hear about the rows so far, with the accuracy last."""
        lines = [*dict.fromkeys(self._file_notes), *self._tally.notes()]
        if self._model.rule_ is not None:
            unknown = self._model.rule_.unknown_label_
            lines.append(
                f"Answered {unknown} for {self.n_rejected:,} of {counted(self.n_rows, 'row')}."
            )
        if self.n_labelled:
            share, rows = self.n_right / self.n_labelled, counted(self.n_labelled, "labelled row")
            lines.append(f"Accuracy: {share:.4f} ({self.n_right:,} of {rows})")
        return lines


def write_csv(
    frames: Iterable[pd.DataFrame], file: IO[str], show: Callable[[str], str] = str
) -> None:
    """Write frames under one header; each piece of text goes through `show`."""
    writer = csv.writer(file, lineterminator="\n")

    def safe(value: Any) -> str:
        # Before Python 3.13, the writer leaves a lone carriage return unquoted.
        return show(spreadsheet_safe(str(value)).replace("\r\n", "\n").replace("\r", "\n"))

    def cells(column: pd.Series) -> list[Any]:
        is_chance = column.name.startswith("probability") and column.dtype.kind == "f"
        # Spelling a number is slow, and few distinct ones are left after rounding.
        codes, values = pd.factorize(column.round(_DECIMALS) if is_chance else column)
        texts = map(str if is_chance else safe, values.tolist())
        return list(np.array([*texts, ""], dtype=object)[codes].tolist())

    for number, frame in enumerate(frames):
        if number == 0:
            writer.writerow(map(safe, frame))
        writer.writerows(zip(*(cells(column) for _, column in frame.items()), strict=True))
