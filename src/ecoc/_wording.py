"""Users' text inside one-line messages."""

from collections.abc import Iterable


def quoted(text: object) -> str:
    """Quote and shorten a cell or a name; line breaks and escape codes become visible."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[object], most: int = 8) -> str:
    """Quote the first few of some names and count the rest."""
    texts = list(texts)
    shown = ", ".join(map(quoted, texts[:most]))
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def counted(n: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
