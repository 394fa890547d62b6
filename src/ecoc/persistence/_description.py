"""A model's description: plain data, and its encoding as JSON values and NumPy arrays.

A description is made of None, bool, int, float, str, list, tuple, dict, NumPy arrays, CSR and CSC
matrices, and `Node`. It refers to no class, so an upgrade can rewrite it freely.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array

SCALARS = frozenset({type(None), bool, int, float, str})
#: Booleans, integers, floats, strings, bytes, dates and durations.
ARRAY_KINDS = "biufUSMm"
#: An archive's member has a fixed cost, so smaller arrays in row order are laid end to end.
_OWN_MEMBER_BYTES = 2**15
_JSON_SCALARS = SCALARS - {float}
_SPARSE = {
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_matrix,
    "csr-array": sparse.csr_array,
    "csc-array": sparse.csc_array,
}


class Node(dict[str, Any]):
    """One stored record: its fields by name, and the name of its `type`."""

    __slots__ = ("type",)

    def __init__(self, type: str, /, **fields: Any) -> None:
        super().__init__(fields)
        self.type = type


def map_items(function: Callable[[Any], Any], value: Any) -> Any:
    """Return a container with `function` applied to its items. Anything else stays as it is."""
    if isinstance(value, list):
        return list(value) if SCALARS.issuperset(map(type, value)) else list(map(function, value))
    if isinstance(value, tuple):
        return tuple(map_items(function, list(value)))
    if isinstance(value, dict):
        keys, items = map_items(function, list(value)), map_items(function, list(value.values()))
        return dict(zip(keys, items, strict=True))
    if isinstance(value, np.ndarray) and value.dtype.kind not in ARRAY_KINDS:
        return _objects(map_items(function, value.ravel().tolist()), value.shape)
    return value


def map_nodes(function: Callable[[Node], Any], description: Any) -> Any:
    """Replace each node by ``function(node)``, from the leaves up. Shared nodes stay shared."""
    done: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if not isinstance(value, Node):
            return map_items(visit, value)
        if id(value) not in done:
            node = Node(value.type)
            for name, part in value.items():
                node[name] = part if type(part) in SCALARS else visit(part)
            done[id(value)] = function(node)
        return done[id(value)]

    return visit(description)


class Packer:
    """Turns a description into a JSON value, and collects the arrays that this refers to."""

    def __init__(self) -> None:
        self._members: list[list[Array]] = []
        #: By an array's id. Holding the array stops a later one from being given that id.
        self._places: dict[int, tuple[Array, dict[str, Any]]] = {}
        #: By dtype: the number of the member that small arrays share, and its length so far.
        self._shared: dict[np.dtype[Any], tuple[int, int]] = {}
        self._node_numbers: dict[int, int] = {}

    @property
    def arrays(self) -> list[Array]:
        return [np.concatenate(parts) if parts[1:] else parts[0] for parts in self._members]

    def pack(self, value: Any) -> Any:
        if type(value) in _JSON_SCALARS:
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"type": "float", "value": str(value)}
        if isinstance(value, list):
            flat = _JSON_SCALARS.issuperset(map(type, value))
            return value if flat else [self.pack(item) for item in value]
        if isinstance(value, np.ndarray):
            return self._array(value)
        if isinstance(value, Node):
            return self._node(value)
        if isinstance(value, tuple):
            return self._object("tuple", items=list(value))
        if isinstance(value, dict):
            return self._object("dict", keys=list(value), values=list(value.values()))
        parts = {name: getattr(value, name) for name in ("data", "indices", "indptr")}
        layout = value.format + ("" if sparse.isspmatrix(value) else "-array")
        return self._object("sparse", **parts, layout=layout, shape=list(map(int, value.shape)))

    def _object(self, type: str, /, **parts: Any) -> dict[str, Any]:
        return {"type": type} | {name: self.pack(part) for name, part in parts.items()}

    def _node(self, node: Node) -> dict[str, Any]:
        if id(node) in self._node_numbers:
            return {"type": "repeat", "number": self._node_numbers[id(node)]}
        packed = self._object(node.type, **node)
        self._node_numbers[id(node)] = len(self._node_numbers)
        return packed

    def _array(self, array: Array) -> dict[str, Any]:
        if array.dtype.kind not in ARRAY_KINDS:
            return self._object("objects", shape=list(array.shape), items=array.ravel().tolist())
        if id(array) not in self._places:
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


def unpack(packed: Any, member: Callable[[int], Array]) -> Any:
    """Return the description that `Packer.pack` encoded; `member` gives the arrays by number."""
    nodes: list[Node] = []

    def visit(value: Any) -> Any:
        if type(value) is not dict:
            return map_items(visit, value)
        kind = value["type"]
        if kind == "array":
            return member(value["number"])
        if kind == "slice":
            start, shape = value["start"], value["shape"]
            return member(value["number"])[start : start + math.prod(shape)].reshape(shape).copy()
        if kind == "repeat":
            return nodes[value["number"]]
        parts = {
            name: part if type(part) in SCALARS else visit(part)
            for name, part in value.items()
            if name != "type"
        }
        if kind in _BUILDERS:
            return _BUILDERS[kind](**parts)
        nodes.append(Node(kind, **parts))
        return nodes[-1]

    return visit(packed)


def _objects(items: list[Any], shape: Any) -> Array:
    return np.fromiter(items, object).reshape(shape)


def _sparse(layout: str, shape: list[int], data: Array, indices: Array, indptr: Array) -> Any:
    """Check the structure first: compiled code trusts it, and SciPy's own check can overflow."""
    n_major, n_minor = shape if layout.startswith("csr") else shape[::-1]
    if not (
        indices.dtype.kind == indptr.dtype.kind == "i"
        and data.dtype.kind in "biuf"
        and indptr.shape == (n_major + 1,)
        and indptr[0] == 0
        and (indptr[:-1] <= indptr[1:]).all()
        and data.shape == indices.shape == (indptr[-1],)
        and (not len(indices) or 0 <= indices.min() <= indices.max() < n_minor)
    ):
        raise ValueError("the parts of a sparse matrix do not fit together")
    return _SPARSE[layout]((data, indices, indptr), shape=tuple(shape))


_BUILDERS: dict[str, Callable[..., Any]] = {
    "float": lambda value: float(value),
    "tuple": lambda items: tuple(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "objects": _objects,
    "sparse": _sparse,
}
