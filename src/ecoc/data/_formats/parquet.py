"""Parquet, parsed by pyarrow."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from ecoc.data._columns import spread_lists, spread_names, unique_names
from ecoc.data._formats.source import Source, block_rows
from ecoc.data._limits import MAX_COLUMNS, check_limit


def open_parquet(path: Path) -> Source:
    """Read the schema; row groups are parsed when their blocks are asked for."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install pyarrow.") from None

    def batches(n_rows: int, columns: list[str] | None = None) -> Iterator[Any]:
        with _reading(), pq.ParquetFile(path, pre_buffer=False) as file:
            yield from file.iter_batches(n_rows, columns=columns)

    @contextmanager
    def _reading() -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            raise ValueError("it is a damaged Parquet file, or one cut short.") from error

    with _reading():
        schema = pq.read_schema(path)
    fields = dict(zip(unique_names(schema.names), schema, strict=True))
    lists, unreadable, text, binary = {}, {}, [], []
    for name, field in fields.items():
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if pa.types.is_nested(kind):
            cells = (batch[0].drop_null() for batch in batches(100, [field.name]))
            lengths = _list_lengths(next(filter(len, cells), None))
            if len(lengths) == 1:
                lists[name] = lengths[0]
            else:
                unreadable[name] = "it holds records, or lists that are not numbers of one length"
        elif not _is_numeric(kind):
            text.append(name)
            binary += [name] if "binary" in str(kind) else []
    names = spread_names(fields, lists)
    check_limit(len(names), MAX_COLUMNS, "columns", "Save it with fewer.")

    def blocks(verbatim: Collection[str]) -> Iterator[pd.DataFrame]:
        for batch in batches(block_rows(len(names))):
            block = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
            block = block.set_axis(list(fields), axis=1).assign(**dict.fromkeys(unreadable))
            for name in binary:
                block[name] = block[name].astype(object).map(_decoded, na_action="ignore")
            yield spread_lists(block, lists)[0]

    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return Source(
        format="Parquet",
        names=names,
        blocks=blocks,
        text=text,
        lists=lists,
        identifiers={
            n: "it is the saved frame's index" for n, f in fields.items() if f.name in index
        },
        unreadable=unreadable,
    )


def _is_numeric(kind: Any) -> bool:
    from pyarrow import types

    tests = types.is_integer, types.is_floating, types.is_decimal, types.is_boolean
    return any(test(kind) for test in tests)


def _list_lengths(cells: Any) -> list[int]:
    """The different lengths among lists of numbers; none for any other nested cells."""
    if (
        cells is None
        or not hasattr(cells.type, "value_type")
        or not _is_numeric(cells.type.value_type)
    ):
        return []
    return list(cells.value_lengths().unique().to_pylist())


def _decoded(cell: bytes) -> str:
    """Many writers store text as bytes. Other bytes, such as a hash, are spelt in hex."""
    try:
        return cell.decode()
    except UnicodeDecodeError:
        return cell.hex()
