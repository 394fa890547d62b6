"""Objects to descriptions and back. Only the classes of declared records are ever built."""

import inspect
from functools import cache
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ecoc._typing import is_sparse
from ecoc.persistence._description import SCALARS, Node, map_items, map_nodes
from ecoc.persistence._field_types import Checker
from ecoc.persistence._schema import CHECKS, PREDICTORS, RECORDS, Record, is_fitted

_MISSING = object()
_class_at = cache(resolve_name)


def describe(model: object) -> Any:
    """Return the description of a model, or raise ValueError if a part of it has no record."""
    #: By an object's id. Holding the object stops a later one from being given that id.
    done: dict[int, tuple[object, Node]] = {}

    def visit(value: Any) -> Any:
        if type(value) in SCALARS:
            return value
        if record := _record_of(value):
            if id(value) not in done:
                fields = {name: visit(part) for name, part in _fields_of(value, record).items()}
                done[id(value)] = value, Node(record.name, **fields)
            return done[id(value)][1]
        if isinstance(value, list | tuple | dict | np.ndarray):
            is_subclass = isinstance(value, np.ndarray) and type(value) is not np.ndarray
            return map_items(visit, np.asarray(value) if is_subclass else value)
        if is_sparse(value):
            return value if value.format in ("csr", "csc") else value.tocsr()
        return visit(_stand_in(value))

    return visit(model)


def _fields_of(value: object, record: Record) -> dict[str, Any]:
    found = {
        name: field.get(value) if field.get else getattr(value, field.attr, _MISSING)
        for name, field in record.fields.items()
    }
    return {name: part for name, part in found.items() if part is not _MISSING}


def _stand_in(value: Any) -> Any:
    """Return what is stored for a value that is neither plain data nor a record."""
    if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
        return value.item()
    for scalar in int, float, str:
        if isinstance(value, scalar):
            return scalar(value)
    if isinstance(value, range):
        return list(value)
    if hasattr(value, "tolist") or hasattr(value, "to_list"):  # A column of a data frame.
        items = value.tolist() if hasattr(value, "tolist") else value.to_list()
        if isinstance(items, list):
            return tuple(items)
    if callable(value) or hasattr(value, "get_n_splits") or inspect.isgenerator(value):
        return _class_at(RECORDS["unsaved"].home)(getattr(value, "__name__", type(value).__name__))
    raise ValueError(
        f"This model holds a {type(value).__name__}, which a model file cannot: it takes only "
        "ecoc's own learners, codes and decoders. Save this model with skops or joblib instead."
    )


def record_name(part: object) -> str | None:
    record = _record_of(part)
    return None if record is None else record.name


def _record_of(value: object) -> Record | None:
    kind: type = type(value)
    return _record_of_class(kind)


@cache
def _record_of_class(kind: type) -> Record | None:
    """Return the record of exactly this class; a user's subclass of it has none."""
    # Comparing names first spares importing the classes of all the other records.
    alike = (record for record in RECORDS.values() if record.home.endswith(f":{kind.__name__}"))
    return next((record for record in alike if _class_at(record.home) is kind), None)


def build(description: Any) -> Any:
    """Check a description against the schema, and return the objects that it describes."""
    return map_nodes(_built, Checker().check(description))


def build_predictor(description: Any) -> Any:
    """Check a description, and build only what prediction needs."""
    done: dict[int, Any] = {}

    def visit(value: Any) -> Any:
        if not isinstance(value, Node):
            return map_items(visit, value)
        if id(value) not in done:
            if predictor := PREDICTORS.get(value.type):
                done[id(value)] = predictor(lambda path: visit(_field_at(value, path)))
            else:  # Plain data may hold estimators in its turn, as an ensemble's member does.
                done[id(value)] = _built(Node(value.type, **map_items(visit, value)))
        return done[id(value)]

    return visit(Checker().check(description))


def _field_at(node: Any, path: str) -> Any:
    for name in path.split("."):
        node = node.get(name)
    return node


def _built(node: Node) -> Any:
    record = RECORDS[node.type]
    arguments: dict[str, Any] = {}
    state: dict[str, Any] = {}
    for name, value in node.items():
        field = record.fields[name]
        (state if field.role == "fitted" else arguments)[field.attr] = value
    built = (record.build or _class_at(record.home))(**arguments)
    if state:
        vars(built).update(state)
    if node.type in CHECKS and is_fitted(node):
        for check in CHECKS[node.type]:
            check(built)
    return built
