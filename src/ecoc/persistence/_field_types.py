"""The types of stored fields, and the check of a description against them.

A type is written like a Python annotation:

    int  bool  str  None  'auto'     as in Python
    float  positive  real            finite; finite and above 0; perhaps NaN or infinite
    label  jobs  any                 a class label; a value of n_jobs; anything that can be stored
    size[n]                          an int, which is the size n
    float[n, m]  positive[n]  real[n]  int[n]  bool[n]  label[n]  array[n]    arrays of that shape
    float64[n]  float32[n]  int64[n]  int32[n]  uint8[n]                      of just that dtype
    sign[n, m]                       an int8 array of -1, 0 and +1
    index(m)[n]                      an array of n integers from 0 to m - 1
    csr[n, m]  csc[n, m]             sparse matrices of finite floats
    list[T]  list[T, n]  dict[K, V]  tuple[T, U]       a list may be stored as a tuple too
    kernel  columns[n, m]            a fitted record, by its name or its `is_a`, and its sizes
    A | B                            the first that the value looks like
    absent                           the field may be left out

A size is a number, a name, a sum, difference or product of sizes, `a or b` (a, if it is known),
or `_` for any. Within a record, the first use of a name sets it, and later uses must agree.
"""

import ast
import math
import operator
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ecoc._typing import Array, is_sparse
from ecoc.persistence._description import SCALARS, Node, map_items
from ecoc.persistence._schema import RECORDS, SIZE_CHECKS, Sizes, is_fitted

_SCALAR_TESTS: dict[str, Callable[[Any], bool]] = {
    "int": lambda value: type(value) is int,
    "size": lambda value: type(value) is int and 0 <= value < 2**63,
    "bool": lambda value: type(value) is bool,
    "str": lambda value: type(value) is str,
    "real": lambda value: type(value) is float or (type(value) is int and abs(value) < 2**1023),
    "float": lambda value: _SCALAR_TESTS["real"](value) and math.isfinite(value),
    "positive": lambda value: _SCALAR_TESTS["float"](value) and value > 0,
    "label": lambda value: type(value) in SCALARS and value is not None,
    "jobs": lambda value: bool(value) if type(value) is int else _is_automatic(value),
    "absent": lambda value: False,
}


def _is_automatic(value: Any) -> bool:
    return value is None or (type(value) is str and value == "auto")


def _are_floats(array: Array) -> bool:
    return array.dtype.char in "fd"


def _are_finite(array: Array) -> bool:
    return _are_floats(array) and bool(np.isfinite(array).all())


def _are_within(array: Array, low: int, high: float) -> bool:
    return not array.size or bool(low <= array.min() and array.max() <= high)


_ARRAY_TESTS: dict[str, Callable[[Array], bool]] = {
    "float": _are_finite,
    "float64": lambda array: array.dtype == np.float64 and _are_finite(array),
    "float32": lambda array: array.dtype == np.float32 and _are_finite(array),
    "positive": lambda array: _are_finite(array) and bool((array > 0).all()),
    "real": _are_floats,
    "int": lambda array: array.dtype.kind == "i",
    "int64": lambda array: array.dtype == np.int64,
    "int32": lambda array: array.dtype == np.int32,
    "uint8": lambda array: array.dtype == np.uint8,
    "index": lambda array: array.dtype.kind == "i",
    "bool": lambda array: array.dtype == bool,
    "sign": lambda array: array.dtype == np.int8 and _are_within(array, -1, 1),
    "label": lambda array: array.dtype != object or all(map(_SCALAR_TESTS["label"], array.flat)),
    "array": lambda array: True,
}
_CONTAINERS = {"list": (list, tuple), "tuple": (list, tuple), "dict": (dict,)}
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}


#: A name, or any other expression of sizes.
_Size = str | ast.expr


class Type:
    """One alternative of a field's type, such as ``float[n, m]``."""

    def __init__(self, tree: ast.expr) -> None:
        arguments: list[ast.expr] = []
        if isinstance(tree, ast.Subscript):
            arguments = tree.slice.elts if isinstance(tree.slice, ast.Tuple) else [tree.slice]
            tree = tree.value
        self.bound = None
        if isinstance(tree, ast.Call):
            self.bound, tree = tree.args[0], tree.func
        self.constant = tree.value if isinstance(tree, ast.Constant) else None
        self.name = name = tree.id.replace("_", "-") if isinstance(tree, ast.Name) else "constant"
        n_item_types = {"list": 1, "dict": 2, "tuple": len(arguments)}.get(name, 0)
        self.items = [_alternatives(item) for item in arguments[:n_item_types]]
        self.sizes: list[_Size] = [
            size.id if isinstance(size, ast.Name) else size for size in arguments[n_item_types:]
        ]
        #: Whether a value is of this type, its sizes and the insides of containers apart.
        self.admits = self._test()

    def _test(self) -> Callable[[Any], bool]:
        name, constant, ndim = self.name, self.constant, len(self.sizes)
        if name == "any":
            return lambda value: True
        if name == "constant":
            return lambda value: type(value) is type(constant) and value == constant
        if name in _CONTAINERS:
            return lambda value: type(value) in _CONTAINERS[name]
        if name in ("csr", "csc"):
            return lambda one: is_sparse(one) and one.format == name and _are_finite(one.data)
        if name in _ARRAY_TESTS and ndim:
            test = _ARRAY_TESTS[name]
            return lambda value: type(value) is np.ndarray and value.ndim == ndim and test(value)
        if name in _SCALAR_TESTS:
            return _SCALAR_TESTS[name]
        return lambda value: type(value) is Node and name in _names_of(value.type)


