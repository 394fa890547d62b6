"""Parquet, parsed by pyarrow."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from ecoc.data.columns import unique_names
from ecoc.data.formats.source import Source, block_rows
from ecoc.data.wording import listed

_DAMAGED = "it is a damaged Parquet file, or one cut short."


def open_parquet(path: Path) -> Source:
    """Read the schema; row groups are parsed when their blocks are asked for."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install pyarrow.") from None

    try:
        schema = pq.read_schema(path)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(_DAMAGED) from error
    names = unique_names(schema.names)
    kinds = dict(zip(names, schema.types, strict=True))
    if nested := [name for name, kind in kinds.items() if pa.types.is_nested(kind)]:
        raise ValueError(f"it has lists or records in {listed(nested)}. Flatten them to columns.")
    numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)

    def blocks(verbatim: Collection[str]) -> Iterator[pd.DataFrame]:
        try:
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(block_rows(len(names))):
                    block = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                    yield block.set_axis(names, axis=1)
        except (pa.ArrowException, OSError) as error:
            raise ValueError(_DAMAGED) from error

    text = [name for name, kind in kinds.items() if not any(test(kind) for test in numeric)]
    return Source(format="Parquet", names=names, blocks=blocks, text=text)
