"""Tables from files, and the bundled sets."""

from ecoc.data.bundled import DATASETS, load_dataset
from ecoc.data.table import Layout, Table

__all__ = ["DATASETS", "Layout", "Table", "load_dataset"]
