"""Orange's delimited text, in which two rows below the header declare types and roles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from ecoc.data._formats.header import Row
from ecoc.data._formats.source import Source

_TYPE = re.compile(r"|[cdst]|continuous|discrete|string|text|time|\S+( \S+)+")
_ROLE = re.compile(r"(\s*([cimw]|class|ignore|meta|weight|\S+=\S*)(?!\S))*")
_SPELT_OUT = re.compile(r"\b(continuous|discrete|class|meta)\b")


def declarations(top: Sequence[Row]) -> list[tuple[str, str]] | None:
    """Each column's type and role, if a file's second and third rows declare them."""
    if len(top) < 3 or len(top[1]) < 2:
        return None
    _, types, roles = top
    if not (all(map(_TYPE.fullmatch, types)) and all(map(_ROLE.fullmatch, roles))):
        return None
    # Single letters could be data, but then a row would hardly be all but empty.
    are_letters = any(len(kind) == 1 for kind in types) and 0 < sum(map(bool, roles)) < len(types)
    is_sure = are_letters or any(map(_SPELT_OUT.fullmatch, [*types, *roles]))
    return list(zip_longest(types, roles, fillvalue="")) if is_sure else None


def with_roles(source: Source, declared: list[tuple[str, str]]) -> Source:
    """Give a source the types and roles that its file declares."""
    columns = list(zip(source.names, declared, strict=False))
    text = [name for name, (kind, _) in columns if kind not in ("", "c", "continuous", "t", "time")]

    def flagged(*flags: str) -> list[str]:
        spellings = {*flags, *(flag[0] for flag in flags)}
        return [name for name, (_, role) in columns if spellings.intersection(role.split())]

    return replace(
        source,
        format="Orange",
        target=flagged("class")[0] if len(flagged("class")) == 1 else None,
        weight=next(iter(flagged("weight")), None),
        text=text,
        labels_or_text={*source.labels_or_text, *text},
        identifiers=dict.fromkeys(flagged("meta", "ignore"), "the file declares so"),
    )
