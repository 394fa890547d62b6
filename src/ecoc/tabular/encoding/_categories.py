"""Columns of recurring values, as 0/1 columns or as class frequencies."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ecoc._typing import Array
from ecoc.tabular.encoding._frames import Cells, cell_text
from ecoc.tabular.encoding._spelling import EMPTY, Spellings, code_text, without_slips
from ecoc.tabular.encoding._tally import Tally

#: Up to so many values, each has a 0/1 column. Past it, only those that recur do; and if more
#: than this recur, the values become class frequencies.
FEW_VALUES = 50
#: The most 0/1 columns for one column of the table, and the most values with class frequencies.
MAX_INDICATORS, MAX_VALUES = 2000, 200_000
#: Class frequencies hide how a value interacts with other columns, so the commonest values keep
#: their 0/1 columns too, if they have rows enough to show that.
_COMMONEST, _LEAST_ROWS = 20, 10


@dataclass(frozen=True, eq=False, kw_only=True)
class CategoryColumn:
    name: str
    #: The known values. The empty string stands for a missing cell.
    categories: list[str]
    #: For each of them, its place among the 0/1 columns of all category columns, or -1.
    indicators: Array
    #: Of shape (n_categories, width), where the width may be 0. Other values get zeros.
    frequencies: Array
    #: How many values were too rare to be known.
    n_rare: int
    #: Whether the values were declared to be codes, which may arrive as numbers.
    are_codes: bool

    def __post_init__(self) -> None:
        shape = (len(self.categories),)
        if self.indicators.shape != shape or self.frequencies.shape[:-1] != shape:
            raise ValueError(f"The encoding of {self.name!r} does not match its values.")

    @classmethod
    def learn(
        cls, cells: Cells, name: str, *, are_codes: bool, width: int, first_indicator: int
    ) -> Self:
        """Choose the values. With many, leave room for `width` class frequencies of each."""
        counts = _value_counts(cells, name, are_codes)
        ranked = sorted(counts, key=lambda value: (-counts[value], value))
        n_recurring = sum(count > 1 for count in counts.values())
        if not (width := width if n_recurring > FEW_VALUES else 0) and len(ranked) > FEW_VALUES:
            ranked = ranked[: max(1, n_recurring)]
        categories = sorted(ranked[: MAX_VALUES if width else MAX_INDICATORS])
        common = (value for value in ranked[:_COMMONEST] if counts[value] >= _LEAST_ROWS)
        indicated = set(common if width else categories)
        has_indicator = np.array([value in indicated for value in categories])
        return cls(
            name=name,
            categories=categories,
            indicators=np.where(has_indicator, first_indicator + has_indicator.cumsum() - 1, -1),
            frequencies=np.zeros((len(categories), width), np.float32),
            n_rare=len(counts) - len(categories),
            are_codes=are_codes,
        )

    @cached_property
    def n_indicators(self) -> int:
        return int(np.count_nonzero(self.indicators >= 0))

    @property
    def empty_index(self) -> int:
        return self.categories.index("") if "" in self.categories else EMPTY

    @property
    def least_count(self) -> int:
        """How often a value had to occur in training to be known."""
        return 2 if self.n_rare and not self.frequencies.size else 1

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.categories, self.are_codes)

    def extended(self, cells: Cells, first_indicator: int) -> Self:
        """Return a copy with 0/1 columns for the values in these cells that are not yet known."""
        counts = _value_counts(cells, self.name, self.are_codes)
        values = [value for value, _ in counts.most_common()]
        found = self.spellings.match([*values], np.arange(len(values)), Tally(), self.name)
        new = [value for value, index in zip(values, found, strict=True) if index < 0]
        if len(self.categories) + len(new) > FEW_VALUES:
            new = [value for value in new if counts[value] > 1][:FEW_VALUES]
        new = new[: max(0, MAX_INDICATORS - self.n_indicators)]
        return replace(
            self,
            categories=self.categories + new,
            indicators=np.append(self.indicators, first_indicator + np.arange(len(new))),
            frequencies=np.pad(self.frequencies, ((0, len(new)), (0, 0))),
        )


def find_categories(columns: list[CategoryColumn], cells: Cells, tally: Tally) -> Array:
    """Return, by row and column, the index among the categories, or UNKNOWN or EMPTY."""
    values, places = cells.factorized([column.name for column in columns])
    found, starts = list[int](), list[int]()
    for column, distinct, rows in zip(columns, values, places, strict=True):
        starts.append(len(found))
        # Among many values, new ones are to be expected.
        unknown = "rare" if column.n_rare or column.frequencies.size else "unseen"
        found += column.spellings.match(distinct, rows, tally, column.name, unknown)
    return np.array(found, np.int32)[places.T + np.array(starts, np.int32)]


def _value_counts(cells: Cells, name: str, are_codes: bool) -> Counter[str]:
    (values,), (rows,) = cells.factorized([name])
    counts: Counter[str] = Counter()
    for value, count in zip(values, np.bincount(rows).tolist(), strict=True):
        counts[code_text(value) if are_codes else cell_text(value)] += count
    return without_slips(counts)
