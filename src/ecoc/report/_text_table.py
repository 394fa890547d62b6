"""A table of strings, which the terminal, LaTeX, Markdown and HTML then only lay out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

Cells = TypeVar("Cells", pd.Series, pd.DataFrame)

ABSENT = "-"


@dataclass(frozen=True, eq=False)
class TextTable:
    title: str
    note: str
    #: Strings. The first `n_labels` columns name the row, and the others hold figures.
    cells: pd.DataFrame
    n_labels: int = 1
    #: The (row, column) positions to set in bold.
    best: set[tuple[int, int]] = field(default_factory=set)

    def rows(self) -> Iterator[list[tuple[str, bool]]]:
        """Yield each row's cells, with whether each is bold."""
        for i, row in enumerate(self.cells.to_numpy()):
            yield [(cell, (i, j) in self.best) for j, cell in enumerate(row)]


def formatted(values: Cells, pattern: str | Callable[[float], str]) -> Cells:
    """Turn a Series or a DataFrame into strings, with a dash for what is undefined."""
    write = pattern.format if isinstance(pattern, str) else pattern
    return values.map(lambda value: ABSENT if pd.isna(value) else write(value)).astype(str)


def labelled(
    cells: pd.DataFrame, title: str, note: str, best: ArrayLike | None = None
) -> TextTable:
    """Make a table whose labels are the index of `cells`; `best` is a mask of the same shape."""
    n_labels = cells.index.nlevels
    bold = [] if best is None else np.argwhere(np.asarray(best)).tolist()
    cells = cells.reset_index(allow_duplicates=True)
    return TextTable(title, note, cells, n_labels, {(i, j + n_labels) for i, j in bold})


def records(counts: pd.DataFrame) -> pd.Series:
    """Write wins, ties and losses as ``5/1/3``."""
    wins, ties, losses = (counts[name].astype(str) for name in ("win", "tie", "loss"))
    return wins + "/" + ties + "/" + losses
