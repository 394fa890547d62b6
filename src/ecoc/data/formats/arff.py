"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ecoc.data.columns import find_column, unique_names
from ecoc.data.formats.source import Source, in_blocks, wrong_width
from ecoc.data.formats.text import TextFile
from ecoc.data.limits import MAX_COLUMNS, check_limit

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]+)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")


class _Attribute(NamedTuple):
    name: str
    is_text: bool
    omitted: str  # What a sparse row means by leaving the attribute out.


def is_arff(head: list[str]) -> bool:
    """Whether these first lines open an ARFF or KEEL file."""
    first = next((line for _, line in _statements(iter(head))), "@relation")
    return re.match(r"@(relation|attribute)\b", first, re.IGNORECASE) is not None


def open_arff(file: TextFile) -> Source:
    """Read the declarations; rows are parsed when their blocks are asked for."""
    attributes, outputs, n_statements = _declarations(file)
    names = unique_names([attribute.name for attribute in attributes])
    text = [name for name, attribute in zip(names, attributes, strict=True) if attribute.is_text]

    def rows() -> Iterator[list[str]]:
        for number, line in islice(_statements(file.lines()), n_statements, None):
            row = _sparse_cells(line, attributes, number) if line[0] == "{" else _cells(line)
            if len(row) != len(names):
                raise wrong_width(number, len(row), len(names))
            yield [cell.replace("<null>", "?") for cell in row] if "<null>" in line else row

    return Source(
        format="KEEL" if outputs else "ARFF",
        names=names,
        blocks=lambda verbatim: in_blocks(rows(), names),
        notes=file.notes,
        target=find_column(outputs[0], names) if len(outputs) == 1 else None,
        usual_target=names[-1] if names[-1] in text else None,
        text=text,
        open_ended=file.is_open_ended(),
    )


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines, without comments or blank ones."""
    for number, line in enumerate(lines, 1):
        if "%" in line and (code := _BEFORE_COMMENT.match(line)):
            line = code[0]
        if line := line.strip():
            yield number, line


def _declarations(file: TextFile) -> tuple[list[_Attribute], list[str], int]:
    attributes: list[_Attribute] = []
    outputs: list[str] = []
    for count, (number, line) in enumerate(_statements(file.lines()), 1):
        keyword, *rest = line.split(maxsplit=1)
        if keyword.lower() == "@data" and attributes:
            return attributes, outputs, count
        if keyword.lower() in ("@output", "@outputs") and rest:
            outputs = _cells(rest[0])
        elif declared := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(declared[1]), declared[2], number))
            check_limit(len(attributes), MAX_COLUMNS, "columns", "Save it as LIBSVM.")
    raise ValueError("it has no @attribute lines followed by @data. The file may be cut short.")


def _attribute(name: str, kind: str, line: int) -> _Attribute:
    if kind.startswith("{"):
        return _Attribute(name, True, _cells(kind.strip("{}") or "?")[0])
    if kind.lower().startswith("relational"):
        raise ValueError(f"line {line} declares a relational attribute. Flatten it to columns.")
    is_text = kind.lower().startswith(("string", "date"))
    return _Attribute(name, is_text, "?" if is_text else "0")


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text


def _cells(line: str) -> list[str]:
    quote = re.search("['\"]", line)
    if quote is None:
        return line.split(",") if "," in line else line.split()
    dialect = {"quotechar": quote[0], "escapechar": "\\", "skipinitialspace": True}
    row = next(csv.reader([line.replace("\t", " ")], **dialect))  # type: ignore[arg-type]
    return [_unquoted(cell.strip()) for cell in row]


def _sparse_cells(line: str, attributes: list[_Attribute], number: int) -> list[str]:
    cells = {int(j): _unquoted(value.strip()) for j, value in _SPARSE_CELL.findall(line)}
    if not line.endswith("}") or max(cells, default=0) >= len(attributes):
        raise ValueError(f"line {number} is not a whole sparse row. The file may be cut short.")
    return [cells.get(j, attribute.omitted) for j, attribute in enumerate(attributes)]
