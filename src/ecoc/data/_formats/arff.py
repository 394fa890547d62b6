"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

import pandas as pd

from ecoc._wording import quoted
from ecoc.data._cells import to_numbers, to_text
from ecoc.data._columns import find_column, unique_names
from ecoc.data._formats.source import ROW_WEIGHT, Source, SparseBlock, in_blocks, wrong_width
from ecoc.data._formats.text import TextFile
from ecoc.data._limits import MAX_COLUMNS, check_limit

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"\s*({_QUOTED}|[^,]*?)\s*,")
_SPACED_CELL = re.compile(rf"{_QUOTED}|\S+")
_SPARSE_CELL = re.compile(rf"(\d+)\s+({_QUOTED}|[^,}}]+)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_WEIGHT = re.compile(r"[\s,]+\{\s*([^\s{},]+)\s*\}")
_SPARSE_BLOCK_ROWS = 5000
#: The fields of Java's SimpleDateFormat, longest first, as strptime writes them.
_DATE_FIELDS = {
    **{"y{3,}": "%Y", "y+": "%y", "M{4,}": "%B", "MMM": "%b", "M+": "%m", "d+": "%d", "D+": "%j"},
    **{"E{4,}": "%A", "E+": "%a", "H+": "%H", "h+": "%I", "m+": "%M", "s+": "%S", "S+": "%f"},
    **{"a+": "%p", "[XZ]+": "%z", "z+": "%Z"},
}


class _Attribute(NamedTuple):
    name: str
    #: What a sparse row means by leaving the attribute out.
    omitted: str
    is_text: bool = True
    is_binary: bool = False
    date_form: str | None = None


def is_arff(head: list[str]) -> bool:
    """Whether these first lines open an ARFF or KEEL file."""
    first = next((line for _, line in _statements(iter(head))), "@relation")
    return re.match(r"@(relation|attribute)\b", first, re.IGNORECASE) is not None


def open_arff(file: TextFile) -> Source:
    """Read the declarations; rows are parsed when their blocks are asked for."""
    attributes, keel, n_statements = _declarations(file)
    names = unique_names([attribute.name for attribute in attributes])
    data = _Data(file, attributes, names, n_statements)
    is_sparse = next(data.lines(), (0, "", None))[1].startswith("{")
    is_weighted = any(weight for *_, weight in data.lines())
    # Weka declares the presence of a word as {0,1}, which in sparse rows is as good as a number.
    text = [
        name
        for name, attribute in zip(names, attributes, strict=True)
        if attribute.is_text and not (is_sparse and attribute.is_binary and name != names[-1])
    ]
    inputs, outputs = (
        [find_column(n, names) for n in keel.get(kind, [])] for kind in ("in", "out")
    )
    others = [name for name in names if name not in inputs] if inputs else []
    columns = [*names, ROW_WEIGHT] if is_weighted else names
    return Source(
        format="KEEL" if keel else "ARFF",
        names=columns,
        blocks=lambda verbatim: in_blocks((row[: len(columns)] for row in data.rows()), columns),
        sparse_blocks=(lambda target: data.sparse_blocks(target, is_weighted))
        if is_sparse
        else None,
        notes=file.notes,
        target=(outputs or others)[0] if len(outputs or others) == 1 else None,
        usual_target=names[-1] if names[-1] in text else None,
        text=text,
        weight=ROW_WEIGHT if is_weighted else None,
        identifiers=dict.fromkeys(others, "it is not among the @inputs"),
        open_ended=file.is_open_ended(),
    )


@dataclass(frozen=True)
class _Data:
    """The lines after ``@data``."""

    file: TextFile
    attributes: list[_Attribute]
    names: list[str]
    n_declarations: int

    def lines(self) -> Iterator[tuple[int, str, str | None]]:
        """Each row's line number, its cells unsplit, and the weight that may follow them."""
        for number, line in islice(_statements(self.file.lines()), self.n_declarations, None):
            start = len(line.rpartition("{")[0].rstrip(", \t")) if line[-1] == "}" else 0
            weight = _WEIGHT.fullmatch(line, start) if start else None
            yield (number, line[:start], weight[1]) if weight else (number, line, None)

    def rows(self) -> Iterator[list[str]]:
        """Each row's cells, and after them its weight."""
        dates = {j: a.date_form for j, a in enumerate(self.attributes) if a.date_form}
        for number, line, weight in self.lines():
            if line[0] == "{":
                cells = self._stored(number, line)
                row = [cells.get(j, a.omitted) for j, a in enumerate(self.attributes)]
            else:
                row = self._dense(number, line)
            for j, form in dates.items():
                row[j] = _iso_date(row[j], form, number)
            yield [*row, weight or "1"]

    def sparse_blocks(self, target: str | None, is_weighted: bool) -> Iterator[SparseBlock]:
        """The rows as numbers, NaN for any other cell, with the target's cells apart."""
        from scipy.sparse import csr_matrix

        place = self.names.index(target) if target else -1
        lines = self.lines()
        while batch := list(islice(lines, _SPARSE_BLOCK_ROWS)):
            rows = [
                self._stored(n, line) if line[0] == "{" else dict(enumerate(self._dense(n, line)))
                for n, line, _ in batch
            ]
            labels = [row.pop(place, self.attributes[place].omitted) for row in rows]
            cells = pd.Series([cell for row in rows for cell in row.values()], dtype=object)
            where = [i for i, row in enumerate(rows) for _ in row], [j for row in rows for j in row]
            X = csr_matrix((to_numbers(cells, ".")[0], where), (len(rows), len(self.names)))
            weights = pd.Series([weight or "1" for *_, weight in batch]) if is_weighted else None
            yield SparseBlock(X, to_text(pd.Series(labels, dtype=object)), weights)

    def _dense(self, number: int, line: str) -> list[str]:
        row = _cells(line)
        if len(row) != len(self.names):
            raise wrong_width(number, len(row), len(self.names))
        return [cell.replace("<null>", "?") for cell in row] if "<null>" in line else row

    def _stored(self, number: int, line: str) -> dict[int, str]:
        cells = {int(j): _unquoted(value.strip()) for j, value in _SPARSE_CELL.findall(line)}
        if not line.endswith("}") or max(cells, default=0) >= len(self.names):
            raise ValueError(f"line {number} is not a whole sparse row. The file may be cut short.")
        return cells


def _statements(lines: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Numbered lines, without comments or blank ones."""
    for number, line in enumerate(lines, 1):
        if "%" in line and (code := _BEFORE_COMMENT.match(line)):
            line = code[0]
        if line := line.strip():
            yield number, line


def _declarations(file: TextFile) -> tuple[list[_Attribute], dict[str, list[str]], int]:
    """The attributes, KEEL's lists of inputs ("in") and outputs ("out"), and their lines."""
    attributes: list[_Attribute] = []
    keel: dict[str, list[str]] = {}
    for count, (number, line) in enumerate(_statements(file.lines()), 1):
        if line.lower().split()[0] == "@data" and attributes:
            return attributes, keel, count
        if listing := re.fullmatch(r"@(in|out)puts?\s+(.+)", line, re.IGNORECASE):
            keel[listing[1].lower()] = [name.strip() for name in _cells(listing[2]) if name.strip()]
        elif declared := _ATTRIBUTE.fullmatch(line):
            attributes.append(_attribute(_unquoted(declared[1]), declared[2], number))
            check_limit(len(attributes), MAX_COLUMNS, "columns", "Save it as LIBSVM.")
    raise ValueError("it has no @attribute lines followed by @data. The file may be cut short.")


def _attribute(name: str, kind: str, line: int) -> _Attribute:
    if kind.startswith("{"):
        values = [value.strip() for value in _cells(kind.strip("{} \t") or "?")]
        return _Attribute(name, values[0], is_binary=values == ["0", "1"])
    word, *form = kind.split(maxsplit=1)
    if word.lower() == "relational":
        raise ValueError(f"line {line} declares a relational attribute. Flatten it to columns.")
    if word.lower() == "date" and form:
        return _Attribute(name, "?", date_form=_strptime_form(_unquoted(form[0])))
    is_text = word.lower() in ("string", "date")
    return _Attribute(name, "?" if is_text else "0", is_text)


def _strptime_form(java: str) -> str:
    fields = "|".join(f"({pattern})" for pattern in _DATE_FIELDS)
    codes = [None, None, *_DATE_FIELDS.values()]
    return re.sub(rf"'([^']*)'|{fields}", lambda m: codes[m.lastindex or 0] or m[1], java)


def _iso_date(cell: str, form: str, line: int) -> str:
    try:
        return cell if cell.strip() in ("", "?") else str(datetime.strptime(cell.strip(), form))
    except ValueError:
        raise ValueError(
            f"line {line} has {quoted(cell)}, which is not a date in its attribute's format."
        ) from None


def _unquoted(text: str) -> str:
    if text[:1] not in "'\"" or not re.fullmatch(_QUOTED, text):
        return text
    return re.sub(r"\\(.)", lambda m: {"n": "\n", "t": "\t", "r": "\r"}.get(m[1], m[1]), text[1:-1])


def _cells(line: str) -> list[str]:
    """Split at commas or, if there is none outside quotes, at spaces and tabs."""
    if "'" not in line and '"' not in line:
        return line.split(",") if "," in line else line.split()
    has_commas = "," in re.sub(rf"(?<![^\s,])(?:{_QUOTED})", "", line)
    cells = _CELL.findall(line + ",") if has_commas else _SPACED_CELL.findall(line)
    return list(map(_unquoted, cells))
