from ecoc.data import _identifiers
from ecoc.data._profile import Column


def why_identifier(column: Column, *, is_first: bool) -> str | None:
    return _identifiers.why_identifier(column)
