"""Dates and times of day, as features that still mean something at later dates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import quoted
from ecoc.data import CLOCK, date_forms, is_clock, to_days
from ecoc.tabular.encoding._frames import Cells, is_numeric
from ecoc.tabular.encoding._numeric_dates import DIGITS, UNIX_FORMS, numeric_days, numeric_form
from ecoc.tabular.encoding._tally import Tally

#: Each cycle's outputs: a sine and a cosine, or a 0/1 column for each day of the week.
CYCLE_WIDTHS = {"season": 2, "weekday": 7, "time of day": 2}
_YEAR = 365.2425
#: Days that training must span to show the seasons. Up to the second figure, the season fixes the
#: date, and a clipped date beside it would only contradict it in the next year.
_SEASONS_SHOWN, _ONE_YEAR = 300, 380
_WEEKDAYS_SHOWN = 13
#: Each date column is compared with so many of the next ones in time.
_NEIGHBOURS = 5
#: A few fresh rows from the same period pass its ends. Within this share of it, that is let be.
_MARGIN = 0.1


@dataclass(frozen=True, kw_only=True)
class DateColumn:
    name: str
    #: As for `strptime`, or "ISO8601", "clock", or a form of dates held as numbers.
    form: str
    #: The span of training, in days since 1970.
    first: float
    last: float
    #: Whether the date itself, clipped to that span, is among the measurements.
    is_absolute: bool
    cycles: list[str]
    #: Whether the classes changed over the one year of training, which may have been no season.
    may_be_trend: bool = False

    def __post_init__(self) -> None:
        if not (set(self.cycles) <= set(CYCLE_WIDTHS) and -1e9 < self.first <= self.last < 1e9):
            raise ValueError(f"The dates of {self.name!r} are not described rightly.")

    @property
    def is_numeric(self) -> bool:
        return _is_numeric(self.form)

    def days(self, cells: Cells) -> Array:
        column = cells.column(self.name)
        days, stray = _to_days(cells, self.name, self.form)
        if stray.any() and self.is_numeric:
            raise ValueError(
                f"Column {self.name!r} must hold dates as in 20240131, but has "
                f"{quoted(column[stray].iloc[0])}. Correct or empty that cell."
            )
        if stray.any():  # A spreadsheet saves dates in its own way.
            if self.form == CLOCK or len(forms := date_forms(column)) != 1:
                what, like = ("times", "14:30") if self.form == CLOCK else ("dates", "2024-01-31")
                raise ValueError(
                    f"Column {self.name!r} must hold {what}, but {quoted(column[stray].iloc[0])} "
                    f"is not written like those in training. Write them all as in {like}."
                )
            days, _ = to_days(column, forms[0])
        return days

    def report_outside(self, days: Array, tally: Tally) -> None:
        """Count the dates beyond those of training, if the answers depend on that."""
        beyond = np.maximum(self.first - days, days - self.last)
        n_outside, span = int(np.count_nonzero(beyond > 0)), self.last - self.first
        is_clear = (beyond > _MARGIN * span).any() or n_outside > len(days) / 2 + 1
        if (self.is_absolute or self.may_be_trend) and span and is_clear:
            first, last = (np.datetime64(int(day // 1), "D") for day in (self.first, self.last))
            fate = "the date itself counted as the nearer end"
            if self.may_be_trend:
                fate = "the change in the classes over that year was taken to repeat every year"
            tally.add("outside", self.name, n_outside, f"{first} to {last}: {fate}")

    def encode_cycles(self, days: Array) -> list[Array]:
        """Return a block of columns for each cycle, with zeros where the date is missing."""
        blocks = []
        for cycle in self.cycles:
            if cycle == "weekday":  # Day 0 was a Thursday.
                blocks.append((np.floor(days[:, None]) + 3) % 7 == np.arange(7))
            else:
                angles = 2 * np.pi * (days / (_YEAR if cycle == "season" else 1) % 1)
                blocks.append(np.nan_to_num(np.column_stack([np.sin(angles), np.cos(angles)])))
        return blocks


@dataclass(frozen=True, kw_only=True)
class Dates:
    """A table's date columns, and the pairs of them whose difference is a measurement."""

    columns: list[DateColumn]
    #: The names of the later column and of the earlier one.
    differences: list[tuple[str, str]]

    def __post_init__(self) -> None:
        if not {name for pair in self.differences for name in pair} <= set(self.names):
            raise ValueError("A difference of dates names a column that holds none.")

    @classmethod
    def learn(
        cls, cells: Cells, names: list[str], classes: Array | None
    ) -> tuple[Self, dict[str, Array]]:
        """Find the columns that can be read as dates in just one way; also return their days."""
        forms = {name: form for name in names if (form := _form(cells, name))}
        days = {name: _to_days(cells, name, form)[0] for name, form in forms.items()}
        known = {name: ~np.isnan(days[name]) for name in forms if forms[name] != CLOCK}
        in_time = sorted(known, key=lambda name: np.nanmedian(days[name]))
        differences = [
            (later, earlier)
            for place, earlier in enumerate(in_time)
            for later in in_time[place + 1 : place + 1 + _NEIGHBOURS]
            if (known[later] & known[earlier]).any()
        ]
        # One date and the differences fix the rest. Were all of them clipped, later rows would
        # have dates that contradict their differences.
        anchors: list[str] = []
        for name in sorted(known, key=lambda name: np.nanstd(days[name])):
            paired = (a for a in anchors if (a, name) in differences or (name, a) in differences)
            if not any(known[anchor][known[name]].mean() > 0.9 for anchor in paired):
                anchors.append(name)
        columns = [
            _column(name, forms[name], days[name], name in anchors, classes) for name in forms
        ]
        return cls(columns=columns, differences=differences), days

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def measurements(
        self, cells: Cells, measured: list[str], days: dict[str, Array], tally: Tally
    ) -> Array:
        """Return the `measured` columns, of which dates are clipped, and then the differences."""
        if not self.columns:
            return cells.numbers(measured)
        numeric = [name for name in measured if name not in days]
        columns = dict(zip(numeric, cells.numbers(numeric).T, strict=True))
        for column in self.columns:
            column.report_outside(days[column.name], tally)
            if column.is_absolute:
                columns[column.name] = days[column.name].clip(column.first, column.last)
        differences = [days[later] - days[earlier] for later, earlier in self.differences]
        parts = [*(columns[name] for name in measured), *differences]
        return np.array(parts).reshape(len(parts), cells.n_rows).T

    def extended(self, days: dict[str, Array]) -> Self:
        """Return a copy whose spans take in these days too."""
        columns = []
        for column in self.columns:
            both = np.append(days[column.name], [column.first, column.last])
            columns.append(replace(column, first=np.nanmin(both), last=np.nanmax(both)))
        return replace(self, columns=columns)


