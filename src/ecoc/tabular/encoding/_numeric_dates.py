"""Dates held as numbers: 20240131, and Unix time."""

import re

import numpy as np

from ecoc._typing import Array
from ecoc.data import unix_unit

DIGITS = "YYYYMMDD"
#: Each form of Unix time, with the number of its steps in a day.
UNIX_FORMS = {"Unix seconds": 86400.0, "Unix milliseconds": 86400e3}
#: No smaller number is taken for a date.
SMALLEST = 1900_01_01
#: Amounts of money fall in the range of Unix time too, so it takes a name as well.
_TIME_NAME = re.compile(r"(?i:date|time|epoch|(\b|_)(at|on|ts)$)|[a-z](At|On)$")
#: By chance, a few numbers could all read as a year, a month and a day.
_FEWEST_DAYS = 8


def numeric_form(name: str, numbers: Array) -> str | None:
    """Return the form in which these numbers are dates, if there is one."""
    numbers = np.unique(numbers[np.isfinite(numbers)])
    if len(numbers) < _FEWEST_DAYS or numbers[0] < SMALLEST:
        return None
    if not np.isnan(numeric_days(numbers, DIGITS)).any():
        return DIGITS
    forms = {steps / 86400: form for form, steps in UNIX_FORMS.items()}
    return forms.get(unix_unit(numbers)) if _TIME_NAME.search(name) else None


def numeric_days(numbers: Array, form: str) -> Array:
    """Return days since 1970, with NaN for a number that is no date."""
    if form in UNIX_FORMS:
        return np.where(np.isfinite(numbers), numbers / UNIX_FORMS[form], np.nan)
    is_whole = (numbers >= 1700_01_01) & (numbers <= 2199_12_31) & (numbers == np.rint(numbers))
    digits = np.where(is_whole, numbers, 0).astype(np.int64)
    year, month, day = digits // 10000, digits // 100 % 100, digits % 100
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    exists = is_whole & (month >= 1) & (month <= 12) & (days.astype("M8[M]") == months)
    return np.where(exists, days.astype(float), np.nan)
