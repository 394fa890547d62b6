"""Giving each column its role, for files and data frames alike.

One rule covers every guess. If the table settles it, it is made and noted. If it does not, and the
result would change much, reading stops with the column's name and the options that decide it.
"""

import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from ecoc._typing import Array
from ecoc._wording import counted, listed, quoted
from ecoc.data import _giveaways, _groups
from ecoc.data._cells import split_unit
from ecoc.data._columns import TARGET_NAMES, default_name, find_column, name_key
from ecoc.data._evidence import Subsample
from ecoc.data._identifiers import why_identifier
from ecoc.data._profile import Column
from ecoc.data._table import Layout
from ecoc.data._target import find_target

Name = str | int
Names = Name | Iterable[Name] | None

#: Each costs the model's assessment a run of its own.
_MOST_POSSIBLE_GROUPS = 3
_FEWEST_GROUPS = 5


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """The roles that the user or the file has fixed."""

    target: str | None = None
    group: str | None = None
    weight: str | None = None
    drop: Collection[str] = ()
    keep: Collection[str] = ()
    text: Collection[str] = ()
    categories: Collection[str] = ()
    #: What the file declares to be no feature, with the reason in words.
    identifiers: dict[str, str] = field(default_factory=dict)
    #: The target by the custom of the file's format.
    usual_target: str | None = None
    #: Whether messages name Python's parameters, and not the command's options.
    in_python: bool = False

    @classmethod
    def of(cls, columns: list[str], single: dict[str, Name | None], **several: Names) -> Self:
        """Find the columns that the options name, and refuse two roles for one."""
        one = {role: find_column(n, columns) for role, n in single.items() if n is not None}
        many = {
            role: dict.fromkeys(find_column(name, columns) for name in as_list(names))
            for role, names in several.items()
        }
        roles: dict[str, str] = {}
        for role, names in [*((role, [name]) for role, name in one.items()), *many.items()]:
            for name in names if role != "keep" else ():
                other = roles.setdefault(name, role)
                if (other, role) == ("target", "drop"):
                    raise ValueError(f"the target {quoted(name)} cannot also be dropped.")
                if other != role and (other, role) != ("group", "drop"):
                    raise ValueError(f"{quoted(name)} is named as both {other} and {role}.")
        return cls(**one, **many)  # type: ignore[arg-type]

    def option(self, name: str, columns: Iterable[str] = ()) -> str:
        """An option as the user would type it, for these columns if any."""
        shown = [quoted(column)[1:-1] for column in columns]
        if self.in_python:
            value = "" if not shown else repr(shown[0] if name == "group" else shown)
            return f"{name.replace('category', 'categories')}={value}"
        return " ".join(f"--{name} {shlex.quote(column)}" for column in shown) or f"--{name}"


def as_list(names: Names) -> list[Name]:
    """One name, several or none, as a list."""
    return [names] if isinstance(names, str | int) else [] if names is None else list(names)


def assign_roles(
    columns: Sequence[Column], given: Overrides, notes: list[str], groups: Array | None = None
) -> Layout:
    """Settle the roles that ``given`` leaves open. ``groups`` are any given beside the table."""
    present = {column.name: column for column in _without_padding(list(columns))}
    roles = _Roles(given, notes, groups=groups)
    roles.set_aside(present.values())
    target = roles.take_target()
    roles.weigh_against(target, first=next((c for c in present.values() if c.n_filled), target))
    return roles.layout(list(present), target.name)


def _without_padding(columns: list[Column]) -> list[Column]:
    """Leave out the nameless, empty columns that trailing separators make."""
    while columns and columns[-1].name == default_name(len(columns) - 1):
        if columns[-1].n_filled:
            break
        columns.pop()
    return columns


