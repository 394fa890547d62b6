"""What every format hands over: named columns, and their cells in blocks."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import pandas as pd

from ecoc._typing import SparseMatrix
from ecoc._wording import counted

#: Cells parsed at a time, which bounds the memory of streaming.
BLOCK_CELLS = 1_000_000

#: Rows looked at to find the separator, the header and the decimal mark.
HEAD_ROWS = 200

#: The column that holds weights which a format writes beside its rows, and not in a column.
ROW_WEIGHT = "{weight}"

#: How a line of one cell starts if it is a comment, or the fence around pasted text.
COMMENTS = ("# ", "```")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to read a file; None means "work it out". ``known`` are the names a model expects."""

    header: bool | None = None
    sep: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    sheet: str | None = None
    first_index: int | None = None
    known: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be a point or a comma, not {self.decimal!r}.")
        if self.first_index not in (None, 0, 1):
            raise ValueError(f"--first-index must be 0 or 1, not {self.first_index!r}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header must be True, False or None, not {self.header!r}.")


class SparseBlock(NamedTuple):
    """CSR rows in which index j is column j, with their labels as typed and any weights."""

    X: SparseMatrix
    y: pd.Series
    weights: pd.Series | None = None


@dataclass(frozen=True, kw_only=True)
class Source:
    """An opened table whose columns have no roles yet.

    ``blocks(verbatim)`` yields DataFrames whose columns are ``names``. Those in ``verbatim`` hold
    cells as typed; the others may already be numbers. Empty cells are null.
    """

    format: str
    names: list[str]
    blocks: Callable[[Collection[str]], Iterator[pd.DataFrame]]
    named: bool = True
    decimal: str = "."
    notes: list[str] = field(default_factory=list)
    #: The target and the text columns, where the format declares them.
    target: str | None = None
    text: Collection[str] = ()
    #: The target by the custom of the format, unless another column is named as one.
    usual_target: str | None = None
    #: The column of row weights, and the lengths of the list columns that were spread out.
    weight: str | None = None
    lists: dict[str, int] = field(default_factory=dict)
    #: Columns that the file declares to be no features, and those that cannot be read: with why.
    identifiers: dict[str, str] = field(default_factory=dict)
    unreadable: dict[str, str] = field(default_factory=dict)
    #: For a format of sparse rows: given the target, they are yielded without being filled out.
    sparse_blocks: Callable[[str | None], Iterator[SparseBlock]] | None = None
    #: Whether ``verbatim`` makes a difference.
    parses_numbers: bool = False
    #: Columns that seem so from their first rows, and are best read verbatim from the start.
    labels_or_text: Collection[str] = ()
    #: Whether the last line lacks its line end, as in a file cut short.
    open_ended: bool = False


def block_rows(width: int) -> int:
    """How many rows of this width make a block."""
    return max(100, min(100_000, BLOCK_CELLS // width))


def in_blocks(rows: Iterable[Sequence[Any]], names: list[str]) -> Iterator[pd.DataFrame]:
    """Group rows of Python values into blocks."""
    rows = iter(rows)
    while batch := list(islice(rows, block_rows(len(names)))):
        block = pd.DataFrame(batch, columns=names, dtype=object)
        yield block.mask(block == "")


def wrong_width(line: int, n_cells: int, width: int) -> ValueError:
    """The error for a row that does not fit its table."""
    cause = (
        "The file may be cut short; complete or delete that line."
        if n_cells < width
        else "Put quotes around cells that hold the separator, or pass --sep."
    )
    return ValueError(f"line {line} has {counted(n_cells, 'cell')} instead of {width}. {cause}")
