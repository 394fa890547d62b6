"""What was understood of a table, in words."""

from collections.abc import Iterator

import pandas as pd

from ecoc._wording import counted, listed, quoted
from ecoc.data._dates import date_forms
from ecoc.data._table import Layout, Table

_MOST_CLASSES = 200


def describe_table(table: Table) -> Iterator[str]:
    """Yield the lines that ``ecoc inspect`` prints."""
    sizes = table.y.value_counts().sort_index()
    yield from _lines(_facts(table, len(sizes)), sizes, table.notes)


def describe_layout(layout: Layout, sizes: pd.Series, notes: list[str]) -> Iterator[str]:
    """Yield the like for the table that a model was trained on, given its classes' sizes."""
    yield from _lines(_roles(layout, dates=[]), sizes, notes)


def _lines(facts: dict[str, str], sizes: pd.Series, notes: list[str]) -> Iterator[str]:
    for heading, fact in facts.items():
        yield f"{heading + ':':<15}{fact}"
    yield ""
    yield "Class sizes"
    shown = sizes if len(sizes) <= _MOST_CLASSES else sizes.nlargest(_MOST_CLASSES)
    width = len(f"{sizes.max():,}")
    yield from (f"  {size:>{width},}  {label}" for label, size in shown.items())
    if len(shown) < len(sizes):
        yield f"  and {len(sizes) - len(shown):,} classes that are no larger"
    if notes:
        yield ""
        yield "Notes"
        yield from (f"  {note}" for note in notes)


def _facts(table: Table, n_classes: int) -> dict[str, str]:
    layout = table.layout
    n_rows, n_features = table.X.shape
    official = f" (the first {table.n_train:,} are for training)" if table.n_train else ""
    facts = {
        "Format": table.format,
        "Header": "yes" if layout.named and layout.columns else "no",
        "Rows": f"{n_rows}{official}",
        "Features": str(n_features),
        "Classes": str(n_classes),
    }
    if table.groups is not None:
        facts["Groups"] = str(table.groups.max() + 1)
    if table.weights is not None:
        facts["Weights"] = f"{table.weights.min():g} to {table.weights.max():g}"
    plain = (name for name in layout.text if name not in [*layout.free_text, *layout.categories])
    facts |= _roles(layout, [name for name in plain if len(date_forms(table.X[name])) == 1])
    if layout.n_sparse:
        facts["Numeric"] += f" with {counted(table.X.nnz, 'stored value')}"
        return facts | {"Missing cells": "0", "Repeated rows": _repeats(table)}
    missing = table.X.isna().sum()
    where = f" in {listed(missing.index[missing > 0])}" if missing.any() else ""
    return facts | {"Missing cells": f"{missing.sum()}{where}", "Repeated rows": _repeats(table)}


def _roles(layout: Layout, dates: list[str]) -> dict[str, str]:
    single = {"Target": layout.target, "Group": layout.group, "Weight": layout.weight}
    facts = {heading: quoted(name) for heading, name in single.items() if name}
    facts["Identifiers"] = listed(n for n in layout.identifiers if n != layout.group) or "none"
    if layout.n_sparse:
        return facts | {"Numeric": f"all {layout.n_sparse:,}, kept sparse"}
    special = {*dates, *layout.free_text}
    others = {"Dates": dates, "Free text": layout.free_text, "Maybe groups": layout.possible_groups}
    return facts | {
        "Numeric": _columns(layout.numeric),
        "Text": _columns([name for name in layout.text if name not in special]),
        **{heading: _columns(names) for heading, names in others.items() if names},
    }


def _columns(names: list[str]) -> str:
    return f"{len(names)} ({listed(names, 20)})" if names else "none"


def _repeats(table: Table) -> str:
    """Count rows with the features of an earlier one, and those among them that disagree."""
    if table.layout.n_sparse:
        X = table.X
        rows = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = pd.Series([X.indices[row].tobytes() + X.data[row].tobytes() for row in rows])
    else:
        keys = pd.util.hash_pandas_object(table.X, index=False)
    n_repeats = int(keys.duplicated().sum())
    n_conflicts = n_repeats - int(pd.DataFrame({"X": keys, "y": table.y}).duplicated().sum())
    return f"{n_repeats} ({n_conflicts} with another label)" if n_conflicts else str(n_repeats)
