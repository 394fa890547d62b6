"""Objects to JSON values and arrays, and back. Only the types in `saved_types` are ever built.

A JSON object always has a "type", which says what its other keys mean. Nothing else needs one.
"""

import dataclasses
import inspect
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array
from ecoc.persistence.saved_types import Unsaved, name_of, type_named

#: Booleans, integers, floats, strings, bytes, dates and durations.
ARRAY_KINDS = "biufUSMm"
#: An archive's member has a fixed cost, so smaller arrays in row order are laid end to end.
_OWN_MEMBER_BYTES = 2**15
_AS_THEY_ARE = frozenset({type(None), bool, int, str})
_NUMPY_SCALARS = np.bool_, np.integer, np.floating, np.str_
_SPARSE = {"csr": sparse.csr_matrix, "csc": sparse.csc_matrix}


class Packer:
    """Turns a model into a JSON value, and collects the arrays which that refers to by number."""

    def __init__(self) -> None:
        self._members: list[list[Array]] = []
        self._places: dict[int, tuple[Array, dict[str, Any]]] = {}
        #: By type of element: the number of the array that small ones share, and its length.
        self._shared: dict[Any, tuple[int, int]] = {}

    @property
    def arrays(self) -> list[Array]:
        return [np.concatenate(parts) if parts[1:] else parts[0] for parts in self._members]

    def pack(self, value: Any) -> Any:
        if type(value) in _AS_THEY_ARE:
            return value
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, _NUMPY_SCALARS):
            value = value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if isinstance(value, (int, float, str)):
            return value
        if isinstance(value, (list, range)):
            return [self.pack(item) for item in value]
        kind, parts = _taken_apart(value)
        return {"type": kind} | {name: self.pack(part) for name, part in parts.items()}

    def _array(self, array: Array) -> dict[str, Any]:
        if array.dtype.kind not in ARRAY_KINDS:
            items = self.pack(array.ravel().tolist())
            return {"type": "objects", "shape": list(array.shape), "items": items}
        if id(array) not in self._places:
            # Keeping the array stops a later one from being given its id.
            self._places[id(array)] = array, self._place(array)
        return self._places[id(array)][1]

    def _place(self, array: Array) -> dict[str, Any]:
        if array.nbytes >= _OWN_MEMBER_BYTES or array.flags.fnc:
            self._members.append([array])
            return {"type": "array", "number": len(self._members) - 1}
        number, start = self._shared.get(array.dtype, (len(self._members), 0))
        if number == len(self._members):
            self._members.append([])
        self._members[number].append(array.ravel())
        self._shared[array.dtype] = number, start + array.size
        return {"type": "slice", "number": number, "start": start, "shape": list(array.shape)}


def _taken_apart(value: Any) -> tuple[str, dict[str, Any]]:
    if name := name_of(value.__class__):
        return name, _attributes(value)
    if isinstance(value, tuple):
        return "tuple", {"items": list(value)}
    if isinstance(value, dict):
        return "dict", {"keys": list(value), "values": list(value.values())}
    if sparse.issparse(value) and value.format in _SPARSE:
        parts = {name: getattr(value, name) for name in ("data", "indices", "indptr")}
        return "sparse", parts | {"layout": value.format, "shape": list(value.shape)}
    if isinstance(value, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return "tuple", {"items": value.tolist()}
    if isinstance(value, pd.DataFrame):
        return "frame", {"data": value.to_numpy(), "index": value.index, "columns": value.columns}
    if isinstance(value, np.random.RandomState):
        return "random-state", {"state": value.get_state()}
    if callable(value) or hasattr(value, "get_n_splits") or inspect.isgenerator(value):
        return _taken_apart(Unsaved(getattr(value, "__name__", type(value).__name__)))
    raise ValueError(
        f"This model holds a {type(value).__name__}, which a model file cannot: it takes only "
        "ecoc's own learners, codes and decoders. Save this model with skops or joblib instead."
    )


def _attributes(value: Any) -> dict[str, Any]:
    """Return what the constructor takes and, for an estimator, what fitting added."""
    options = {name: getattr(value, name) for name in _option_names(value.__class__)}
    if dataclasses.is_dataclass(value):
        return options
    return options | {name: part for name, part in vars(value).items() if _is_fitted_state(name)}


@cache
def _option_names(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if field.init]
    return list(inspect.signature(kind).parameters)


def _is_fitted_state(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def unpack(value: Any, array: Callable[[int], Array], check: Callable[[Any], None]) -> Any:
    """Rebuild what `Packer.pack` gave, calling `check` on each object as it is completed."""
    if isinstance(value, list):
        return [unpack(item, array, check) for item in value]
    if not isinstance(value, dict):
        return value
    kind = value["type"]
    if kind == "array":
        return array(value["number"])
    if kind == "slice":
        start, shape = value["start"], value["shape"]
        return array(value["number"])[start : start + math.prod(shape)].reshape(shape).copy()
    parts = {
        name: unpack(part, array, check) if isinstance(part, (list, dict)) else part
        for name, part in value.items()
        if name != "type"
    }
    if kind in _BUILDERS:
        return _BUILDERS[kind](**parts)
    state = {name: parts.pop(name) for name in list(parts) if _is_fitted_state(name)}
    built = type_named(kind)(**parts)
    vars(built).update(state)
    check(built)
    return built


def _sparse(layout: str, shape: list[int], data: Array, indices: Array, indptr: Array) -> Any:
    if indices.dtype.kind != "i" or indptr.dtype.kind != "i" or data.dtype.kind not in "biuf":
        raise ValueError("A sparse matrix has parts of the wrong type.")
    matrix = _SPARSE[layout]((data, indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    if (np.diff(indptr) < 0).any():  # SciPy skips this check when no value is stored.
        raise ValueError("A sparse matrix's offsets are out of order.")
    return matrix


def _random_state(state: Any) -> np.random.RandomState:
    if not 0 <= state[2] <= len(state[1]):
        raise ValueError("A random state's position is out of range.")
    generator = np.random.RandomState()
    generator.set_state(state)
    return generator


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": lambda value: float(value),
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "objects": lambda shape, items: np.fromiter(items, object).reshape(shape),
    "sparse": _sparse,
    "frame": lambda data, index, columns: pd.DataFrame(data, list(index), list(columns)),
    "random-state": _random_state,
}
