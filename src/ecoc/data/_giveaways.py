"""Columns that give the label away: it, written otherwise, or the place of a row in the file."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data._cells import as_text
from ecoc.data._dates import CLOCK, unix_unit
from ecoc.data._evidence import Subsample
from ecoc.data._profile import Column

#: With fewer rows, a fair feature matches the labels by luck too often to be stopped for it.
FEWEST_ROWS = 40
_SMALLEST_CLASS = 5
#: A day, a week and a year, in days.
_CYCLES = (1, 7, 365.25)


def recodings(subsample: Subsample, labels: pd.Series) -> list[str]:
    """The columns that spell the label in another way: a code, a synonym, or one-hot columns.

    Such a column has one value to a class. So has many a fair feature (every bird has feathers),
    hence they count only if together they tell the classes apart, or if named after their class.
    """
    judged = np.flatnonzero(subsample.class_sizes >= _SMALLEST_CLASS)
    if len(judged) < 2 or subsample.class_sizes[judged].sum() < max(
        FEWEST_ROWS / 2, 0.8 * len(subsample.rows)
    ):
        return []
    # A cell left blank for one class says as much as a value would.
    suspects = np.flatnonzero(subsample.agreement.tie_share > 0.5)
    values = np.nan_to_num(subsample.values[suspects], nan=np.inf)
    usual = np.empty((len(suspects), len(judged)))
    matches = np.empty_like(usual)
    members = [np.flatnonzero(subsample.classes == c) for c in judged]
    for j, rows in enumerate(members):
        cells = np.sort(values[:, rows], axis=1)
        # Some blanks among a class's cells hide nothing of what the others say.
        n_filled = (cells < np.inf).sum(axis=1)
        n_counted = np.where(2 * n_filled > len(rows), n_filled, len(rows))
        usual[:, j] = cells[np.arange(len(cells)), n_counted // 2]
        matches[:, j] = (cells == usual[:, [j]]).sum(axis=1) / n_counted
    is_fixed = np.average(matches, axis=1, weights=subsample.class_sizes[judged]) >= 0.98
    is_fixed &= (matches.min(axis=1) >= 0.8) & (usual != usual[:, :1]).any(axis=1)
    names, usual = [subsample.columns[j].name for j in suspects[is_fixed].tolist()], usual[is_fixed]

    def tell_apart(codes: Array) -> bool:
        return len(np.unique(codes, axis=1).T) >= 0.9 * len(judged)

    if len(names) == len(subsample.columns):  # A look-up table, in which there is nothing else.
        return []
    if alone := [name for name, codes in zip(names, usual, strict=True) if tell_apart(codes[None])]:
        return alone
    if names and tell_apart(usual):
        return names
    texts = np.array([as_text(labels.iloc[subsample.rows[rows[0]]]) for rows in members])
    return [
        name
        for name, codes in zip(names, usual, strict=True)
        if (codes == 1).sum() == 1 == np.count_nonzero(codes)
        and _mentions(name, texts[codes == 1][0])
    ]


def _mentions(name: str, label: str) -> bool:
    pattern = rf".+[\W_]{re.escape(label)}"
    return bool(re.fullmatch(pattern, name, re.IGNORECASE))


class SortedColumn(NamedTuple):
    """A column that follows the order of the rows, and why it is no feature; None if in doubt."""

    name: str
    reason: str | None


def sorted_columns(subsample: Subsample, first: Column) -> Iterator[SortedColumn]:
    """The clocks and running numbers, and the columns that cannot be told from one."""
    values = subsample.values[:, np.argsort(subsample.rows)]
    with np.errstate(over="ignore"):
        steps = np.diff(values, axis=1)
    n_up, n_down = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    n_along, n_against = np.maximum(n_up, n_down), np.minimum(n_up, n_down)
    for j in np.flatnonzero((n_along >= 9) & (n_against <= 0.05 * n_along)).tolist():
        column = subsample.columns[j]
        agreement = np.fmin(subsample.agreement.overall[j], subsample.agreement.among_steps[j])
        is_distinct = subsample.agreement.tie_share[j] <= 0.1
        is_judged = len(subsample.rows) >= FEWEST_ROWS
        if column.date_form:
            if not agreement < 0.5 and not _recurs_in_cycles(subsample, subsample.values[j]):
                # Times of day could be lap times, by which the file was sorted.
                if is_distinct and column.date_form != CLOCK:
                    yield SortedColumn(column.name, "its dates follow the order of the rows")
                elif is_judged:
                    yield SortedColumn(column.name, None)
        elif not column.is_numeric:
            continue
        elif unix_unit(column.numbers):
            yield SortedColumn(column.name, "it is a clock that follows the order of the rows")
        elif is_judged and agreement >= (0.95 if n_against[j] else 0.75):
            yield SortedColumn(column.name, None)
        elif column is first and column.is_whole and is_distinct and not n_against[j]:
            is_related = is_judged and _shifts_with_class(subsample)
            if not is_related and not column.unit:
                yield SortedColumn(column.name, "it numbers the rows")


def _recurs_in_cycles(subsample: Subsample, days: Array) -> bool:
    """Whether the time of day, the weekday or the season explains the classes, turn after turn."""
    for cycle in _CYCLES:
        turn, phase = np.divmod(days - np.nanmin(days), cycle)
        if np.nanmax(days) - np.nanmin(days) >= 1.5 * cycle:
            order = np.argsort(phase, kind="stable")
            across = np.diff(turn[order]) != 0
            changes = np.diff(subsample.classes[order])[across] != 0
            by_chance = 1 - np.square(subsample.class_sizes / len(days)).sum()
            if across.sum() >= 10 and changes.mean() <= 0.3 * by_chance:
                return True
    return False


def _shifts_with_class(subsample: Subsample) -> bool:
    """Whether the classes differ in where their rows stand, or in how far from the middle.

    The tests are those of Kruskal and Wallis (1952) and of Ansari and Bradley (1960).
    """
    n, freedom = len(subsample.rows), len(subsample.class_sizes) - 1
    places = np.argsort(np.argsort(subsample.rows)) - (n - 1) / 2
    for scores in places, abs(places):
        sums = np.bincount(subsample.classes, scores - scores.mean())
        statistic = (sums**2 / subsample.class_sizes).sum() / scores.var(ddof=1)
        if statistic > freedom + 3 * np.sqrt(2 * freedom):
            return True
    return False


def deciding_columns(subsample: Subsample) -> list[str]:
    """The measurements and categories that alone all but decide the class."""
    overall, among_ties, _, tie_share = subsample.agreement
    is_ordered = np.array([bool(c.is_numeric or c.date_form) for c in subsample.columns], bool)
    decides = np.where(is_ordered, overall >= 0.99, (among_ties >= 0.99) & (tie_share > 0.5))
    decides &= (np.isnan(subsample.values).mean(axis=1) < 0.05) & (
        len(subsample.rows) >= FEWEST_ROWS
    )
    return [column.name for column in subsample.where(decides)]
