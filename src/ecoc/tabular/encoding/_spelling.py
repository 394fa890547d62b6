"""Matching cells to the values seen in training."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import quoted
from ecoc.tabular.encoding._frames import cell_text
from ecoc.tabular.encoding._tally import Tally

#: In place of an index: a value that is not known, and an empty cell where none was known.
UNKNOWN, EMPTY = -1, -2
_COMMON = 5
# A column of whole numbers comes back from many tools as 1.0, 2.0 and so on.
_WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
_LEADING_ZEROS = re.compile(r"^0+(?=\d+$)")


class Spellings:
    """Known values, found as typed or, where only one fits, whatever their case and spacing.

    With `are_codes`, 1234.0 is "1234", and so is "01234" unless both are known.
    """

    def __init__(self, values: Sequence[str], are_codes: bool = False) -> None:
        self._values, self._are_codes = values, are_codes
        self._exact = {value: index for index, value in enumerate(values)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        indices: dict[str, int] = {}
        for index, key in enumerate(map(self._key, self._values)):
            indices[key] = UNKNOWN if key in indices else index
        return indices

    def _key(self, text: str) -> str:
        return _LEADING_ZEROS.sub("", _loosened(text)) if self._are_codes else _loosened(text)

    def find(self, cells: pd.Series, tally: Tally, column: str) -> Array:
        """Return each cell's index among the values, or -1."""
        rows, distinct = pd.factorize(cells, use_na_sentinel=False)
        found = np.array(self.match(distinct.tolist(), rows, tally, column), np.intp)
        return np.maximum(found, UNKNOWN)[rows]

    def match(
        self, cells: list[object], rows: Array, tally: Tally, column: str, unknown: str = "unseen"
    ) -> list[int]:
        """Return each cell's index among the values, or UNKNOWN or EMPTY.

        `rows` holds the place in `cells` of each row's cell, so that rows can be counted.
        """
        found = [self._exact.get(cell, UNKNOWN) if type(cell) is str else UNKNOWN for cell in cells]
        if UNKNOWN not in found:
            return found
        counts, spelled = np.bincount(rows).tolist(), code_text if self._are_codes else cell_text
        for place in [place for place, index in enumerate(found) if index == UNKNOWN]:
            if (text := spelled(cells[place])) in self._exact:
                found[place] = self._exact[text]
            elif (index := self._loose.get(self._key(text), UNKNOWN)) >= 0:
                found[place] = index
                example = f"{quoted(text)} to {quoted(self._values[index])}"
                tally.add("respelled", column, counts[place], example)
            else:
                found[place] = UNKNOWN if text else EMPTY
                tally.add(unknown, column, counts[place], quoted(text) if text else "an empty one")
        return found


def code_text(cell: object) -> str:
    """Spell a code in one way, whether it comes as 1234, 1234.0 or "1234"."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell_text(cell).strip().removesuffix(".0")


def without_slips(counts: Counter[str]) -> Counter[str]:
    """Drop from value counts each spelling that occurs once beside a common one of the same text.

    A spelling that recurs may be meant, as in the chords CM and Cm.
    """
    once = [text for text, count in counts.items() if count == 1]
    common = {_loosened(text) for text, count in counts.items() if once and count >= _COMMON}
    return counts - Counter(text for text in once if common and _loosened(text) in common)


def _loosened(text: str) -> str:
    words = " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")
    return _WHOLE.sub(r"\1", words)
