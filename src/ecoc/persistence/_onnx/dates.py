"""Dates written as in ISO 8601 or held as numbers, and times of day."""

from typing import Any

import numpy as np

from ecoc.persistence._onnx.graph import Tensor
from ecoc.tabular.encoding import UNIX_FORMS

_TIME = r"([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?"
_DATE = (
    rf"(1[7-9]|2[01])\d\d-(0?[1-9]|1[0-2])-(0?[1-9]|[12]\d|3[01])([T ]{_TIME}(Z|[+-]\d\d:\d\d)?)?"
)
_FIRST_YEAR = 1700
#: The first day of each month of the years 1700 to 2199, and of the next, since 1970.
_MONTH_STARTS = np.arange("1700-01", "2200-02", dtype="M8[M]").astype("M8[D]").astype(float)
_YEAR = 365.2425


def days(column: Any, cells: Tensor) -> Tensor:
    """Return days since 1970 or since midnight, of shape (n, 1); NaN for an empty cell.

    Any other way of writing a date stops the run, at a node whose name says so.
    """
    if column.form not in ("ISO8601", "clock"):
        raise ValueError(
            f"ONNX's standard operators cannot read the dates of the column {column.name!r}, which "
            f"are written as {column.form}. Write them as in 2024-01-31 and fit again, or leave "
            "the column out with --drop."
        )
    graph, is_empty = cells.graph, cells.equals("")
    pattern, example = (_TIME, "14:30") if column.form == "clock" else (_DATE, "2024-01-31")
    cells = graph.where(is_empty, example, cells)
    is_readable = graph.op("RegexFullMatch", cells, pattern=pattern)
    cells = _required(cells, is_readable, f"column {column.name!r} must be written as in {example}")
    if column.form == "clock":
        return graph.where(is_empty, np.nan, _seconds(cells) / 86400.0)
    date, after_t = _split(cells, "T")
    date, after_space = _split(date, " ")
    time, _ = _split(graph.op("StringConcat", after_t, after_space), "Z")
    time, ahead = _split(time, "+")
    time, behind = _split(time, "-")
    seconds = (_seconds(time) - _seconds(ahead) + _seconds(behind)).floor()

    year, month, day = (_numbers(date, "-").take(place, axis=2) for place in range(3))
    whole = _whole_days(column, year, month, day)
    return graph.where(is_empty, np.nan, (whole * 86400.0 + seconds) / 86400.0)


def numeric_days(column: Any, cells: Tensor) -> Tensor:
    """Return days since 1970 for dates held as numbers."""
    graph, is_present = cells.graph, cells.is_finite()
    if column.form in UNIX_FORMS:
        return graph.where(is_present, cells / UNIX_FORMS[column.form], np.nan)
    digits = graph.where(is_present, cells, 2024_01_31.0)
    year, months = (digits / 10000.0).floor(), (digits / 100.0).floor()
    month, day = months - year * 100.0, digits - months * 100.0
    is_date = year.equals(year.clip(float(_FIRST_YEAR), 2199.0)) & month.equals(
        month.clip(1.0, 12.0)
    )
    is_date = is_date & day.equals(day.floor().at_least(1.0))
    year = _required(year, is_date, f"column {column.name!r} must be written as in 20240131")
    return graph.where(is_present, _whole_days(column, year, month, day), np.nan)


def _whole_days(column: Any, year: Tensor, month: Tensor, day: Tensor) -> Tensor:
    months = ((year - float(_FIRST_YEAR)) * 12.0 + month - 1.0).astype(np.int64)
    starts = year.graph.tensor(_MONTH_STARTS)
    whole = starts.take(months) + day - 1.0
    exists = whole < starts.take(months + 1)
    return _required(whole, exists, f"column {column.name!r} holds a day that no month has")


def _required(value: Tensor, holds: Tensor, message: str) -> Tensor:
    """ONNX cannot raise an error, but it reports the name of a node whose index is out of range."""
    index = (~holds).any().astype(np.int64)
    passed = value.graph.op("Gather", [True], index, name=f"The {message}")
    return value.graph.where(passed, value, value)


def _split(texts: Tensor, delimiter: str) -> tuple[Tensor, Tensor]:
    """Return what comes before a delimiter that occurs once at most, and what comes after."""
    ended = texts.graph.op("StringConcat", texts, delimiter)
    parts, _ = texts.graph.ops("StringSplit", 2, ended, delimiter=delimiter)
    return parts.take(0, axis=2), parts.take(1, axis=2)


def _numbers(texts: Tensor, delimiter: str) -> Tensor:
    """Return the first three fields, along a new last axis."""
    graph = texts.graph
    padded = graph.op("StringConcat", texts, f"{delimiter}0{delimiter}0")
    parts, _ = graph.ops("StringSplit", 2, padded, delimiter=delimiter)
    return graph.op("StringConcat", "0", parts.slice(0, 3, axis=2)).astype(np.float64)


def _seconds(times: Tensor) -> Tensor:
    return (_numbers(times, ":") * [3600.0, 60.0, 1.0]).sum(2, keepdims=False)


def cycle(name: str, days: Tensor) -> Tensor:
    """Return the features of one cycle, which are zeros for a missing date."""
    graph = days.graph
    if name == "weekday":  # Day 0 was a Thursday.
        since_monday = days.floor() + 3.0
        weekday = since_monday - (since_monday / 7.0).floor() * 7.0
        return weekday.equals(np.arange(7.0)).astype(np.float64)
    turns = days / {"season": _YEAR, "time of day": 1.0}[name]
    # Older runtimes have the sine in float64, but not the cosine.
    waves = graph.op("Sin", (turns - turns.floor() + [0.0, 0.25]) * (2 * np.pi))
    return graph.where(days.is_nan(), 0.0, waves)
