"""Columns that name a row. In a file sorted by class, a row number gives the answer away."""

import re

import numpy as np

from ecoc._typing import Array
from ecoc.data.dates import date_forms, to_days
from ecoc.data.profile import Column

_ALWAYS = re.compile(
    r"id|uuid|guid|row[ _]?(id|no|num|number|names?)|unnamed: 0|__index_level_\d+__"
)
_IF_DISTINCT = re.compile(r"(.*[ _.-])?(id|index|idx|key|no\.?|nr|name)|id[ _.-].*|row|#")


def is_identifier_name(name: str) -> bool:
    """Whether a name such as ``sample_id`` or ``PassengerId`` suggests an identifier."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return bool(_ALWAYS.fullmatch(words) or _IF_DISTINCT.fullmatch(words))


def why_identifier(column: Column, *, is_first: bool) -> str | None:
    """The reason to take a column for an identifier, or None."""
    if _ALWAYS.fullmatch(column.name.lower()):
        return "its name says so"
    if column.is_numeric:
        top = column.numbers[:200]  # These settle most columns without counting every value.
        if (top % 1).any() or 2 * len(np.unique(top)) < len(top) or not column.is_whole:
            return None
    n = column.n_filled
    if n < 3 or column.n_distinct < 0.9 * n:
        return None
    if is_identifier_name(column.name):
        return "its name says so and its values hardly repeat"
    if not column.is_numeric:
        if forms := date_forms(column.text):
            in_order = any(_is_sorted(to_days(column.text.dropna(), form)[0]) for form in forms)
            return "its dates follow the order of the rows" if in_order and n >= 10 else None
        return "its text hardly ever repeats" if n >= 8 else None
    return "it numbers the rows" if _numbers_rows(column, is_first) else None


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values[~np.isnan(values)])
    return bool((steps >= 0).all() or (steps <= 0).all())


def _numbers_rows(column: Column, is_first: bool) -> bool:
    n, steps = column.n_filled, np.diff(column.numbers)
    if n >= 5 and ((steps == 1).all() or (steps == -1).all()):
        return True
    if is_first and n >= 10 and _is_sorted(column.numbers):
        return True
    # Shuffled row numbers: measurements drawn from so narrow a range would collide far more.
    expected_collisions = n * n / (2 * (np.ptp(column.numbers) + 1))
    return expected_collisions >= 10 * (1 + n - column.n_distinct)
