"""Learning an encoding from training rows, and extending it to further ones."""

from collections.abc import Collection
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from ecoc._typing import Array, Matrix, SparseMatrix, is_sparse
from ecoc._wording import counted, listed
from ecoc.data import CLOCK, date_forms
from ecoc.tabular.encoding._categories import CategoryColumn, find_categories
from ecoc.tabular.encoding._dates import Dates
from ecoc.tabular.encoding._drift import DriftProfile
from ecoc.tabular.encoding._encoding import Encoding, Parsed
from ecoc.tabular.encoding._frames import Cells, as_frame, as_rows, is_numeric
from ecoc.tabular.encoding._frequencies import Labels
from ecoc.tabular.encoding._numbers import MAX_Z, NumberScaling
from ecoc.tabular.encoding._numeric_dates import SMALLEST
from ecoc.tabular.encoding._sparse import SparseScaling, are_counts, as_csr
from ecoc.tabular.encoding._tally import Tally
from ecoc.tabular.encoding._text import TextColumn

#: Past so many 0/1 columns, the output is sparse if less than this share of it is filled.
_DENSE_INDICATORS, _SPARSE_SHARE = 1000, 0.1
#: A frame of more columns than this, all counts and mostly zeros, is taken as sparse counts are.
_WIDE, _MOSTLY_ZEROS = 200, 0.25
_MOST_NOTES = 8


def learn_encoding(
    X: object,
    y: object = None,
    *,
    text: Collection[str] = (),
    categories: Collection[str] = (),
    groups: object = None,
    sample_weight: object = None,
    dtype: str = "float64",
    profile: bool = True,
) -> tuple[Encoding, Matrix, list[str]]:
    """Return the encoding, the training rows in it, and notes on what was done to their columns."""
    rows = as_rows(X)
    if rows.ndim != 2 or 0 in rows.shape:
        raise ValueError(f"The table is empty, or is no table: its shape is {rows.shape}.")
    for name, values in ("y", y), ("groups", groups), ("sample_weight", sample_weight):
        if values is not None and np.asarray(values).shape != rows.shape[:1]:
            raise ValueError(
                f"{name} must have one value for each of {counted(rows.shape[0], 'row')}."
            )
    frame = None if is_sparse(rows) else as_frame(rows)
    features = [] if frame is None else frame.columns.tolist()
    if unknown := sorted({*text, *categories} - set(features)):
        raise ValueError(f"The table has no column {listed(unknown)}. It has {listed(features)}.")
    if both := sorted(set(text) & set(categories)):
        raise ValueError(f"{listed(both)} cannot be both free text and categories. Choose one.")
    if frame is None or (not text and not categories and _holds_sparse_counts(frame)):
        matrix = as_csr(rows if frame is None else Cells(frame).numbers(features))
        factors = SparseScaling.learn(matrix)
        encoding = Encoding(features=features, sparse_scaling=factors, is_sparse=True, dtype=dtype)
        encoded = factors.encode(matrix).astype(dtype, copy=False)
        notes = ["Took the columns as counts, and weighted them by tf-idf."] * factors.are_counts
        return _profiled(encoding, matrix, groups) if profile else encoding, encoded, notes

    cells, tally = Cells(frame), Tally()
    declared = {*text, *categories}
    types = {name: kind for name, kind in frame.dtypes.items() if name not in declared}
    numeric = {name for name, kind in types.items() if is_numeric(kind)}
    possible_dates = _possible_dates(frame, list(types), numeric)
    labels = None
    if y is not None and (possible_dates or declared):
        labels = Labels.of(len(frame), y, groups, sample_weight)
    classes = None if labels is None else labels.classes
    dates, days = Dates.learn(cells, possible_dates, classes)
    numeric -= days.keys()
    absolute = {column.name for column in dates.columns if column.is_absolute}
    measured = [name for name in features if name in numeric or name in absolute]
    measurements = dates.measurements(cells, measured, days, tally)
    scaling = NumberScaling.learn(measurements)

    taken = {*numeric, *days, *text}
    names = [name for name in features if name not in taken]
    columns, found, frequencies = _learn_categories(cells, names, categories, labels, tally)

    # Each text weighs as much as all other columns together, whose variances are about 1 each.
    length = max(1, len(features) - len(set(text))) ** 0.5
    texts = [TextColumn.learn(cells, name, length) for name in features if name in text]
    n_indicators = sum(column.n_indicators for column in columns)
    n_dense = scaling.n_outputs + sum(block.shape[1] for block in frequencies)
    is_mostly_empty = n_dense + len(columns) < _SPARSE_SHARE * (n_dense + n_indicators)
    encoding = Encoding(
        features=features,
        measured=measured,
        scaling=scaling,
        dates=dates,
        categories=columns,
        texts=[column for column, _ in texts],
        is_sparse=bool(texts) or (n_indicators > _DENSE_INDICATORS and is_mostly_empty),
        dtype=dtype,
    )
    if not encoding.n_outputs:
        raise ValueError(f"The table has no feature: {listed(features)} holds no text.")
    parsed = Parsed(cells=cells, measurements=measurements, days=days, found=found)
    terms = [block for _, blocks in texts for block in blocks]
    encoded = encoding.assemble(parsed, frequencies, terms, tally)
    notes = tally.notes("respelled") + _notes(encoding, cells)
    return _profiled(encoding, parsed, groups) if profile else encoding, encoded, notes


