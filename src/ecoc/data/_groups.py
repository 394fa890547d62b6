"""Columns that tie rows together, such as the visits of one patient.

A group shows by two signs: its name is an identifier's, and it has many recurring values that each
belong to one class.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data._evidence import Subsample
from ecoc.data._identifiers import is_group_name, is_identifier_name
from ecoc.data._profile import Column

_MANY = 10
#: The kappa from which values count as belonging to one class.
_PURE = 0.9
#: Text stays a category either way, so a weaker sign is enough to have it tested as a group.
_FAIRLY_PURE = 0.7
#: Columns without a telling name that are examined over all rows.
_MOST_EXAMINED = 8
_COPY_COLUMNS = 50


class Recurrence(NamedTuple):
    """How the values of a column that occur more than once divide among the classes."""

    #: Kappa of two rows of one value sharing their class; 0 unless such values are many.
    purity: float = 0.0
    #: The share of rows whose value recurs.
    share: float = 0.0
    #: Whether, unlike measurements, near values differ in class, or all are equally frequent.
    are_codes: bool = False


def recurrence(column: Column, classes: Array, within: Array | None = None) -> Recurrence:
    """Count values against classes. Rows of one value and class count once for each ``within``."""
    rows = pd.DataFrame({"value": column.codes, "label": classes, "within": within})
    rows = rows[(column.codes >= 0) & (classes >= 0)]
    rows = rows if within is None else rows.drop_duplicates()
    counts = rows.groupby(["value", "label"]).size()
    sizes = counts.groupby("value").transform("sum")
    counts, sizes = counts[sizes > 1], sizes[sizes > 1]
    n_values, n_classes = (counts.index.get_level_values(level).nunique() for level in (0, 1))
    if n_values < max(_MANY, 2 * n_classes):
        return Recurrence()
    by_chance = 1 - np.square((counts / sizes).groupby("label").sum() / n_values).sum()
    if n_values * by_chance < 3:
        return Recurrence()
    agreement = (counts * (counts - 1) / (sizes * (sizes - 1))).sum() / n_values
    usual = counts[2 * counts > sizes].index.get_level_values("label")
    n_changes = np.count_nonzero(np.diff(usual))
    is_even = sizes.value_counts(normalize=True).iloc[0] >= 0.9 and sizes.mean() >= 3
    return Recurrence(
        purity=1 - (1 - agreement) / by_chance,
        share=counts.sum() / len(rows),
        are_codes=n_changes > max(2 * n_classes, 0.4 * n_values * by_chance) or is_even,
    )


def _is_code(column: Column) -> bool:
    if not column.is_numeric:
        return not column.is_free_text
    return column.is_whole or is_identifier_name(column.name, surely=True)


def has_pure_values(column: Column, classes: Array) -> bool:
    """Whether a column has many recurring codes that each keep to one class."""
    return _is_code(column) and recurrence(column, classes).purity >= _PURE


def with_both_signs(columns: Sequence[Column], classes: Array) -> list[Column]:
    """The columns that are groups by name and by content, the one of the largest groups first."""
    found = []
    for column in columns:
        if is_group_name(column.name) and _is_code(column):
            if column.n_filled - column.n_distinct < _MANY:
                continue
            purity, _, are_codes = recurrence(column, classes)
            if purity >= _PURE and (are_codes or _has_name_sign(column)):
                found.append(column)
    return sorted(found, key=lambda column: column.n_distinct / column.n_filled)


def _has_name_sign(column: Column) -> bool:
    is_named = is_identifier_name(column.name, surely=column.is_numeric)
    return is_named and _is_code(column) and not column.is_mostly_one_value


def with_one_sign(
    subsample: Subsample, classes: Array, groups: Array | None, in_order: Collection[str]
) -> dict[str, str]:
    """The features with one sign of a group, the likeliest first, each with that sign in words.

    Whole numbers that are ``in_order`` down the file count as codes, like the numbers of subjects.
    """
    named = [c for c in subsample.columns if _has_name_sign(c) and c.n_distinct < 0.9 * c.n_filled]
    among_ties, is_whole_table = (
        subsample.agreement.among_ties,
        len(subsample.rows) >= (classes >= 0).sum(),
    )
    # In a sample of a long file, the rows of a small group seldom meet.
    is_open = (among_ties >= 0.6) | (np.isnan(among_ties) & (not is_whole_table))
    suspects = [c for c in subsample.where(is_open) if _is_code(c) and c not in named]
    suspects += [c for c in subsample.where(among_ties >= _PURE) if c.is_numeric and not c.is_whole]
    found = {}
    for column in sorted(suspects, key=lambda c: c.is_numeric)[:_MOST_EXAMINED]:
        if recurrence(column, classes).purity < _FAIRLY_PURE:
            continue
        # The values of copied rows recur with their class in every column, which shows nothing.
        within = _copies(subsample.columns) if groups is None else groups
        purity, share, are_codes = recurrence(column, classes, within)
        are_codes |= column.name in in_order
        # Among the many values of a measurement, some are always seen only once.
        is_all_recurring = share >= (0.8 if column.is_numeric and column.is_whole else 0.97)
        if column.is_numeric and not (purity >= _PURE and is_all_recurring and are_codes):
            continue
        if purity >= _FAIRLY_PURE and share >= 0.1:
            found[column.name] = "its recurring values each keep to one class"
            # What merely describes this group, such as a patient's age, is no second one.
            groups = group_numbers(column.codes) if groups is None else groups
    named.sort(key=lambda column: -column.n_distinct)
    return found | {column.name: "it is named like an identifier but recurs" for column in named}


def _copies(columns: Sequence[Column]) -> Array:
    spread = columns[:: len(columns) // _COPY_COLUMNS + 1]
    cells = pd.DataFrame({c.name: c.parsed[0] if c.is_numeric else c.codes for c in spread})
    return np.asarray(pd.util.hash_pandas_object(cells, index=False))


def group_numbers(codes: Array) -> Array:
    """Number the groups from 0. A row whose code is -1, for a missing cell, is one on its own."""
    alone = codes.max(initial=0) + 1 + np.arange(len(codes))
    return np.asarray(pd.factorize(np.where(codes < 0, alone, codes))[0])
