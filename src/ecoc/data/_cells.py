"""What a cell means: a number, text, or nothing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import listed, quoted

#: Missing in any column. Words such as NA and None can be real labels and categories.
BLANKS = frozenset({"", "?"})

#: Missing among numbers, in any letter case.
NO_NUMBER = BLANKS | {
    *("na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "unknown", "<na>", "<null>"),
    *("-", "--", "\N{EN DASH}", "\N{EM DASH}", ".", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
    *(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")),
}

_TRUTH = {"true": "1", "false": "0"}
_SYMBOLS = str.maketrans(
    {"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'", **dict.fromkeys("$€£¥₹")}
)
_ONES = str.maketrans("23456789", "11111111")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_WHOLE = re.compile(rf"\+?({_INTEGER.pattern})(?:[.,]0*)?")
_QUANTITY = re.compile(
    r"\s*(?P<number>[-+\N{MINUS SIGN}]?[\d.,' ]*\d)\s*"
    r"(?P<unit>(?:(?:sq|cu|fl|deg|square|cubic|degrees?)\.? |° )?"
    r"(?:[^\W\d_]|[°/])[^\W_]*(?:(?:/| per )\w+)?|[\"\N{DOUBLE PRIME}])\.?\s*"
)
#: Only a currency is taken for a unit before its number. Other letters there make a code.
_AMOUNT = re.compile(
    r"\s*(?P<unit>USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|SEK|NOK|DKK|PLN|BRL|Rs|kr|(?:R|US|A|C)\$)"
    r"\.?\s*(?P<number>[-+\N{MINUS SIGN}]?[\d.,' ]*\d)\s*"
)
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-")


def _grammar(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+"
    mark = re.escape(decimal)
    return re.compile(rf"[+-]?(?:(?:{whole})(?:{mark}\d*)?|{mark}\d+)(?:e[+-]?\d+)?", re.ASCII)


_NUMBER = {".": _grammar(".", ","), ",": _grammar(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def _folded(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower()


def is_missing(cell: str) -> bool:
    """Whether a cell stands for a missing number."""
    return _folded(cell) in NO_NUMBER


def plain_number(cell: str, decimal: str) -> str | None:
    """Respell a number such as ``(1.234,5 €)`` as ``-1234.5``; None if the cell is not one."""
    text = _folded(cell).translate(_SYMBOLS).strip()
    if negative := _NEGATIVE.fullmatch(text):
        text = "-" + (negative[1] or negative[2]).strip()
    if text.endswith("%"):
        text = text[:-1].rstrip() + "e-2"
    if _NUMBER[decimal].fullmatch(text):
        return text.translate(_TO_PLAIN[decimal])
    return _TRUTH.get(text)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    is_plain = _NUMBER["."].fullmatch(cell) or _NUMBER[","].fullmatch(cell)
    return bool(is_plain or plain_number(cell, ".") or plain_number(cell, ","))


def split_unit(cell: str) -> tuple[str, str]:
    """Part a cell such as ``31.25 Kg`` into its number and "kg". Any other cell has no unit."""
    found = _QUANTITY.fullmatch(cell) or _AMOUNT.fullmatch(cell)
    if not found or not is_number(found["number"]) or is_number(cell):
        return cell, ""
    unit = unicodedata.normalize("NFKC", found["unit"])
    # Letter case tells milli from mega and nothing else; "1 day" and "2 days" share their unit.
    unit = unit if unit[0] in "mM" and len(unit) == 2 and unit[1].isupper() else unit.lower()
    is_plural = len(unit) > 2 and "/" not in unit
    return found["number"], unit.removesuffix("s") if is_plural else unit


def may_have_unit(cell: str) -> bool:
    """A quick test that spares plain numbers, and codes such as 4B2, from ``split_unit``."""
    return not cell[-1:].isdecimal() or cell[:1].isalpha() or " " in cell or "m" in cell


def find_decimal(cells: Iterable[str], sep: str | None) -> tuple[str, list[str]]:
    """Choose the decimal mark from cells that only one mark can read; return it with notes."""
    alike = defaultdict(list)  # Cells that differ only in such digits are read alike.
    cells = (split_unit(cell)[0] if may_have_unit(cell) else cell for cell in cells)
    for cell in list(dict.fromkeys(cell for cell in cells if "," in cell or "." in cell))[:2000]:
        alike[cell.translate(_ONES)].append(cell)
    readings: dict[str, tuple[str | None, str | None]] = {}
    for shape, same in alike.items():
        readings |= dict.fromkeys(same, (plain_number(shape, "."), plain_number(shape, ",")))
    points = [cell for cell, (point, comma) in readings.items() if point and not comma]
    commas = [cell for cell, (point, comma) in readings.items() if comma and not point]
    if len(commas) > len(points):
        return ",", [f"Read the comma in {quoted(commas[0])} as a decimal mark (--decimal)."]
    either = [cell for cell, both in readings.items() if all(both)]
    grouped = [cell for cell, (point, _) in readings.items() if point and "," in cell]
    # The separator hints at the locale: commas go with decimal points, semicolons often do not.
    doubtful = either if sep == ";" else [] if sep == "," else grouped
    if doubtful and not points:
        raise ValueError(
            f"the mark in {quoted(doubtful[0])} could set off decimals or thousands. "
            "Name the decimal mark with '--decimal .' or '--decimal ,'."
        )
    return ".", [f"Read the comma in {quoted(c)} as thousands (--decimal)." for c in grouped[:1]]


def is_parsed(dtype: Any) -> bool:
    """Whether cells of this type are numbers already."""
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def to_numbers(column: pd.Series, decimal: str, unit: str = "") -> tuple[Array, Array]:
    """Return a column as float64, and a mask of the cells that are neither numbers nor missing."""
    if is_parsed(column.dtype):
        numbers, stray = column.to_numpy(float), np.zeros(len(column), bool)
    else:
        codes, values = _distinct(column)
        if unit:
            parts = (split_unit(str(value)) for value in values)
            values = np.array(
                [n if u == unit else v for v, (n, u) in zip(values, parts, strict=True)], object
            )
        numbers, stray = _parse(values, decimal)
        if stray.any():  # A column pasted from elsewhere may use the other mark throughout.
            other, unread = _parse(values, "," if decimal == "." else ".", give_up=True)
            n_changed = np.count_nonzero(np.isfinite(numbers) & (other != numbers))
            if not unread.any() and n_changed < stray.sum():
                numbers, stray = other, unread
        numbers, stray = np.append(numbers, np.nan)[codes], np.append(stray, False)[codes]
    infinite = np.isinf(numbers)
    return np.where(infinite, np.nan, numbers) if infinite.any() else numbers, stray


def _distinct(column: pd.Series) -> tuple[Array, Array]:
    """Return each cell's place among the distinct values, or -1 if it is null, and those values."""
    # Strings may be packed, and then only the distinct ones need become Python objects.
    is_strings = isinstance(column.dtype, pd.StringDtype)
    codes, values = pd.factorize(column.array if is_strings else column.to_numpy(object))
    return codes, np.asarray(values, object)


