"""Tables from files and data frames, and the bundled sets.

Other layers also use the modules ``cells``, ``dates`` and ``wording``.
"""

from ecoc.data._bundled import DATASETS, load_dataset
from ecoc.data._frames import as_table, conform
from ecoc.data._reading import read_table
from ecoc.data._streaming import read_chunks, read_like
from ecoc.data._summary import describe_layout, describe_table
from ecoc.data._table import Chunk, Layout, Table

__all__ = [
    "DATASETS",
    "Chunk",
    "Layout",
    "Table",
    "as_table",
    "conform",
    "describe_layout",
    "describe_table",
    "load_dataset",
    "read_chunks",
    "read_like",
    "read_table",
]
