"""Tables from files and data frames, and the bundled sets."""

from ecoc.data._bundled import DATASETS, load_dataset
from ecoc.data._cells import as_number, as_text, is_missing, is_number
from ecoc.data._dates import CLOCK, date_forms, is_clock, to_days, unix_unit
from ecoc.data._frames import as_table, conform
from ecoc.data._reading import read_table
from ecoc.data._streaming import read_chunks, read_like
from ecoc.data._summary import describe_layout, describe_table
from ecoc.data._table import Chunk, Layout, Table

__all__ = [
    "CLOCK",
    "DATASETS",
    "Chunk",
    "Layout",
    "Table",
    "as_number",
    "as_table",
    "as_text",
    "conform",
    "date_forms",
    "describe_layout",
    "describe_table",
    "is_clock",
    "is_missing",
    "is_number",
    "load_dataset",
    "read_chunks",
    "read_like",
    "read_table",
    "to_days",
    "unix_unit",
]
