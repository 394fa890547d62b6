"""Matching text to the values seen in training, and counting what did not match as typed."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ecoc._typing import Array

_SENTENCES = {
    "filled": "{cells} empty or infinite, and took a typical value",
    "far": "{cells} far outside the training values; check the units and the decimal mark",
    "respelled": "{cells} matched despite the spelling, such as {example}",
    "unseen": "{cells} never seen in training, such as {example}",
    "rare": "{cells} rare or never seen in training, such as {example}",
}
_MOST_LINES = 8
_COMMON = 5


class Tally:
    """Counts, over any number of batches, of the cells that could not be taken as given."""

    def __init__(self) -> None:
        #: By (kind, column); the kinds are "filled", "far", "respelled", "unseen" and "rare".
        self.counts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], str] = {}

    def add(self, kind: str, column: str, count: int, example: str = "") -> None:
        self.counts[kind, column] += count
        self._examples.setdefault((kind, column), example)

    def notes(self, *kinds: str) -> list[str]:
        """Return a sentence for each of the largest counts, of these kinds or of all."""
        lines = []
        for kind in kinds or _SENTENCES:
            found = [(key[1], n) for key, n in self.counts.most_common() if key[0] == kind]
            for column, count in found[:_MOST_LINES]:
                cells = f"{count:,} cells were" if count > 1 else "1 cell was"
                what = _SENTENCES[kind].format(cells=cells, example=self._examples[kind, column])
                lines.append(f"Column {column!r}: {what}.")
            if rest := found[_MOST_LINES:]:
                lines.append(f"Likewise {sum(n for _, n in rest):,} in {len(rest)} more columns.")
        return lines


class Spellings:
    """Known values, found as typed or, where only one fits, whatever their case and spacing."""

    def __init__(self, values: Sequence[str]) -> None:
        self._values = values
        self._exact = {value: index for index, value in enumerate(values)}
        self._loose: dict[str, int] = {}
        for index, key in enumerate(map(_loosened, values)):
            self._loose[key] = -1 if key in self._loose else index

    def find(self, cells: pd.Series, tally: Tally, column: str, unknown: str = "unseen") -> Array:
        """Return each string's index among the values, or -1."""
        codes, distinct = pd.factorize(cells)
        texts = distinct.tolist()
        found = np.array([self._exact.get(text, -1) for text in texts], dtype=np.intp)
        counts = np.bincount(codes).tolist()
        for place in np.flatnonzero(found < 0):
            text = texts[place]
            found[place] = index = self._loose.get(_loosened(text), -1)
            if index >= 0:
                tally.add(
                    "respelled", column, counts[place], f"{text!r} to {self._values[index]!r}"
                )
            else:
                tally.add(unknown, column, counts[place], repr(text) if text else "an empty one")
        return found[codes]


def without_slips(counts: pd.Series) -> pd.Series:
    """Drop from value counts each spelling that occurs once beside a common one of the same text.

    A spelling that recurs may be meant, as in the chords CM and Cm.
    """
    common = {_loosened(text) for text in counts.index[counts >= _COMMON]}
    once = counts.index[counts == 1] if common else []
    return counts.drop([text for text in once if _loosened(text) in common])


def _loosened(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    # A column of whole numbers comes back from many tools as 1.0, 2.0 and so on.
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", words)
