"""Columns of dates, and the order in which they give day and month."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc.data._cells import is_missing

#: The form of a column that holds times of day and no dates.
CLOCK = "clock"
_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])\.?m\.?)?", re.I)
_YEAR_FIRST = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d")
_YEAR_LAST = re.compile(r"([A-Za-z]+, )?(\d\d?[-/. ]\w+|[A-Za-z]+ \d\d?,?)[-/. ]\d\d")
_DAYS = [
    *("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
    *("%d.%m.%y", "%d/%b/%Y", "%b %d %Y", "%B %d %Y", "%a, %d %b %Y", "%A, %B %d, %Y"),
]
_TIMES = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"]
_TIMES += [" %H:%M:%S.%f", " %H:%M:%S %z", " %H:%M:%S GMT", ", %H:%M", ", %H:%M:%S"]
#: Seconds since 1970, from 1995 to 2040.
_UNIX_SECONDS = 0.8e9, 2.2e9


def date_forms(cells: pd.Series) -> list[str]:
    """The formats that read every cell as a date: none, one, or two that disagree."""
    first = _first_filled(cells)
    readings = {form: to_days(cells, form) for form in _forms_of(first)}
    distinct = {days.tobytes(): form for form, (days, stray) in readings.items() if not stray.any()}
    return list(distinct.values())


def is_clock(cells: pd.Series) -> bool:
    """Whether every cell is a time of day, such as 14:35 or 2:35 PM."""
    return (
        bool(_TIME.fullmatch(_first_filled(cells).strip())) and not to_days(cells, CLOCK)[1].any()
    )


def to_days(cells: pd.Series, form: str) -> tuple[Array, Array]:
    """Return days since 1970 or since midnight, and a mask of the cells that cannot be read."""
    codes, values = pd.factorize(cells.astype("string").fillna(""))
    if form == CLOCK:
        times = np.array([_since_midnight(value.strip()) for value in values], float)
        return times[codes], (np.isnan(times) & ~np.array([*map(is_missing, values)], bool))[codes]
    moments = pd.to_datetime(values, format=form, errors="coerce", utc=True)
    days = moments.tz_localize(None).to_numpy("datetime64[s]") - np.datetime64(0, "s")
    stray = np.isnat(days)
    stray[stray] = [not is_missing(value) for value in values[stray]]
    if form == "ISO8601":  # It would take a bare number for a year.
        stray |= ~np.isnat(days) & ~np.asarray(values.str.match(_YEAR_FIRST.pattern), bool)
    return (days / np.timedelta64(1, "D"))[codes], stray[codes]


def unix_unit(numbers: Array) -> float:
    """How many steps make a second, if the numbers could be Unix times; otherwise 0."""
    low, high = _UNIX_SECONDS
    least, most = numbers.min(), numbers.max()
    return next((n for n in (1, 1e3, 1e6, 1e9) if low <= least / n and most / n <= high), 0)


def _first_filled(cells: pd.Series) -> str:
    return next((str(cell) for cell in cells if pd.notna(cell) and not is_missing(str(cell))), "")


def _since_midnight(text: str) -> float:
    if not (time := _TIME.fullmatch(text)):
        return np.nan
    hours = int(time[1]) % 12 + 12 * (time[4].lower() == "p") if time[4] else int(time[1])
    return (hours + int(time[2]) / 60 + float(time[3] or 0) / 3600) / 24


def _forms_of(cell: str) -> Iterable[str]:
    if _YEAR_FIRST.match(cell):
        yield "ISO8601"
    elif _YEAR_LAST.match(cell):
        for form in (day + time for day in _DAYS for time in _TIMES):
            if form.count(":") == cell.count(":"):
                with suppress(ValueError):
                    datetime.strptime(cell, form)
                    yield form
