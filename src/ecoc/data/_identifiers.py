"""Columns that name a sample instead of describing it, as far as that shows without the labels."""

import re

import numpy as np

from ecoc._typing import Array
from ecoc.data._profile import Column

_ROW_NAME = re.compile(
    r"id|uuid|guid|row[ _]?(id|no|num|number|names?)|unnamed: 0|__index_level_\d+__"
)
_ID = re.compile(r"(.*[ _.-])?(id|uuid|guid)|id[ _.-].*")
#: Measurements bear these names too, as in "heat index".
_ID_OR_MEASURE = re.compile(r"(.*[ _.-])?(index|idx|key|no\.?|nr|name)|row|#")
#: Too loose to make an identifier of a column, but a sign beside others: SUBJID, "case number".
_LIKE_ID = re.compile(r".*\w\wid|(.*[ _.-])?(number|num|identifier)|.+#")
_WORD_IN_ID = re.compile(r"(.*[\W_])?(ac|flu|liqu|sol|(in)?val|gr|(un|pre)?pa|lip|hybr|hum|\w+o)id")
_DURATION = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?")
_DISTINCT = 0.9


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def is_identifier_name(name: str, *, surely: bool = False) -> bool:
    """Whether a name such as ``sample_id`` or ``PassengerId`` suggests an identifier."""
    words = _words(name)
    if _ROW_NAME.fullmatch(words) or _ID.fullmatch(words):
        return True
    return not surely and bool(_ID_OR_MEASURE.fullmatch(words))


def is_group_name(name: str) -> bool:
    """Whether a name could be an identifier's, given that the values behave like one's."""
    words = _words(name)
    is_like_one = _LIKE_ID.fullmatch(words) and not _WORD_IN_ID.fullmatch(words)
    return is_identifier_name(name) or bool(is_like_one)


def why_identifier(column: Column) -> str | None:
    """The reason to take a column for an identifier, or None."""
    if _ROW_NAME.fullmatch(column.name.lower()) and not column.is_mostly_one_value:
        return "its name says so"
    if column.unit:
        return None
    if column.is_numeric:
        top = column.numbers[:200]  # These settle most columns without counting every value.
        if (top % 1).any() or 2 * len(np.unique(top)) < len(top):
            return None
    n = column.n_filled
    if n < 3 or column.n_distinct < _DISTINCT * n or column.is_free_text or column.date_form:
        return None
    if column.is_numeric and not column.is_whole:
        return None
    if is_identifier_name(column.name):
        return "its name says so and its values hardly repeat"
    if not column.is_numeric:
        is_time = column.cells.dtype.kind == "m" or all(
            map(_DURATION.fullmatch, column.counts.index[:20])
        )
        return "its text hardly ever repeats" if n >= 8 and not is_time else None
    return "it numbers the rows" if _numbers_rows(column.numbers, column.n_distinct) else None


def _numbers_rows(numbers: Array, n_distinct: int) -> bool:
    n, steps = len(numbers), np.diff(numbers)
    if n >= 5 and ((steps == 1).all() or (steps == -1).all()):
        return True
    # Shuffled row numbers: measurements drawn from so narrow a range would collide far more.
    expected_collisions = n * n / (2 * (np.ptp(numbers) + 1))
    return bool(expected_collisions >= 10 * (1 + n - n_distinct))