def _alternatives(tree: ast.expr) -> list[Type]:
    if isinstance(tree, ast.BinOp):
        return _alternatives(tree.left) + _alternatives(tree.right)
    return [Type(tree)]


@cache
def parse(text: str) -> list[Type]:
    # A hyphen or colon within a record's name is not Python. Quoted text stays as it is.
    text = re.sub(r"('[^']*')|(?<=\w)[-:](?=[a-z])", lambda match: match[1] or "_", text)
    return _alternatives(ast.parse(text, mode="eval").body)


def family(record_name: str) -> Type:
    return parse(RECORDS[record_name].is_a)[0]


@cache
def _names_of(record_name: str) -> tuple[str, ...]:
    if record_name not in RECORDS:
        raise ValueError(f"it holds a {record_name!r}, which this release of ecoc does not know")
    return record_name, family(record_name).name


class Checker:
    """Raises ValueError unless every node of a description is as its record declares."""

    def __init__(self) -> None:
        self._shown_sizes: dict[tuple[int, tuple[int | None, ...]], list[int | None]] = {}

    def check(self, value: Any) -> Any:
        """Check a value of any type, in which estimators need not be fitted."""
        if isinstance(value, Node):
            self._node(value, ())
        else:
            map_items(self.check, value)
        return value

    def _node(self, node: Node, given: tuple[int | None, ...]) -> list[int | None]:
        """Check a node, given what its holder knows of its sizes, and return those sizes."""
        if (key := (id(node), given)) in self._shown_sizes:
            return self._shown_sizes[key]
        _names_of(node.type)
        fields, shown, sizes = RECORDS[node.type].fields, family(node.type).sizes, Sizes()
        if strays := node.keys() - fields.keys():
            raise ValueError(f"{node.type} has no field {min(strays)!r}")
        _match(shown, given, sizes)
        for name, field in fields.items():
            if name in node:
                try:
                    self._value(node[name], parse(field.type), sizes)
                except _Mismatch as error:
                    raise ValueError(f"{node.type}.{name} must be {field.type}{error}") from None
            elif not field.type.endswith("absent") and (field.role != "fitted" or is_fitted(node)):
                raise ValueError(f"{node.type} lacks its field {name!r}")
        if node.type in SIZE_CHECKS and is_fitted(node):
            sizes.of = lambda inner: self._node(inner, ())
            SIZE_CHECKS[node.type](node, sizes)
        self._shown_sizes[key] = [_size(size, sizes) for size in shown]
        return self._shown_sizes[key]

    def _value(self, value: Any, alternatives: list[Type], sizes: Sizes) -> None:
        for kind in alternatives:
            if kind.admits(value):
                break
        else:
            raise _Mismatch
        if type(value) in SCALARS:
            if kind.sizes:
                _match(kind.sizes, [value], sizes)
        elif kind.name == "any":
            self.check(value)
        elif isinstance(value, Node):
            given = tuple(_size(size, sizes) for size in kind.sizes)
            _match(kind.sizes, self._node(value, given), sizes)
            if not is_fitted(value):
                raise _Mismatch(", and fitted")
        elif kind.items:
            self._items(value, kind, sizes)
        else:
            _match(kind.sizes, value.shape, sizes)
            if kind.bound is not None:
                bound = _size(kind.bound, sizes)
                if not _are_within(value, 0, math.inf if bound is None else bound - 1):
                    raise _Mismatch(", but an index is out of range")

    def _items(self, container: Any, kind: Type, sizes: Sizes) -> None:
        if kind.name == "tuple":
            if len(container) != len(kind.items):
                raise _Mismatch
            groups = [[item] for item in container]
        elif kind.name == "dict":
            groups = [container.keys(), container.values()]
        else:
            _match(kind.sizes, [len(container)], sizes)
            groups = [container]
        for group, alternatives in zip(groups, kind.items, strict=True):
            # A vocabulary has many items, and their Python type settles the matter.
            if not (alternatives[0].name == "str" and {str}.issuperset(map(type, group))):
                for item in group:
                    self._value(item, alternatives, sizes)


class _Mismatch(ValueError):
    """A value is not of its field's type. The text, if any, continues that statement."""


def _match(declared: list[_Size], found: Any, sizes: Sizes) -> None:
    for size, actual in zip(declared, found, strict=False):
        if actual is None or size == "_":
            continue
        expected = sizes.setdefault(size, actual) if type(size) is str else _size(size, sizes)
        if expected != actual and expected is not None:
            name = size if isinstance(size, str) else ast.unparse(size)
            raise _Mismatch(f", but it has {actual} where {name} is {expected}")


def _size(size: _Size, sizes: Sizes) -> int | None:
    if isinstance(size, str):
        return sizes.get(size)
    if isinstance(size, ast.Name):
        return sizes.get(size.id)
    if isinstance(size, ast.BoolOp):
        known = (_size(part, sizes) for part in size.values)
        return next((one for one in known if one is not None), None)
    if isinstance(size, ast.BinOp):
        left, right = _size(size.left, sizes), _size(size.right, sizes)
        return None if left is None or right is None else _OPERATORS[type(size.op)](left, right)
    return int(ast.literal_eval(size))
