"""What the results call each data set, code, learner and decoder."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial
from numbers import Number
from typing import Any

from ecoc.decoding import Decoder


def with_unique_names(given: Any, option: str, name_of: Callable[[Any], str]) -> dict[str, Any]:
    """Take one item, a list of them, or a mapping from the names that they should go by."""
    if isinstance(given, Mapping):
        named = {str(name): item for name, item in given.items()}
    else:
        named = {}
        items = given if isinstance(given, list | tuple) else [given]
        for item in {one if isinstance(one, str) else id(one): one for one in items}.values():
            name = stem = name_of(item)
            while name in named:
                name = f"{stem} ({sum(other.startswith(stem) for other in named) + 1})"
            named[name] = item
    if not named:
        raise ValueError(f"{option} is empty. Name at least one.")
    return named


def definition(value: object) -> str:
    """Write an option on one line with all its parameters, and alike in every run."""
    if hasattr(value, "__name__"):
        return str(value.__name__)
    if isinstance(value, partial):
        name, parameters = definition(value.func), value.keywords
    elif hasattr(value, "get_params"):
        name, parameters = type(value).__name__, value.get_params(deep=False)
    elif isinstance(value, Decoder):
        shared = {field.name for field in fields(Decoder)}
        own = (field.name for field in fields(value) if field.name not in shared and field.repr)
        name, parameters = type(value).__name__, {key: getattr(value, key) for key in own}
    elif type(value).__repr__ is object.__repr__:
        name, parameters = type(value).__name__, getattr(value, "__dict__", {})
        parameters = {k: one for k, one in parameters.items() if isinstance(one, str | Number)}
    else:
        return " ".join(repr(value).split())
    return f"{name}({', '.join(f'{key}={definition(one)}' for key, one in parameters.items())})"