@dataclass
class _Roles:
    """The roles so far. Every column starts among the features."""

    given: Overrides
    notes: list[str]
    groups: Array | None
    group: str | None = None
    features: dict[str, Column] = field(default_factory=dict)
    identifiers: dict[str, tuple[Column, str]] = field(default_factory=dict)
    dropped: dict[str, Column] = field(default_factory=dict)
    codes: list[str] = field(default_factory=list)
    possible_groups: list[str] = field(default_factory=list)

    def set_aside(self, columns: Iterable[Column]) -> None:
        """Take out what is no feature whatever the labels are."""
        given, empty = self.given, []
        spared = {given.target, *given.keep, *given.text, *given.categories}
        for column in columns:
            name = column.name
            if name == given.group:
                self.group, self.groups = name, _groups.group_numbers(column.codes)
            elif name == given.weight:
                continue
            elif not column.n_filled and name != given.target and name not in given.keep:
                empty += [] if name in given.drop else [name]
            elif name not in spared and (reason := self._why_identifier(column)):
                self.identifiers[name] = column, reason
            else:
                (self.dropped if name in given.drop else self.features)[name] = column
        if not given.target and (unfilled := [n for n in empty if name_key(n) in TARGET_NAMES]):
            raise ValueError(f"no row has a label in {listed(unfilled)}. Is that the --target?")
        if empty:
            self.notes.append(f"Left out {listed(empty)}: no values.")

    def _why_identifier(self, column: Column) -> str | None:
        is_named_target = name_key(column.name) in TARGET_NAMES and not self.given.target
        if is_named_target and not column.has_class_per_row:
            return None
        return self.given.identifiers.get(column.name) or why_identifier(column)

    def take_target(self) -> Column:
        """Take the labels out of the features."""
        self._require_columns(2)
        if self.given.target is not None:
            return self.features.pop(self.given.target)
        taken = {*self.given.text, *self.given.categories}
        candidates = [column for name, column in self.features.items() if name not in taken]
        target, reason = find_target(candidates, self.given.usual_target)
        self.notes.append(f"Took {quoted(target.name)} as the target: {reason} (--target).")
        return self.features.pop(target.name)

    def _require_columns(self, n: int) -> None:
        if len(self.features) < n:
            aside = [*self.identifiers, *filter(None, [self.group])]
            keep, text = self.given.option("keep"), self.given.option("text")
            raise ValueError(
                "it needs a target and at least one feature, apart from identifiers"
                + (f" ({listed(aside)}). " if aside else ". ")
                + f"Name a feature with {keep}, or free text with {text}"
                + ("." if self.given.in_python else ", or the separator with --sep.")
            )

    def weigh_against(self, target: Column, first: Column) -> None:
        """Find what only the labels show: groups, and columns that give the label away."""
        given, classes = self.given, target.codes
        if classes.max() < 1:
            return
        self._take_group(classes)
        subsample = Subsample(
            [c for c in self.features.values() if c.name not in given.text], classes
        )
        self._stop_at(
            _giveaways.recodings(subsample, target.cells),
            f"the label {quoted(target.name)} in another form",
        )
        fixed = {*given.keep, *given.categories}
        found = [c for c in _giveaways.sorted_columns(subsample, first) if c.name not in fixed]
        doubtful = [self.features[name] for name, reason in found if reason is None]
        whole = [column.name for column in doubtful if column.is_numeric and column.is_whole]
        signs = _groups.with_one_sign(subsample, classes, self.groups, in_order=whole)
        # As categories, the numbers of subjects lose their order, and new ones are tested.
        self._stop_at(
            [c.name for c in doubtful if c.name not in whole or c.name not in signs or c.unit],
            "a clock or an index, in a file sorted by class",
        )
        for name, reason in found:
            if reason is not None:
                self.identifiers[name] = self.features.pop(name), reason
        self._keep_possible_groups({n: sign for n, sign in signs.items() if n in self.features})
        open_ = self.features.keys() - fixed - signs.keys()
        if deciding := [name for name in _giveaways.deciding_columns(subsample) if name in open_]:
            self.notes.append(
                f"The class follows from {listed(deciding, 3)} alone. Leave out whatever is not "
                f"known before the label is ({given.option('drop')})."
            )

    def _take_group(self, classes: Array) -> None:
        given = self.given
        fixed = {*given.keep, *given.text, *given.categories}
        # Dropping a column does not make its rows independent.
        columns = [*self.features.values(), *self.dropped.values()]
        columns += [column for column, _ in self.identifiers.values()]
        for column in _groups.with_both_signs([c for c in columns if c.name not in fixed], classes):
            if self.groups is None:
                self.group, self.groups = column.name, _groups.group_numbers(column.codes)
                self.identifiers.pop(column.name, None)
                self.notes.append(
                    f"Took {quoted(column.name)} as the group, not a feature: it is named like an "
                    f"identifier, and its {column.n_distinct:,} values each keep to one class. A "
                    f"group's rows are held out together ({given.option('group')}, "
                    f"{given.option('keep')})."
                )
            elif pd.Series(self.groups).groupby(column.codes).nunique().loc[0:].max() == 1:
                self.identifiers[column.name] = column, "each of its values lies within one group"
            else:
                continue
            self.features.pop(column.name, None)
        tied = (c.name for c in self.dropped.values() if _groups.has_pure_values(c, classes))
        if self.groups is None and (name := next(tied, None)):
            self.notes.append(
                f"The values of {quoted(name)} recur and each keep to one class. If such rows "
                f"belong together, figures are too high without {given.option('group', [name])}."
            )

    def _stop_at(self, names: list[str], suspicion: str) -> None:
        if names := [name for name in names if name not in self.given.keep]:
            option = self.given.option
            give, it = ("give", "them") if names[1:] else ("gives", "it")
            raise ValueError(
                f"{listed(names)} {give} the class away, and may be {suspicion}. Leave {it} out "
                f"with {option('drop', names)}, or if new rows will have {it} too before their "
                f"label is known, use {option('keep', names)}"
            )

    def _keep_possible_groups(self, signs: dict[str, str]) -> None:
        fixed, option = {*self.given.keep, *self.given.categories}, self.given.option
        for name, sign in signs.items():
            column = self.features[name]
            if column.is_numeric and column.is_whole and not column.unit and name not in fixed:
                self.codes.append(name)
                self.notes.append(
                    f"Read {quoted(name)} as categories, not numbers: {sign} ({option('keep')})."
                )
            if column.n_distinct >= _FEWEST_GROUPS:
                self.possible_groups.append(name)

    def layout(self, columns: list[str], target: str) -> Layout:
        """Sort the features that are left by kind."""
        self._require_columns(1)
        given, option = self.given, self.given.option
        self.notes += [
            f"Took {quoted(name)} as an identifier, not a feature: {reason} ({option('keep')})."
            for name, (_, reason) in self.identifiers.items()
            if name not in given.drop
        ]
        categories = {*given.categories, *self.codes}
        numeric, text, free_text, mixed = [], [], [], []
        for name, column in self.features.items():
            is_fixed = name in categories or name in given.text
            if not is_fixed and name not in given.keep:
                column.refuse_mixed_units(option("category"))
            is_numeric = (column.is_numeric or not column.n_filled) and not is_fixed
            if is_numeric and not (name in given.keep and column.parsed[1].any()):
                numeric.append(name)
                continue
            text.append(name)
            if name in given.text or (not is_fixed and column.is_free_text):
                free_text.append(name)
            elif not is_fixed and not column.declared_text and 0.5 <= column.number_share < 1:
                mixed.append(name)
        if mixed:
            self.notes.append(f"Read {listed(mixed)} as text: words stand among the numbers.")
        if guessed := [name for name in free_text if name not in given.text]:
            self.notes.append(f"Read {listed(guessed)} as free text ({option('category')}).")
        units = {name: unit for name in numeric if (unit := self.features[name].unit)}
        self.notes += [
            f"Read {quoted(name)} as numbers in {quoted(unit)} ({option('category')})."
            for name, unit in units.items()
        ]
        with_words = [name for name in numeric if self._takes_words_as_missing(self.features[name])]
        carried = {*self.identifiers, self.group}
        return Layout(
            columns=columns,
            target=target,
            numeric=numeric,
            text=text,
            identifiers=[name for name in columns if name in carried],
            group=self.group,
            weight=given.weight,
            free_text=free_text,
            categories=[name for name in text if name in categories],
            possible_groups=self.possible_groups[:_MOST_POSSIBLE_GROUPS],
            units=units,
            with_words=with_words,
        )

    def _takes_words_as_missing(self, column: Column) -> bool:
        """A word that recurs among numbers, such as "<0.5", is meant. A lone one is a slip.

        Slips in a file are refused, for its author to mend. So is another unit, anywhere.
        """
        if not column.parsed[1].any():
            return False
        words = column.words
        recur = words.sum() >= max(3, 2 * len(words))
        has_other_unit = column.unit and any(split_unit(word)[1] for word in words.index)
        if has_other_unit or not (recur or self.given.in_python):
            return False
        self.notes.append(
            f"Read {quoted(column.name)} as numbers, and its {counted(words.sum(), 'cell')} of "
            f"{listed(words.index, 3)} as missing ({self.given.option('category')})."
        )
        return True
