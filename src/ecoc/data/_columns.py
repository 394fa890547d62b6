"""Column names: making them, comparing them, and finding the one a user means."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ecoc._wording import listed, quoted
from ecoc.data._cells import as_text

#: Names that say "this is the target" wherever the column stands.
TARGET_NAMES = frozenset(
    {"class", "classes", "label", "labels", "target", "classlabel", "classname", "classid"}
)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A name without the letter case and spacing that differ between exports."""
    return re.sub(r"[\s_]+", "", as_text(name).casefold())


def default_name(position: int) -> str:
    """The name of a column that has none."""
    return f"column{position + 1}"


def repeat_name(name: str, occurrence: int) -> str:
    """The name of the second or a later column under one heading."""
    return f"{name} ({occurrence})"


def unique_names(headings: Sequence[str]) -> list[str]:
    """Name every column, and no two alike."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, heading in enumerate(headings):
        name = stem = as_text(heading) or default_name(position)
        while name in names:
            seen[stem] += 1
            name = repeat_name(stem, seen[stem] + 1)
        names[name] = None
    return list(names)


def list_names(name: str, length: int) -> list[str]:
    """The names of the features that a column of lists holds."""
    return [f"{name}[{j}]" for j in range(length)]


def spread_names(names: Iterable[Any], lengths: Mapping[str, int]) -> list[Any]:
    """Put the features that a column of lists holds in the place of its name."""
    spread = {name: list_names(name, length) for name, length in lengths.items()}
    return [part for name in names for part in spread.get(name, [name])]


def spread_lists(
    frame: pd.DataFrame, known: Mapping[str, int] | None = None, unused: Collection[str] = ()
) -> tuple[pd.DataFrame, dict[str, int]]:
    """Give each place in a column of lists a column; return the frame and the lists' lengths."""
    lengths = dict(known or {})
    if known is None:
        for name in frame.columns[frame.dtypes == np.dtype(object)]:
            first = next(iter(frame[name].dropna()), None)
            if isinstance(first, list | tuple | dict | np.ndarray) and name in unused:
                frame = frame.assign(**{name: np.nan})
            elif isinstance(first, list | tuple | dict | np.ndarray):
                lengths[name] = len(first)
    for name, length in lengths.items():
        if name in frame:
            values, filled = np.full((len(frame), length), np.nan), frame[name].notna().to_numpy()
            try:
                values[filled] = np.array(list(frame[name][filled]), float).reshape(
                    filled.sum(), length
                )
            except (TypeError, ValueError):
                raise ValueError(
                    f"column {quoted(name)} must hold lists of {length:,} numbers each. "
                    "Mend the others, or leave the column out."
                ) from None
            at = frame.columns.get_loc(name)
            spread = pd.DataFrame(values, frame.index, list_names(name, length))
            frame = pd.concat([frame.iloc[:, :at], spread, frame.iloc[:, at + 1 :]], axis=1)
    return frame, lengths


def find_column(wanted: str | int, names: list[str]) -> str:
    """Resolve a name, a number from 1 given as text, or a Python index."""
    if not isinstance(wanted, str):
        if -len(names) <= wanted < len(names):
            return names[wanted]
    elif wanted in names:
        return wanted
    elif len(alike := [name for name in names if name_key(name) == name_key(wanted)]) == 1:
        return alike[0]
    elif wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"it has no column {quoted(wanted)}. Its columns are {listed(names, 20)}.")
