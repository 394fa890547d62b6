"""Sparse rows from LIBSVM or ARFF as a table: sparse if wide, otherwise a DataFrame."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ecoc._typing import SparseMatrix
from ecoc._wording import counted, quoted
from ecoc.data._formats import ROW_WEIGHT, LibsvmFile, Source, SparseBlock
from ecoc.data._limits import MAX_CELLS, check_limit
from ecoc.data._table import Chunk, Layout, Table

_WIDE = 200
_MOSTLY_ZEROS = 0.25
_DENSE_CHUNK_CELLS = 4_000_000


def _stacked(blocks: Iterator[SparseBlock]) -> SparseBlock:
    from scipy.sparse import vstack

    parts, n_values = [], 0
    for block in blocks:
        parts.append(block)
        n_values += block.X.nnz
        check_limit(n_values, MAX_CELLS, "values", "Train on a sample of its rows.")
    width = max(block.X.shape[1] for block in parts)
    return SparseBlock(
        vstack([_columns(block.X, 0, width) for block in parts], format="csr"),
        pd.concat([block.y for block in parts], ignore_index=True),
        None if parts[0].weights is None else pd.concat([block.weights for block in parts]),
    )


def _stays_sparse(X: SparseMatrix) -> bool:
    return bool(X.shape[1] > _WIDE and X.nnz < _MOSTLY_ZEROS * X.shape[0] * X.shape[1])


def read_libsvm(source: LibsvmFile, name: str) -> Table:
    """Read a whole file, with its labels as text."""
    X, y, _ = _stacked(source.blocks())
    first = 0 if (X.indices == 0).any() else 1
    X = X[:, first:]
    layout = Layout(columns=[], target="label", numeric=[], n_sparse=X.shape[1], first_index=first)
    if not _stays_sparse(X):
        names = [f"feature{first + j}" for j in range(X.shape[1])]
        layout = replace(layout, columns=["label", *names], numeric=names, named=False, n_sparse=0)
        X = pd.DataFrame(X.toarray(), columns=names)
    notes = list(source.file.notes)
    return Table(X=X, y=y.rename("label"), name=name, format="LIBSVM", layout=layout, notes=notes)


def read_sparse_rows(source: Source, name: str, target: str | None) -> Table | None:
    """Read a wide file of sparse rows, whose every column but the labels holds numbers, or None."""
    notes = list(source.notes)
    if target is None and len(source.text) == 1:
        (target,) = source.text
        notes.append(f"Took {quoted(target)} as the target: the rest are numbers (--target).")
    is_numbers = target and {*source.text} <= {target} and not source.identifiers
    if not (source.sparse_blocks and is_numbers and len(source.names) > _WIDE):
        return None
    X, y, weights = _stacked(source.sparse_blocks(target))
    columns = [column for column in source.names if column != ROW_WEIGHT]
    X = X[:, [j for j, column in enumerate(columns) if column != target]]
    if not _stays_sparse(X) or np.isnan(X.data).any():
        return None
    numeric = [column for column in columns if column != target]
    return Table(
        X=X,
        y=y.rename(target),
        name=name,
        format=f"sparse {source.format}",
        layout=Layout(columns=columns, target=target, numeric=numeric, n_sparse=len(numeric)),
        notes=notes,
        weights=None if weights is None else weights.to_numpy(),
    )


def to_csr(rows: pd.DataFrame | SparseMatrix) -> SparseMatrix:
    """Rows for a model of sparse ones, to which a missing cell is an omitted one."""
    from scipy.sparse import csr_matrix

    X = csr_matrix(rows)
    X.data[np.isnan(X.data)] = 0
    return X


def sparse_chunks(
    source: Source, features: list[str], target: str | None, notes: list[str]
) -> Iterator[Chunk]:
    """Stream the named columns of a file of sparse rows."""
    assert source.sparse_blocks
    places = pd.Index(source.names).get_indexer(features)
    for X, y, weights in source.sparse_blocks(target):
        yield Chunk(
            X=to_csr(X[:, places]),
            y=y if target else None,
            identifiers=pd.DataFrame(index=y.index),
            notes=notes,
            weights=weights,
        )
        notes = []


def _first_index(source: LibsvmFile, width: int) -> int:
    """Learn whether indices start at 0 or 1, from the one index that only either could have."""
    for X, *_ in source.blocks():
        if (X.indices == 0).any():
            return 0
        if X.shape[1] > width:
            return 1
    raise ValueError(
        f"no row has the index 0 or {width}, so its features may be numbered from 0 or from 1. "
        "Say which, with '--first-index 0' or '--first-index 1'."
    )


def libsvm_chunks(source: LibsvmFile, layout: Layout, first_index: int | None) -> Iterator[Chunk]:
    """Stream a file with the features that a model was trained on."""
    if layout.text:
        raise ValueError("it is a LIBSVM file, but the model needs text columns. Use CSV.")
    width = layout.n_sparse or len(layout.numeric)
    first = layout.first_index if first_index is None else first_index
    first = _first_index(source, width) if first is None else first
    is_settled = first_index is not None
    for block, y, _ in source.blocks():
        has_zero = bool((block.indices == 0).any())
        is_settled |= has_zero and not first
        if not (is_settled or first) and block.shape[1] == width + 1:
            raise ValueError(
                "its features seem to be numbered from 1, but the model's from 0. Say where they "
                "start, with '--first-index 1' or '--first-index 0'."
            )
        if has_zero and not is_settled:
            raise ValueError(
                "its features are numbered from 0, but the model's from 1. Pass '--first-index 0' "
                "if its index 0 is the model's first feature, or '--first-index 1' to ignore it."
            )
        X = _columns(block, first, width)
        unknown = counted(block.nnz - X.nnz, "value")
        notes = [f"Ignored {unknown} of features beyond the model's."] if block.nnz > X.nnz else []
        step = len(y) if layout.n_sparse else max(1, _DENSE_CHUNK_CELLS // width)
        for start in range(0, len(y), step):
            rows, labels = X[start : start + step], y[start : start + step].reset_index(drop=True)
            yield Chunk(
                X=rows if layout.n_sparse else pd.DataFrame(rows.toarray(), columns=layout.numeric),
                y=labels if labels.notna().any() else None,
                identifiers=pd.DataFrame(index=labels.index),
                notes=[] if start else notes,
            )


def _columns(X: SparseMatrix, first: int, width: int) -> SparseMatrix:
    X = X[:, first : first + width]
    X.resize(X.shape[0], width)
    return X