def _column(
    name: str, form: str, days: Array, is_anchor: bool, classes: Array | None
) -> DateColumn:
    is_known = ~np.isnan(days)
    days = days[is_known]
    first, last = float(days.min()), float(days.max())
    span = last - first
    if form == CLOCK:  # Times within a few hours would hardly move on the circle.
        cycles = ["time of day"]
        return DateColumn(
            name=name, form=form, first=0, last=1, is_absolute=span < 0.2, cycles=cycles
        )
    shown = {
        # Each 1 January shows no season, and midnights around a clock change no time of day.
        "season": span >= _SEASONS_SHOWN and np.ptp(np.cos(2 * np.pi * days / _YEAR)) > 0.05,
        "weekday": span >= _WEEKDAYS_SHOWN and np.ptp(np.floor(days) % 7) > 0,
        "time of day": span >= 0.8 and np.ptp(days % 1) > 1.01 / 24,
    }
    is_one_year = bool(shown["season"] and span <= _ONE_YEAR)
    return DateColumn(
        name=name,
        form=form,
        first=first,
        last=last,
        is_absolute=is_anchor and not is_one_year,
        cycles=[cycle for cycle in CYCLE_WIDTHS if shown[cycle]],
        may_be_trend=is_anchor
        and is_one_year
        and classes is not None
        and _ends_differ(classes[is_known][np.argsort(days, kind="stable")]),
    )


def _ends_differ(classes: Array) -> bool:
    """Whether some class is clearly commoner in the first eighth or in the last.

    A season would come full circle.
    """
    size, n_classes = len(classes) // 8 + 1, classes.max() + 1
    start, end = (
        np.bincount(rows, minlength=n_classes) for rows in (classes[:size], classes[-size:])
    )
    return bool((abs(start - end) > np.maximum(3.5 * np.sqrt(start + end), 0.1 * size)).any())


def _is_numeric(form: str) -> bool:
    return form == DIGITS or form in UNIX_FORMS


def _form(cells: Cells, name: str) -> str | None:
    column = cells.column(name)
    if is_numeric(column.dtype):
        return numeric_form(name, cells.numbers([name])[:, 0])
    if column.dtype.kind == "M":
        return "ISO8601" if column.notna().any() else None
    if is_clock(column):
        return CLOCK
    return forms[0] if len(forms := date_forms(column)) == 1 else None


def _to_days(cells: Cells, name: str, form: str) -> tuple[Array, Array]:
    """Return days since 1970 or since midnight, and a mask of the cells that cannot be read."""
    if _is_numeric(form):
        days = numeric_days(numbers := cells.numbers([name])[:, 0], form)
        return days, np.isnan(days) & np.isfinite(numbers)
    column = cells.column(name)
    if column.dtype.kind == "M":
        moments = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy("datetime64[s]")
        return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "D"), np.zeros(0, bool)
    return to_days(column, form)
