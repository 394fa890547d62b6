"""LIBSVM rows as a table: sparse if wide, otherwise a DataFrame like any other."""

from collections.abc import Iterator

import pandas as pd

from ecoc._typing import Matrix
from ecoc.data.formats import LibsvmFile
from ecoc.data.limits import MAX_CELLS, check_limit
from ecoc.data.table import Chunk, Layout
from ecoc.data.wording import counted

_WIDE = 200
_MOSTLY_ZEROS = 0.25
_DENSE_CHUNK_CELLS = 4_000_000


def read_libsvm(source: LibsvmFile) -> tuple[Matrix, pd.Series, Layout]:
    """Read a whole file: its features, its labels as typed, and its layout."""
    from scipy.sparse import vstack

    blocks, labels, n_values = [], [], 0
    for X, y in source.blocks():
        blocks.append(X)
        labels.append(y)
        n_values += X.nnz
        check_limit(n_values, MAX_CELLS, "values", "Train on a sample of its rows.")
    end = max(X.shape[1] for X in blocks)
    first = 0 if any((X.indices == 0).any() for X in blocks) else 1
    X = vstack([_columns(X, first, end - first) for X in blocks], format="csr")
    y = pd.concat(labels, ignore_index=True).rename("label")
    if X.shape[1] > _WIDE and X.nnz < _MOSTLY_ZEROS * X.shape[0] * X.shape[1]:
        layout = Layout(
            columns=[], target="label", numeric=[], n_sparse=X.shape[1], first_index=first
        )
        return X, y, layout
    names = [f"feature{j}" for j in range(first, end)]
    layout = Layout(
        columns=["label", *names], target="label", numeric=names, named=False, first_index=first
    )
    return pd.DataFrame(X.toarray(), columns=names), y, layout


def libsvm_chunks(source: LibsvmFile, layout: Layout) -> Iterator[Chunk]:
    """Stream a file with the features that a model was trained on."""
    if layout.text:
        raise ValueError("it is a LIBSVM file, but the model needs text columns. Use CSV.")
    width = layout.n_sparse or len(layout.numeric)
    for block, y in source.blocks():
        if layout.first_index and (block.indices == 0).any():
            raise ValueError("its features are numbered from 0, but the model's from 1.")
        X = _columns(block, layout.first_index, width)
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


def _columns(X: Matrix, first: int, width: int) -> Matrix:
    X = X[:, first : first + width]
    X.resize(X.shape[0], width)
    return X
