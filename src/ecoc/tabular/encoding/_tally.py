"""What was noticed while encoding, over any number of batches."""

import inspect
import warnings
from collections import Counter
from traceback import walk_stack

import pandas as pd

from ecoc.tabular.encoding._drift import DriftCounts, DriftWarning

_SENTENCES = {
    "filled": "{cells} empty or infinite, and took a typical value",
    "respelled": "{cells} matched despite the spelling, such as {example}",
    "unseen": "{cells} never seen in training, such as {example}",
    "rare": "{cells} rare or never seen in training, such as {example}",
    "outside": "{cells} outside the dates of training, {example}",
}
_MOST_LINES = 8


class Tally:
    """Counts of the cells that could not be taken as given, and of where the others fell."""

    def __init__(self) -> None:
        #: By (kind, column); the kinds are "filled", "respelled", "unseen", "rare" and "outside".
        self.counts: Counter[tuple[str, str]] = Counter()
        self.drift_counts = DriftCounts()
        self._examples: dict[tuple[str, str], str] = {}

    def add(self, kind: str, column: str, count: int, example: str = "") -> None:
        self.counts[kind, column] += count
        self._examples.setdefault((kind, column), example)

    def notes(self, *kinds: str) -> list[str]:
        """Return a sentence for each of the largest findings, of these kinds or of all.

        Beside the kinds that are counted there is "drift".
        """
        lines = []
        for kind in kinds or ("drift", *_SENTENCES):
            lines += self.drift_counts.sentences() if kind == "drift" else self._sentences(kind)
        return lines

    def drift(self) -> pd.DataFrame:
        """Return each column's ``distance`` from training, whether it ``drifted``, and how.

        The distance is the share of the rows that would have to change, from 0 to 1. ``change``
        is a few words, or empty if the column has not drifted.
        """
        return self.drift_counts.by_column()

    def warn(self) -> None:
        """Warn of drift, of values never seen and of dates outside those of training."""
        if drifted := self.notes("drift"):
            warnings.warn(" ".join(drifted), DriftWarning, stacklevel=_users_level())
        if self.counts and (others := self.notes("unseen", "outside")):
            warnings.warn(" ".join(others), stacklevel=_users_level())

    def _sentences(self, kind: str) -> list[str]:
        found = [(key[1], count) for key, count in self.counts.most_common() if key[0] == kind]
        lines = []
        for column, count in found[:_MOST_LINES]:
            cells = f"{count:,} cells were" if count > 1 else "1 cell was"
            what = _SENTENCES[kind].format(cells=cells, example=self._examples[kind, column])
            lines.append(f"Column {column!r}: {what}.")
        if rest := found[_MOST_LINES:]:
            lines.append(f"Likewise {sum(n for _, n in rest):,} in {len(rest)} more columns.")
        return lines


def _users_level() -> int:
    """Return the stack level, from the caller, of the first frame outside ecoc and scikit-learn."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe())
    )
    inside = ("ecoc.", "sklearn.")
    return next((level for level, name in enumerate(modules) if not name.startswith(inside)), 1)
