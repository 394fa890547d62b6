"""The whole encoding of a table."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array, Matrix, SparseMatrix, as_dense, is_sparse
from ecoc.tabular.encoding._categories import CategoryColumn, find_categories
from ecoc.tabular.encoding._dates import CYCLE_WIDTHS, Dates
from ecoc.tabular.encoding._drift import DriftProfile
from ecoc.tabular.encoding._frames import Cells, as_rows
from ecoc.tabular.encoding._numbers import NumberScaling
from ecoc.tabular.encoding._sparse import SparseScaling, as_csr, row_lengths
from ecoc.tabular.encoding._tally import Tally
from ecoc.tabular.encoding._text import TextColumn, read_texts

#: Encoded cells that are held at a time while predicting.
_BATCH_CELLS = 2**22
#: About what one text takes of them.
_CELLS_OF_A_TEXT = 1000


class Kind(IntEnum):
    """What an output column holds."""

    NUMBER = 0
    INDICATOR = 1
    FREQUENCY = 2
    CYCLE = 3
    TERM = 4


@dataclass(frozen=True, eq=False, kw_only=True)
class Parsed:
    """A batch of rows, read but not yet encoded."""

    cells: Cells
    #: The numeric columns and clipped dates, and then the differences between dates.
    measurements: Array
    #: By date column, unclipped.
    days: dict[str, Array]
    #: Of shape (n_rows, n_category_columns): indices among the categories, or negative.
    found: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoding:
    """How a table's cells become numbers.

    The outputs are, in order: z-scores, 0/1 columns for missing numbers, the cycles of dates,
    class frequencies, terms of free text, and 0/1 columns for categories. With `sparse_scaling`
    there is instead one output for each input.
    """

    #: The columns that are needed; empty for a sparse matrix.
    features: list[str]
    #: The numeric columns and absolute dates, in the order of their outputs.
    measured: list[str] = field(default_factory=list)
    #: For those, and then for the differences between dates.
    scaling: NumberScaling = field(default_factory=lambda: NumberScaling.learn(np.empty((1, 0))))
    dates: Dates = field(default_factory=lambda: Dates(columns=[], differences=[]))
    categories: list[CategoryColumn] = field(default_factory=list)
    texts: list[TextColumn] = field(default_factory=list)
    sparse_scaling: SparseScaling | None = None
    profile: DriftProfile | None = None
    #: Whether the output is a CSR matrix, and the type of its elements.
    is_sparse: bool
    dtype: str = "float64"

    def __post_init__(self) -> None:
        others = [column.name for column in self.categories] + [text.name for text in self.texts]
        absolute = [column.name for column in self.dates.columns if column.is_absolute]
        names = [*self._numeric, *self.dates.names, *others]
        indicators = np.sort(self._indicators[self._indicators >= 0])
        if self.sparse_scaling is not None:
            fits = self.is_sparse and not names and len(self.features) in (0, self.n_outputs)
        else:
            fits = bool(names) and sorted(names) == sorted(set(self.features))
        if not (
            fits
            and self.dtype in ("float32", "float64")
            and (self.is_sparse or not self.texts)
            and sorted(absolute) == sorted(set(self.measured) - set(self._numeric))
            and len(self.scaling.fill) == len(self._measurement_sources)
            and np.array_equal(indicators, np.arange(len(indicators)))
            and (self.profile is None or self.profile.names == self.profiled)
            and (self.profile is None or len(self.profile.common) == len(self.categories))
        ):
            raise ValueError("The parts of the encoding do not fit its columns.")

    @property
    def n_features_in(self) -> int:
        return len(self.features) or self.n_outputs

    @cached_property
    def n_outputs(self) -> int:
        if self.sparse_scaling is not None:
            return len(self.sparse_scaling.factors)
        return self._n_dense + sum(text.n_outputs for text in self.texts) + self.n_indicators

    @cached_property
    def n_indicators(self) -> int:
        return sum(column.n_indicators for column in self.categories)

    @cached_property
    def kinds(self) -> Array:
        """The `Kind` of each output."""
        if self.sparse_scaling is not None:
            kind = Kind.TERM if self.sparse_scaling.are_counts else Kind.NUMBER
            return np.full(self.n_outputs, kind, np.int8)
        kinds, _, widths = zip(*self._runs(), strict=True)
        return np.repeat(np.array(kinds, np.int8), widths)

    @cached_property
    def sources(self) -> SparseMatrix:
        """Of shape (n_outputs, n_features_in): the columns behind each output, summing to 1."""
        if self.sparse_scaling is not None:
            return sparse.identity(self.n_outputs, format="csr")
        _, names, widths = zip(*self._runs(), strict=True)
        positions = {name: position for position, name in enumerate(self.features)}
        shares = sparse.lil_matrix((len(names), len(positions)))
        for run, sources in enumerate(names):
            for name in sources:
                shares[run, positions[name]] = 1 / len(sources)
        return shares.tocsr()[np.repeat(np.arange(len(names)), widths)]

    def transform(self, X: object, tally: Tally | None = None) -> Matrix:
        """Encode rows. What is amiss with them is counted in `tally` or, without one, warned of."""
        counts = Tally() if tally is None else tally
        encoded = self._transformed(self.checked(X), counts)
        if tally is None:
            counts.warn()
        return encoded

    def batches(
        self, X: object, tally: Tally | None = None, min_width: int = 1
    ) -> Iterator[Matrix]:
        """Encode rows a part at a time, as `transform` does; even no rows make one part.

        Parts are small enough to hold `min_width` numbers for each row, too.
        """
        rows, counts = self.checked(X), Tally() if tally is None else tally
        width = self.n_outputs
        if self.is_sparse:
            width = self._n_dense + len(self.features) + _CELLS_OF_A_TEXT * len(self.texts)
        n_rows, step = rows.shape[0], _BATCH_CELLS // max(width, min_width) + 1
        for start in range(0, max(n_rows, 1), step):
            by_position = rows.iloc if isinstance(rows, pd.DataFrame) else rows
            part = rows if n_rows <= step else by_position[start : start + step]
            yield self._transformed(part, counts)
        if tally is None:
            counts.warn()

    def checked(self, X: object) -> pd.DataFrame | Matrix:
        """Return `as_rows(X)`. Rows without names must have the width of training."""
        rows = as_rows(X)
        if rows.ndim < 2 and self.n_features_in == 1:  # Such as a list of sentences.
            rows = rows.reshape(-1, 1)
        is_named = isinstance(rows, pd.DataFrame) and self.features
        if not is_named and rows.shape[1:] != (self.n_features_in,):
            raise ValueError(
                f"X has shape {rows.shape}, but the model needs (n_rows, {self.n_features_in})."
            )
        return rows

    def _transformed(self, rows: pd.DataFrame | Matrix, tally: Tally) -> Matrix:
        if self.sparse_scaling is not None:
            matrix = self.as_matrix(rows)
            if self.profile is not None:
                tally.drift_counts.add(self.profile, *self.profile_inputs(matrix))
            return self.sparse_scaling.encode(matrix).astype(self.dtype, copy=False)
        parsed = self.parse(rows, tally)
        if self.profile is not None:
            tally.drift_counts.add(self.profile, *self.profile_inputs(parsed))
        frequencies = [
            np.where(found[:, None] >= 0, column.frequencies[found.clip(0)], 0)
            for column, found in ((self.categories[j], parsed.found[:, j]) for j in self._coded)
        ]
        terms = [block for text in self.texts for block in text.encode(parsed.cells)]
        return self.assemble(parsed, frequencies, terms, tally)

    def as_matrix(self, rows: pd.DataFrame | Matrix) -> SparseMatrix:
        """Return the input of `sparse_scaling`. A frame's missing counts are 0."""
        if isinstance(rows, pd.DataFrame) and self.features:
            numbers = Cells(rows, self.features).numbers(self.features)
            rows = np.where(np.isfinite(numbers), numbers, 0)
        return as_csr(rows if is_sparse(rows) else np.asarray(rows, np.float64))

    def parse(self, rows: pd.DataFrame | Matrix, tally: Tally) -> Parsed:
        if not isinstance(rows, pd.DataFrame):
            rows = pd.DataFrame(as_dense(rows), columns=self.features, copy=False)
        cells = Cells(rows, self.features)
        days = {column.name: column.days(cells) for column in self.dates.columns}
        measurements = self.dates.measurements(cells, self.measured, days, tally)
        return Parsed(
            cells=cells,
            measurements=measurements,
            days=days,
            found=find_categories(self.categories, cells, tally),
        )

    def assemble(
        self, parsed: Parsed, frequencies: list[Array], terms: list[SparseMatrix], tally: Tally
    ) -> Matrix:
        """Lay the outputs side by side, given the blocks that training rows come by otherwise."""
        n_rows = parsed.cells.n_rows
        dense = np.zeros((n_rows, self._n_dense if self.is_sparse else self.n_outputs), self.dtype)
        n_missing = self.scaling.encode(parsed.measurements, dense)[: len(self.measured)]
        for j in np.flatnonzero(n_missing):
            tally.add("filled", self.measured[j], int(n_missing[j]))
        cycles = [
            block
            for column in self.dates.columns
            for block in column.encode_cycles(parsed.days[column.name])
        ]
        start = self.scaling.n_outputs
        for block in *cycles, *frequencies:
            dense[:, start : start + block.shape[1]] = block
            start += block.shape[1]

        places = self._indicators[np.where(parsed.found < 0, -1, parsed.found + self._offsets)]
        is_set = places >= 0
        rows, places = np.nonzero(is_set)[0], places[is_set]
        if not self.is_sparse:
            dense[rows, start + places] = 1
            return dense
        shape = n_rows, self.n_indicators
        indicators = sparse.csr_matrix((np.ones(len(rows)), (rows, places)), shape)
        return sparse.hstack([sparse.csr_matrix(dense), *terms, indicators], "csr", self.dtype)

    @cached_property
    def profiled(self) -> list[str]:
        """The names of what is watched for drift."""
        if self.sparse_scaling is not None:
            return ["(size of the row)"]
        differences = [f"{later} - {earlier}" for later, earlier in self.dates.differences]
        others = [text.name for text in self.texts] + [column.name for column in self.categories]
        return [*self._numeric, *differences, *self.dates.names, *others]

    @cached_property
    def is_watched(self) -> Array:
        """Which of the measurements are, namely all but the dates themselves."""
        dates = {(name,) for name in self.dates.names}
        return np.array([names not in dates for names in self._measurement_sources], bool)

    def profile_inputs(self, rows: Parsed | SparseMatrix) -> tuple[Array, Array]:
        """Return the numbers and the category indices that `profiled` names.

        Later dates are expected, so only a date's presence is watched; of a text, its length.
        """
        if not isinstance(rows, Parsed):
            # Rounded, since rows that all have one length differ in its last digits.
            with np.errstate(over="ignore"):
                sizes = np.log(row_lengths(rows) + 1e-30).round(2)
            return sizes[:, None], np.empty((rows.shape[0], 0), int)
        if not (rows.days or self.texts):
            return rows.measurements, rows.found
        lengths = [
            [len(text) or np.nan for text in read_texts(rows.cells, column.name)]
            for column in self.texts
        ]
        presence = [0 * days for days in rows.days.values()]
        watched = rows.measurements[:, self.is_watched]
        return np.column_stack([watched, *presence, *lengths]), rows.found

    def _runs(self) -> Iterator[tuple[Kind, tuple[str, ...], int]]:
        """Yield the kind, the source columns and the width of each run of outputs, in order."""
        for names in self._measurement_sources:
            yield Kind.NUMBER, names, 1
        for j in np.flatnonzero(self.scaling.flagged):
            yield Kind.INDICATOR, self._measurement_sources[j], 1
        for date in self.dates.columns:
            for cycle in date.cycles:
                kind = Kind.INDICATOR if cycle == "weekday" else Kind.CYCLE
                yield kind, (date.name,), CYCLE_WIDTHS[cycle]
        for column in self.categories:
            yield Kind.FREQUENCY, (column.name,), column.frequencies.shape[1]
        for text in self.texts:
            yield Kind.TERM, (text.name,), text.n_outputs
        owners = {
            place: column.name for column in self.categories for place in column.indicators.tolist()
        }
        for place in range(self.n_indicators):
            yield Kind.INDICATOR, (owners[place],), 1

    @cached_property
    def _numeric(self) -> list[str]:
        dates = set(self.dates.names)
        return [name for name in self.measured if name not in dates]

    @cached_property
    def _measurement_sources(self) -> list[tuple[str, ...]]:
        return [*((name,) for name in self.measured), *self.dates.differences]

    @cached_property
    def _coded(self) -> list[int]:
        return [j for j, column in enumerate(self.categories) if column.frequencies.shape[1]]

    @cached_property
    def _n_dense(self) -> int:
        cycles = (CYCLE_WIDTHS[cycle] for date in self.dates.columns for cycle in date.cycles)
        frequencies = (column.frequencies.shape[1] for column in self.categories)
        return self.scaling.n_outputs + sum(cycles) + sum(frequencies)

    @cached_property
    def _indicators(self) -> Array:
        """All category columns' `indicators` end to end, and last -1 for a value not known."""
        return np.concatenate([*(column.indicators for column in self.categories), [-1]])

    @cached_property
    def _offsets(self) -> Array:
        return np.cumsum([0, *(len(column.categories) for column in self.categories)])[:-1]
