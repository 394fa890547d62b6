"""One column's content, as the evidence for its role."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data.cells import to_numbers, to_text

_SAMPLE = 500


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
        return to_numbers(self.cells, self.decimal)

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
        """The share of numbers among numbers and words, from a sample: words parse slowly."""
        if self.cells.dtype.kind in "biuf":
            return 1.0
        filled = self.cells.dropna() if self.cells.hasnans else self.cells
        numbers, is_word = to_numbers(filled.iloc[:: len(filled) // _SAMPLE + 1], self.decimal)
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
            return len(self.numbers) >= 9 * n_words and len(np.unique(self.numbers)) > 12
        return len(self.numbers) >= 3 * n_words

    @cached_property
    def counts(self) -> pd.Series:
        """How often each value occurs, missing ones aside."""
        return (pd.Series(self.numbers) if self.is_numeric else self.text).value_counts(sort=False)

    @property
    def n_distinct(self) -> int:
        """How many different values there are."""
        return len(self.counts)

    @property
    def n_labels(self) -> int:
        """How many classes the column would give, in which 1.1 and 1.10 differ."""
        return self.text.nunique()

    @cached_property
    def n_filled(self) -> int:
        """How many cells have a value."""
        return len(self.numbers) if self.is_numeric else int(self.text.count())
