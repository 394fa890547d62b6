"""LIBSVM's ``label index:value ...`` lines, parsed by scikit-learn."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ecoc._typing import Matrix
from ecoc.data.cells import to_text
from ecoc.data.formats.text import TextFile
from ecoc.data.limits import MAX_SPARSE_FEATURES, check_limit

_PAIR = re.compile(r"(?:0|[1-9]\d*|qid):[-+.\d]")
_FIRST = re.compile(r"[^,;|]+|[\d,]+")
_LINE = re.compile(r"\s*([^\s:]+(?=\s|$))?(.*)", re.DOTALL)
_BLOCK_CHARACTERS = 4_000_000


def is_libsvm(head: list[str]) -> bool:
    """Whether these first lines are, for the most part, a label and then only pairs."""
    lines = [words for line in head if (words := line.partition("#")[0].split(maxsplit=20)[:20])]
    paired = sum(bool(_FIRST.fullmatch(ws[0])) and all(map(_PAIR.match, ws[1:])) for ws in lines)
    return 2 * paired > len(lines) and any(_PAIR.match(words[-1]) for words in lines)


@dataclass(frozen=True)
class LibsvmFile:
    """An opened LIBSVM file."""

    file: TextFile

    def blocks(self) -> Iterator[tuple[Matrix, pd.Series]]:
        """Yield CSR rows, in which index j is column j, with their labels as typed."""
        labels: list[str] = []
        lines: list[str] = []
        size = 0
        for line in self.file.lines():
            parts = _LINE.fullmatch(line.partition("#")[0].rstrip())
            if parts and parts[0]:
                labels.append(parts[1] or "")
                lines.append(f"0 {parts[2]}\n")  # The parser would turn labels into floats.
                size += len(line)
            if size > _BLOCK_CHARACTERS:
                yield _parse(lines, labels)
                labels, lines, size = [], [], 0
        if lines:
            yield _parse(lines, labels)


def _parse(lines: list[str], labels: list[str]) -> tuple[Matrix, pd.Series]:
    from sklearn.datasets import load_svmlight_file

    try:
        X, _ = load_svmlight_file(io.BytesIO("".join(lines).encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"it is not valid LIBSVM, or is cut short ({str(error)[:100].rstrip('.')})."
        ) from error
    check_limit(X.shape[1] - 1, MAX_SPARSE_FEATURES, "features", "Renumber or hash the indices.")
    if not np.isfinite(X.data).all():
        raise ValueError("it holds NaN or infinity, which LIBSVM files cannot. Use CSV.")
    if any("," in label for label in set(labels)):
        raise ValueError("it has several labels to a row. Each row must have one class.")
    return X, to_text(pd.Series(labels, dtype=object))
