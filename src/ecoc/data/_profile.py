"""One column's content, as the evidence for its role."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import quoted
from ecoc.data._cells import distinct_texts, may_have_unit, split_unit, to_numbers, to_text
from ecoc.data._dates import CLOCK, date_forms, is_clock

_SAMPLE = 500
#: More whole numbers than this are no longer a handful of categories.
FEW_VALUES = 12
#: Units that are often written without a space. Any other needs one, or a fraction before it.
_JOINED_UNITS = re.compile(
    r"[kmcμn]?[gmlsvw]|lb|oz|ft|in|mi|h|hr|min|[kmgt]b|[kmg]?hz|°[cf]?|\"|[kcm]?m[23]", re.I
)
#: Scripts without spaces, from kana to Han and Thai, count a word to every two characters.
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]{2}|(?<!\S)\W?[^\W\d_]{2}")


@dataclass(frozen=True, eq=False)
class Column:
    """A column of cells. What is asked of it is computed once, when first needed."""

    name: str
    cells: pd.Series
    decimal: str
    declared_text: bool = False

    @cached_property
    def parsed(self) -> tuple[Array, Array]:
        """The cells as numbers, and a mask of those that are words."""
        return to_numbers(self.cells, self.decimal, self.unit)

    @cached_property
    def _sample(self) -> pd.Series:
        """Some filled cells from all over the column: words parse slowly."""
        filled = self.cells.dropna() if self.cells.hasnans else self.cells
        return filled.iloc[:: len(filled) // _SAMPLE + 1]

    @cached_property
    def _units(self) -> list[str]:
        """The units, commonest first, if most cells are measurements such as ``31.25 kg``."""
        if self.cells.dtype.kind in "biuf" or self.declared_text:
            return []
        cells = list(map(str, self._sample.unique()))
        parts = [(cell, *split_unit(cell)) for cell in cells if may_have_unit(cell)]
        parts = [part for part in parts if part[2]]
        units = [unit for unit, _ in Counter(unit for *_, unit in parts).most_common()]
        if 10 * len(parts) <= len(cells) or len(parts) < 2 or len(units) > 6:
            return []
        sizes, bare = (self._sizes(texts) for texts in ([part[1] for part in parts], cells))
        is_varied = len(parts) > FEW_VALUES
        if 2 * (len(parts) + is_varied * len(bare)) <= len(cells):
            return []
        # Bare numbers of another size are in another unit, as 850 is beside "1.2 kg" or "1.2k".
        if len(bare) >= 3 and len(sizes) and not 0.2 < np.median(bare) / np.median(sizes) < 5:
            units.append("")
        is_spaced = all(len(cell.split()) > 1 for cell, _, _ in parts)
        has_fractions = any(self.decimal in number for _, number, _ in parts)
        is_measured = is_spaced or has_fractions or all(map(_JOINED_UNITS.fullmatch, units))
        return units if is_measured and (len(units) == 1 or is_varied) else []

    def _sizes(self, texts: list[str]) -> Array:
        sizes = abs(to_numbers(pd.Series(texts, dtype=object), self.decimal)[0])
        return np.asarray(sizes[sizes > 0])

    @property
    def unit(self) -> str:
        """The unit that follows the numbers, or ""."""
        return self._units[0] if self._units else ""

    def refuse_mixed_units(self, option: str) -> None:
        """Stop if the numbers come in two units or currencies."""
        units = self._units
        if not units and self.cells.dtype.kind == "O" and self.is_numeric:
            units = sorted(set("$€£¥₹").intersection("".join(map(str, self._sample))))
        if units[1:]:
            other = quoted(units[1]) if units[1] else "none, on numbers of another size"
            raise ValueError(
                f"column {quoted(self.name)} mixes the units {quoted(units[0])} and {other}. "
                f"Convert it to one, or read it as words with {option}."
            )

    @cached_property
    def numbers(self) -> Array:
        """The cells that are numbers."""
        numbers, _ = self.parsed
        missing = np.isnan(numbers)
        return numbers[~missing] if missing.any() else numbers

    @cached_property
    def text(self) -> pd.Series:
        """The cells as text."""
        return to_text(self.cells)

    @cached_property
    def is_whole(self) -> bool:
        """Whether no number has a fraction."""
        return bool((self.numbers == np.rint(self.numbers)).all())

    @cached_property
    def number_share(self) -> float:
        """The share of numbers among numbers and words."""
        if self.cells.dtype.kind in "biuf":
            return 1.0
        numbers, is_word = to_numbers(self._sample, self.decimal, self.unit)
        n_numbers = np.count_nonzero(~np.isnan(numbers))
        return n_numbers / (n_numbers + np.count_nonzero(is_word)) if is_word.any() else 1.0

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column is numbers. A few words among measurements are faults in it."""
        if self.declared_text or self.number_share < 0.5:
            return False
        n_words = int(self.parsed[1].sum())
        if n_words == 0:
            return len(self.numbers) > 0
        # Among a few whole numbers, a word such as "5+" is one more category.
        if self.is_whole:
            return len(self.numbers) >= 9 * n_words and len(np.unique(self.numbers)) > FEW_VALUES
        return len(self.numbers) >= 3 * n_words

    @cached_property
    def words(self) -> pd.Series:
        """How often each cell occurs that is neither a number nor missing, commonest first."""
        return to_text(self.cells[self.parsed[1]]).value_counts()

    @cached_property
    def date_form(self) -> str | None:
        """A format that reads the cells as dates or as times of day, if there is one."""
        if self.is_numeric:
            return None
        texts = to_text(self._sample)
        return CLOCK if is_clock(texts) else next(iter(date_forms(texts)), None)

    @cached_property
    def is_free_text(self) -> bool:
        """Whether the cells are sentences: several words each, and too varied to be categories."""
        if self.is_numeric:
            return False
        is_varied = 2 * self.n_distinct > self.n_filled >= 8
        if not (is_varied or self.n_distinct > 100) or self.date_form:
            return False
        n_words = np.mean([len(_WORD.findall(str(cell)[:200])) for cell in self._sample])
        if n_words < 2.5 or (n_words < 5 and self.name.lower().endswith("name")):
            return False
        return bool(is_varied or n_words >= 5)

    @cached_property
    def codes(self) -> Array:
        """Each cell's place among the distinct values, which rise if numbers; -1 if missing."""
        if not self.is_numeric:
            return self._text_codes[0]
        return np.asarray(pd.factorize(self._values, sort=isinstance(self._values, np.ndarray))[0])

    @cached_property
    def _text_codes(self) -> tuple[Array, pd.Index]:
        """``pd.factorize(self.text)``, without spelling out every cell."""
        places, distinct = distinct_texts(self.cells)
        codes, values = pd.factorize(distinct)
        return codes[places], values

    @cached_property
    def _values(self) -> pd.Series | Array:
        is_exact = self.cells.dtype.kind == "f" or abs(self.numbers).max(initial=0) < 2**53
        return self.parsed[0] if is_exact else self.cells  # Long integers collide as floats.

    @property
    def is_mostly_one_value(self) -> bool:
        """Whether one value fills most cells, as zero does among counts of a word."""
        return bool(self.n_filled >= 8 and 2 * self.counts.max() > self.n_filled)

    @property
    def has_class_per_row(self) -> bool:
        """Whether as a target the column would give nearly every row a class of its own."""
        return self.n_filled >= 8 and self.n_distinct >= 0.9 * self.n_filled

    @cached_property
    def counts(self) -> pd.Series:
        """How often each value occurs, missing ones aside."""
        if self.is_numeric:
            return pd.Series(self._values).value_counts(sort=False)
        codes, values = self._text_codes
        return pd.Series(np.bincount(codes + 1, minlength=1)[1:], values)

    @property
    def n_distinct(self) -> int:
        """How many different values there are."""
        return len(self.counts)

    @property
    def n_labels(self) -> int:
        """How many classes the column would give, in which 1.1 and 1.10 differ."""
        return len(self._text_codes[1])

    @cached_property
    def n_filled(self) -> int:
        """How many cells have a value."""
        return len(self.numbers) if self.is_numeric else int(self.counts.sum())
