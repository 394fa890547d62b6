"""From the data arguments of `compare` to named tables, with the roles that `fit` would give."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ecoc._output import FilePath
from ecoc._typing import Array, MatrixLike, is_sparse
from ecoc._wording import listed
from ecoc.data import Table, as_table, read_table
from ecoc.evaluation._fingerprint import table_fingerprint
from ecoc.evaluation._names import with_unique_names
from ecoc.tabular import TrainingRows, joined_groups, without_weightless
from ecoc.tabular.encoding import as_frame

DataLike: TypeAlias = FilePath | Table | tuple[MatrixLike, ArrayLike | str]


@dataclass(frozen=True, eq=False, kw_only=True)
class ComparedData:
    name: str
    #: Neither encoded nor scaled. Every row has a label and a positive weight.
    table: Table
    rows: TrainingRows
    #: A mask of the user's rows that these are.
    kept: Array
    #: For a second look at the data set of that name, the column whose values are held out whole.
    variant_of: tuple[str, str] | None = None

    @classmethod
    def of(cls, name: str, table: Table, kept: Array, seed: int) -> Self:
        if table.weights is not None:
            kept[kept] = table.weights > 0
        table = without_weightless(table, [])
        try:
            rows = TrainingRows.of(table, seed, [])
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        if (np.bincount(rows.classes) > 1).sum() < 2:
            raise ValueError(
                f"{name} needs two classes of two or more rows to be cross-validated. "
                "Check that the target holds class labels."
            )
        return cls(name=name, table=table, rows=rows, kept=kept)

    @cached_property
    def digest(self) -> str:
        rows, layout = self.rows, self.table.layout
        others = rows.labels, rows.classes, rows.groups, rows.weights
        return table_fingerprint(rows.X, *others, layout.free_text, layout.categories)

    def with_new_values(self) -> Iterator[Self]:
        """Yield the same rows grouped by each feature that may be a group."""
        for column in self.table.layout.possible_groups:
            rows = replace(self.rows, groups=joined_groups(self.rows.X[column], self.rows.groups))
            name = f"{self.name} (new {column})"
            yield replace(self, name=name, rows=rows, variant_of=(self.name, column))


def read_datasets(datasets: Any, roles: dict[str, Any], seed: int) -> list[ComparedData]:
    """`roles` holds options of `read_table`, each for all the data sets or as a dict by name."""
    if isinstance(datasets, tuple) and len(datasets) == 2 and _is_matrix(datasets[0]):
        datasets = [datasets]
    items = with_unique_names(datasets, "datasets", _default_name)
    chosen = {role: _for_each(value, [*items], role) for role, value in roles.items()}
    return [
        ComparedData.of(name, *_table(item, {role: chosen[role][name] for role in roles}), seed)
        for name, item in items.items()
    ]


def _for_each(option: Any, names: list[str], what: str) -> dict[str, Any]:
    """Give each data set an option's one value or, from a dict, its own or None."""
    if not isinstance(option, Mapping):
        return dict.fromkeys(names, option)
    if strays := [name for name in option if name not in names]:
        raise ValueError(f"{what} names {listed(strays)}, but the data sets are {listed(names)}.")
    return {name: option.get(name) for name in names}


def _default_name(item: Any) -> str:
    if isinstance(item, str | os.PathLike):
        file = Path(item)
        return Path(file.stem).stem if file.suffix in (".gz", ".bz2", ".xz") else file.stem
    return item.name if isinstance(item, Table) else "data"


def _table(item: Any, roles: dict[str, Any]) -> tuple[Table, Array]:
    """Return the table, and a mask of the rows in it among those that a user's splits count."""
    target = roles.pop("target")
    if isinstance(item, str | os.PathLike):
        of_columns = {role: value for role, value in roles.items() if _names_columns(role, value)}
        item, target = read_table(item, target, **of_columns), None
        roles = {role: value for role, value in roles.items() if role not in of_columns}
    if isinstance(item, Table):
        if target not in (None, item.layout.target):
            raise ValueError(f"{item.name} has its labels already. Give read_table the target.")
        table = as_table(item, **roles)
        return table, np.ones(len(table.y), bool)
    if isinstance(item, list | tuple) and len(item) == 2:
        X, y = item
    elif _is_matrix(item) and target is not None:
        X, y = item, target
    else:
        raise ValueError(
            "A data set is a bundled set's name, a path, a Table, a pair (X, y), or a data frame "
            f"with target=; got a {type(item).__name__}."
        )
    has_names = not (is_sparse(X) or isinstance(X, np.ndarray | list))
    X = as_frame(X) if has_names else X
    table = as_table(X, y, **roles)
    return table, np.isin(np.arange(np.shape(X)[0]) + 1, table.row_numbers)


def _names_columns(role: str, value: object) -> bool:
    return role not in ("group", "weight") or np.isscalar(value)


def _is_matrix(item: object) -> bool:
    return len(getattr(item, "shape", ())) == 2
