"""Giving each column its role: target, identifier, numeric feature, text feature or none."""

from typing import NamedTuple

from ecoc.data.columns import TARGET_NAMES, default_name, name_key
from ecoc.data.formats import Source
from ecoc.data.identifiers import why_identifier
from ecoc.data.profile import Column
from ecoc.data.table import Layout
from ecoc.data.target import find_target
from ecoc.data.wording import listed, quoted


class Wishes(NamedTuple):
    """The roles that the user or the file has fixed."""

    target: str | None
    drop: set[str]
    keep: set[str]


def assign_roles(
    columns: dict[str, Column], source: Source, wishes: Wishes, notes: list[str]
) -> Layout:
    """Settle the roles that ``wishes`` leaves open, noting each guess."""
    target, drop, keep = wishes
    if target in drop:
        raise ValueError(f"the target {quoted(target)} cannot also be dropped.")
    present = _without_padding(list(columns.values()))
    identifiers = _identifiers(present, spared={target, *keep})
    left_out = {*drop, *identifiers}
    usable = _filled([column for column in present if column.name not in left_out], target, notes)
    if target is None:
        chosen, reason = find_target(usable, source.usual_target)
        target = chosen.name
        notes.append(f"Took {quoted(target)} as the target: {reason} (--target).")
    notes += [
        f"Took {quoted(name)} as an identifier, not a feature: {reason} (--keep)."
        for name, reason in identifiers.items()
        if name not in drop
    ]
    features = [column for column in usable if column.name != target]
    text = [c for c in features if not c.is_numeric or (c.name in keep and c.parsed[1].any())]
    if mixed := [c.name for c in text if not c.declared_text and 0.5 <= c.number_share < 1]:
        notes.append(f"Read {listed(mixed)} as text: words stand among the numbers.")
    numeric = set(features).difference(text)
    return Layout(
        columns=[column.name for column in present],
        target=target,
        numeric=[column.name for column in features if column in numeric],
        text=[column.name for column in text],
        identifiers=list(identifiers),
        named=source.named,
    )


def _without_padding(columns: list[Column]) -> list[Column]:
    """Leave out the nameless, empty columns that trailing separators make."""
    while columns and columns[-1].name == default_name(len(columns) - 1):
        if columns[-1].n_filled:
            break
        columns = columns[:-1]
    return columns


def _identifiers(columns: list[Column], spared: set[str | None]) -> dict[str, str]:
    """The identifier columns, each with the reason to think so."""
    filled = [column for column in columns if column.n_filled]
    reasons = {
        column.name: why_identifier(column, is_first=column is filled[0])
        for column in filled
        if column.name not in spared and name_key(column.name) not in TARGET_NAMES
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _filled(columns: list[Column], target: str | None, notes: list[str]) -> list[Column]:
    """The columns that have values, which must include a target and a feature."""
    empty = [c.name for c in columns if not c.n_filled and c.name != target]
    if no_labels := [name for name in empty if target is None and name_key(name) in TARGET_NAMES]:
        raise ValueError(f"no row has a label in {listed(no_labels)}. Is that the --target?")
    if empty:
        notes.append(f"Left out {listed(empty)}: no values.")
    if len(columns) - len(empty) < 2:
        raise ValueError(
            "it needs a target and at least one feature, apart from identifiers. "
            "If it has them, name the separator with --sep or a feature with --keep."
        )
    return [column for column in columns if column.n_filled or column.name == target]
