"""Tables from files, and the bundled sets."""

from ecoc.data.bundled import DATASETS, load_dataset
from ecoc.data.reading import read_table
from ecoc.data.streaming import read_chunks
from ecoc.data.table import Chunk, Layout, Table

__all__ = ["DATASETS", "Chunk", "Layout", "Table", "load_dataset", "read_chunks", "read_table"]