def _possible_dates(frame: pd.DataFrame, names: list[str], numeric: set[str]) -> list[str]:
    """Rule out ordinary numbers by a few rows, since a table may have very many such columns."""
    ordered = list(numeric)
    some = Cells(frame.iloc[:: len(frame) // 50 + 1]).numbers(ordered)
    is_large = (some >= SMALLEST).any(axis=0) & ~(some < SMALLEST).any(axis=0)
    ordinary = set(compress(ordered, np.ravel(~is_large)))
    return [name for name in names if name not in ordinary]


def extend_encoding(encoding: Encoding, X: object) -> Encoding:
    """Return an encoding that also knows further training rows.

    Earlier rows keep their numbers. New categories gain 0/1 columns after all other outputs, the
    spans of dates widen, and the drift profile counts the new rows.
    """
    rows = encoding.checked(X)
    inputs: Parsed | SparseMatrix
    if encoding.sparse_scaling is not None:
        inputs = encoding.as_matrix(rows)
    else:
        inputs, columns, n_indicators = encoding.parse(rows, Tally()), [], encoding.n_indicators
        for column in encoding.categories:
            columns.append(column.extended(inputs.cells, n_indicators))
            n_indicators += columns[-1].n_indicators - column.n_indicators
        encoding = replace(encoding, categories=columns, dates=encoding.dates.extended(inputs.days))
        inputs = replace(inputs, found=find_categories(columns, inputs.cells, Tally()))
    if encoding.profile is None:
        return encoding
    empty = [column.empty_index for column in encoding.categories]
    profile = encoding.profile.extended(*encoding.profile_inputs(inputs), empty)
    return replace(encoding, profile=profile)


def _holds_sparse_counts(frame: pd.DataFrame) -> bool:
    if frame.shape[1] <= _WIDE or not all(map(is_numeric, frame.dtypes)):
        return False
    values = Cells(frame).numbers(frame.columns.tolist())
    if np.count_nonzero(values) >= _MOSTLY_ZEROS * values.size or not np.isfinite(values).all():
        return False
    return bool(values.max() > 1 and are_counts(as_csr(values)))  # Not just yes-or-no columns.


def _learn_categories(
    cells: Cells, names: list[str], declared: Collection[str], labels: Labels | None, tally: Tally
) -> tuple[list[CategoryColumn], Array, list[Array]]:
    """Return the columns, the rows' indices in them, and the rows' out-of-fold frequencies."""
    columns, n_indicators, width = [], 0, 0 if labels is None else labels.width
    for name in names:
        column = CategoryColumn.learn(
            cells, name, are_codes=name in declared, width=width, first_indicator=n_indicators
        )
        columns.append(column)
        n_indicators += column.n_indicators
    found, blocks = find_categories(columns, cells, tally), []
    for j, column in enumerate(columns):
        if labels is not None and column.frequencies.shape[1]:
            table, block = labels.frequencies(found[:, j], len(column.categories))
            columns[j] = replace(column, frequencies=table)
            blocks.append(block)
    return columns, found, blocks


def _profiled(encoding: Encoding, rows: Parsed | SparseMatrix, groups: object) -> Encoding:
    numbers, found = encoding.profile_inputs(rows)
    is_constant = np.isinf(encoding.scaling.scale[encoding.is_watched])
    profile = DriftProfile.learn(
        encoding.profiled,
        numbers,
        found,
        is_constant=np.pad(is_constant, (0, numbers.shape[1] - len(is_constant))),
        empty=[column.empty_index for column in encoding.categories],
        least_count=[column.least_count for column in encoding.categories],
        groups=groups,
    )
    return replace(encoding, profile=profile)


def _notes(encoding: Encoding, cells: Cells) -> list[str]:
    found: dict[str, list[str]] = {}

    def note(name: str, what: str) -> None:
        found.setdefault(what, []).append(name)

    scaling = encoding.scaling
    is_clipped = np.isfinite(scaling.scale) & ((scaling.low > -MAX_Z) | (scaling.high < MAX_Z))
    for j in np.flatnonzero(is_clipped[: len(encoding.measured)]):
        note(encoding.measured[j], "values absurdly far from the rest were brought next to them")
    for date in encoding.dates.columns:
        parts = ["time" if date.form == CLOCK else "date"] * date.is_absolute + date.cycles
        if any(date.name in pair for pair in encoding.dates.differences):
            parts.append("days from the other dates")
        note(date.name, f"used as {', '.join(parts)}")
    for column in encoding.categories:
        if not column.are_codes and date_forms(cells.column(column.name)):
            doubt = "taken as text, since day or month may come first. Write dates as 2024-01-31"
            note(column.name, doubt)
        if column.frequencies.shape[1]:
            note(column.name, "many values, each encoded by how often it has each class")
        if column.n_rare:
            note(column.name, f"{counted(column.n_rare, 'value')} too rare to learn from")
    for text in encoding.texts:
        note(text.name, f"free text, as tf-idf of {counted(text.n_outputs, 'term')}")
    return [
        f"Column{'s' * (len(names) > 1)} {listed(names, _MOST_NOTES)}: {what}."
        for what, names in found.items()
    ]
