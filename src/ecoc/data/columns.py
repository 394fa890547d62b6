"""Column names: making them, comparing them, and finding the one a user means."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from ecoc.data.cells import as_text
from ecoc.data.wording import listed, quoted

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