def _parse(values: Array, decimal: str, give_up: bool = False) -> tuple[Array, Array]:
    """Parse distinct values, leaving to Python only those that pandas cannot read."""
    numbers = np.array(pd.to_numeric(values, errors="coerce"), float)
    unread = np.isnan(numbers)
    if decimal == ",":
        unread |= [isinstance(value, str) and "." in value for value in values]
    stray = np.zeros(len(values), bool)
    respelled = np.full(len(values), None)
    for i in np.flatnonzero(unread):
        cell = str(values[i])
        respelled[i] = plain_number(cell, decimal)
        stray[i] = respelled[i] is None and not is_missing(cell)
        if give_up and stray[i]:
            break
    numbers[unread] = pd.to_numeric(respelled[unread], errors="coerce")
    return numbers, stray


def as_text(value: Any) -> str:
    """A cell as its author sees it, without outer spaces and with accents composed."""
    if isinstance(value, float) and value.is_integer():  # Workbooks store 7 as 7.0.
        value = int(value)
    return unicodedata.normalize("NFC", str(value)).rstrip("\0").strip()


def as_number(text: str) -> str:
    """One spelling for a number, be it +1, 1 or 1.0. Other text stays as it is."""
    try:
        return text if _INTEGER.fullmatch(text) else as_text(float(text))
    except ValueError:
        return text


def distinct_texts(column: pd.Series, blanks: Collection[str] = BLANKS) -> tuple[Array, pd.Series]:
    """Return each cell's place among the distinct cells, and those as strings or NaN."""
    codes, values = _distinct(column)
    joined = "".join(values) if pd.api.types.infer_dtype(values) == "string" else "\0"
    is_plain = joined.isascii() and "\0" not in joined
    texts = map(str.strip if is_plain else as_text, values)
    distinct = pd.Series([*(np.nan if text in blanks else text for text in texts), np.nan])
    return codes, distinct.astype(object) if distinct.dtype == float else distinct


def to_text(column: pd.Series, blanks: Collection[str] = BLANKS) -> pd.Series:
    """Return a column as strings, NaN where null or blank."""
    codes, distinct = distinct_texts(column, blanks)
    cells = distinct.array.take(codes)
    return pd.Series(cells, column.index, distinct.dtype, column.name, copy=False)


def without_null_labels(texts: pd.Series) -> pd.Series:
    """Blank NA and the like among labels that are whole numbers. Among words it may be a class."""
    values = texts.dropna().unique()
    nulls = [value for value in values if value.lower() in ("na", "nan", "n/a", "#n/a", "null")]
    n_whole = sum(map(bool, map(_WHOLE.fullmatch, values))) if nulls else 0
    return texts.mask(texts.isin(nulls)) if 2 <= n_whole == len(values) - len(nulls) else texts


def to_labels(texts: pd.Series, notes: list[str]) -> pd.Series:
    """Join spellings of one whole number, and make labels integers if that prints them as typed."""
    codes, values = _distinct(texts)
    plain = [found[1] if (found := _WHOLE.fullmatch(value)) else value for value in values]
    if len(set(plain)) < len(plain):
        first, second = next(same for same in _alike(values, plain) if same[1:])[:2]
        notes.append(f"Took labels such as {quoted(first)} and {quoted(second)} as one class.")
        values = np.array(plain, object)
    distinct = list(dict.fromkeys(values))
    if twins := [same for same in _alike(distinct, map(str.casefold, distinct)) if same[1:]]:
        notes.append(
            f"Kept apart labels that differ only in letter case, such as {listed(twins[0])}."
        )
    if all(map(_INTEGER.fullmatch, values)):
        return pd.Series(np.array([int(value) for value in values])[codes], name=texts.name)
    return pd.Series(pd.array(values, texts.dtype).take(codes), dtype=texts.dtype, name=texts.name)


def _alike(values: Iterable[str], keys: Iterable[str]) -> Iterable[list[str]]:
    by_key = defaultdict(list)
    for value, key in zip(values, keys, strict=True):
        by_key[key].append(value)
    return by_key.values()
