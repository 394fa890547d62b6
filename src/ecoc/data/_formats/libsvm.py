"""LIBSVM's ``label index:value ...`` lines, parsed by pandas or scikit-learn."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ecoc._typing import SparseMatrix
from ecoc.data._cells import as_number, to_text
from ecoc.data._formats.source import SparseBlock
from ecoc.data._formats.text import TextFile
from ecoc.data._limits import MAX_SPARSE_FEATURES, check_limit

_PAIR = re.compile(r"(?:0|[1-9]\d*|qid):[-+.\d][^,;|:]*$")
_FIRST = re.compile(r"[^,;|]+|[\d,]+")
_LINE = re.compile(r"\s*([^\s:]+(?=\s|$))?(.*)", re.DOTALL)
_BLOCK_CHARACTERS = 4_000_000

#: Gives each pair a line, and turns whatever no plain number holds into a letter.
_ONE_PAIR_A_LINE = bytes(
    c if c in b"0123456789+-.eE:" else ord("\n" if c in b" \t" else "x") for c in range(256)
)
#: Before version 3.1, pandas reads only 17 digits of a float, and counts leading zeros among them.
_IS_EXACT = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
_EXACT = {} if _IS_EXACT else {"float_precision": "round_trip"}


def is_libsvm(head: list[str]) -> bool:
    """Whether these first lines are, for the most part, a label and then only pairs."""
    lines = [words for line in head if (words := line.partition("#")[0].split(maxsplit=20)[:20])]
    paired = sum(bool(_FIRST.fullmatch(ws[0])) and all(map(_PAIR.match, ws[1:])) for ws in lines)
    return 2 * paired > len(lines) and any(_PAIR.match(words[-1]) for words in lines)


@dataclass(frozen=True)
class LibsvmFile:
    """An opened LIBSVM file."""

    file: TextFile

    def blocks(self) -> Iterator[SparseBlock]:
        """Yield the rows, a few megabytes at a time."""
        labels: list[str] = []
        lines: list[str] = []
        size = 0
        for line in self.file.lines():
            parts = _LINE.fullmatch(line.partition("#")[0].rstrip())
            if parts and parts[0]:
                labels.append(parts[1] or "")
                lines.append(parts[2])
                size += len(line)
            if size > _BLOCK_CHARACTERS:
                yield _parse(lines, labels)
                labels, lines, size = [], [], 0
        if lines:
            yield _parse(lines, labels)


def _parse(lines: list[str], labels: list[str]) -> SparseBlock:
    X = _plain_pairs(lines)
    if X is None:
        X = _any_pairs(lines)
    check_limit(X.shape[1] - 1, MAX_SPARSE_FEATURES, "features", "Renumber or hash the indices.")
    if not np.isfinite(X.data).all():
        raise ValueError("it holds NaN or infinity, which LIBSVM files cannot. Use CSV.")
    if any("," in label for label in set(labels)):
        raise ValueError("it has several labels to a row. Each row must have one class.")
    numbers = {label: as_number(label) for label in set(labels)}  # To LIBSVM, +1 is 1.
    return SparseBlock(X, to_text(pd.Series([numbers[label] for label in labels], dtype=object)))


def _plain_pairs(lines: list[str]) -> SparseMatrix | None:
    """Parse the pairs as a table of two columns, which is fast; None if any is not plain."""
    from scipy.sparse import csr_matrix

    text = io.BytesIO(" ".join(lines).encode().translate(_ONE_PAIR_A_LINE))
    try:
        pairs = pd.read_csv(text, sep=":", header=None, na_filter=False, low_memory=False, **_EXACT)
    except ValueError:
        return None
    if [dtype.kind for dtype in pairs.dtypes] not in (["i", "f"], ["i", "i"]):
        return None
    indices, values = pairs[0].to_numpy(copy=True), pairs[1].to_numpy(float, copy=True)
    if indices.min() < 0 or indices.max() > MAX_SPARSE_FEATURES:
        return None
    starts = np.cumsum([0, *(line.count(":") for line in lines)])
    X = csr_matrix((values, indices, starts), shape=(len(lines), indices.max() + 1))
    return X if X.has_canonical_format else None  # Indices must rise along each row.


def _any_pairs(lines: list[str]) -> SparseMatrix:
    """Parse the whole of the format, or say what is wrong."""
    from sklearn.datasets import load_svmlight_file

    text = "".join(f"0 {line}\n" for line in lines)  # The parser would turn labels into floats.
    try:
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"it is not valid LIBSVM, or is cut short ({str(error)[:100].rstrip('.')})."
        ) from error
