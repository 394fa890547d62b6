"""Which column holds the classes. When two might, the user is asked."""

import shlex

import numpy as np

from ecoc._wording import counted, quoted
from ecoc.data._columns import TARGET_NAMES, name_key
from ecoc.data._identifiers import is_identifier_name
from ecoc.data._profile import FEW_VALUES, Column

#: Names that mark the target if it also stands first or last. Features bear them too.
_LIKELY_NAMES = frozenset(
    {"y", "species", "category", "type", "kind", "variety", "outcome", "diagnosis", "result"}
    | {"quality", "grade", "output", "response", "digit", "letter", "activity", "cultivar"}
)


def find_target(columns: list[Column], usual: str | None) -> tuple[Column, str]:
    """Return the target and the reason for it, or raise an error that names the candidates."""
    # An identifier that recurs marks groups. Standing last, it may well mark classes.
    columns = [
        column
        for column in columns
        if not column.is_free_text and not (_marks_groups(column) and column is not columns[-1])
    ]
    if not columns:
        raise _ask([])
    first, last = columns[0], columns[-1]
    named = [column for column in columns if name_key(column.name) in TARGET_NAMES]
    if named and not last.is_numeric and _holds_classes(last) and _are_word_counts(columns[:-1]):
        named = [column for column in named if not column.is_numeric]
    are_classes = [c.n_filled < 20 or not _is_continuous(c) for c in named]
    if are_classes == [True] and not named[0].has_class_per_row:
        return named[0], "its name says so"
    if named:
        raise _ask(named)
    if last.name == usual and not last.has_class_per_row:
        return last, "it is the last attribute"
    if name_key(last.name) in _LIKELY_NAMES and _holds_classes(last):
        return last, "it stands last and its name suggests so"
    if first is last and _holds_classes(last):
        return last, "no other column could be"
    if chosen := _by_content(first, last, columns[1:-1]):
        place = "last" if chosen is last else "first"
        return chosen, f"it stands {place} and has {counted(chosen.n_labels, 'value')}"
    raise _ask(_candidates(first, last, columns[1:-1]))


def _marks_groups(column: Column) -> bool:
    is_named = is_identifier_name(column.name, surely=True)
    return is_named and name_key(column.name) not in TARGET_NAMES and column.n_distinct > FEW_VALUES


def _are_word_counts(columns: list[Column]) -> bool:
    """Whether these are many columns of mostly zeros, among whose names any word may occur."""
    some = columns[:: len(columns) // 50 + 1]
    return len(columns) >= 50 and np.mean([np.mean(c.parsed[0] == 0) for c in some]) > 0.5


def _candidates(first: Column, last: Column, inner: list[Column]) -> list[Column]:
    """The columns worth offering, the likeliest first."""
    ends = [column for column in (last, first) if _might_hold_classes(column)]
    likely_ends = sorted(filter(_holds_classes, ends), key=lambda column: column.is_numeric)
    others = [c for c in inner if _holds_classes(c) and not (likely_ends and c.is_numeric)]
    others.sort(key=lambda column: column.is_numeric)
    offered = dict.fromkeys(likely_ends + others + ends)
    ranked = sorted(offered, key=lambda column: name_key(column.name) not in _LIKELY_NAMES)
    return [column for place, column in enumerate(ranked) if place < 4 or column in ends]


def _by_content(first: Column, last: Column, inner: list[Column]) -> Column | None:
    """The end that alone looks like classes. Doubt between the two gives None."""
    has_inner_text = any(not column.is_numeric and _holds_classes(column) for column in inner)
    if not _holds_classes(last):
        alone = _holds_classes(first) and not has_inner_text and _is_continuous(last)
        return first if alone else None
    if not last.is_numeric:
        rival = _holds_classes(first) and not first.is_numeric and not _twins(first, inner)
        rival |= name_key(first.name) in _LIKELY_NAMES and _holds_classes(first)
        return None if rival or _twins(last, inner) > 1 else last
    if has_inner_text:
        return None
    if not _holds_classes(first):
        return last
    if first.is_numeric:
        return last if _twins(first, inner) and not _twins(last, inner) else None
    return first if last.n_distinct > 2 and _twins(last, inner) > 1 else None


def _twins(column: Column, others: list[Column]) -> int:
    """How many columns take the same values, as the answers of a questionnaire do."""
    values = set(column.counts.index)
    return sum(
        other.n_distinct == len(values) and set(other.counts.index) == values for other in others
    )


def _is_continuous(column: Column) -> bool:
    if not column.is_numeric:
        return False
    many = 2 * column.n_distinct > column.n_filled + 1
    return many or (not column.is_whole and column.n_distinct > FEW_VALUES)


def _might_hold_classes(column: Column) -> bool:
    return (column.n_distinct > 1 or column.n_labels > 1) and not _is_continuous(column)


def _holds_classes(column: Column) -> bool:
    """Whether the values are repeated words, a few numbers, or classes numbered from 0 or 1."""
    if not _might_hold_classes(column):
        return False
    if column.n_distinct <= FEW_VALUES:
        return True
    if not column.is_numeric:
        return 2 * column.n_distinct <= column.n_filled
    low, high = column.numbers.min(), column.numbers.max()
    numbered = low in (0, 1) and high <= 1.1 * column.n_distinct
    # Counts and scores thin out towards their extremes; numbered classes mostly do not.
    return numbered and 4 * column.counts.min() >= np.median(column.counts)


def _ask(candidates: list[Column]) -> ValueError:
    if not candidates:
        return ValueError("no column looks like classes. Name the target with --target.")
    shown = [f"{quoted(c.name)} ({counted(c.n_labels, 'value')})" for c in candidates[:6]]
    return ValueError(
        f"the target is unclear: it may be {' or '.join(shown)}. "
        f"Name it, as in --target {shlex.quote(quoted(candidates[0].name)[1:-1])}"
    )
