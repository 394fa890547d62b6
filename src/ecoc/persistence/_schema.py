"""How the records of a model file are declared. The declarations are in `_records`.

    record(
        "linear-columns",                       # The stored name, which never changes.
        "ecoc.learners._linear:LinearColumns",   # Today's class, imported only if a file needs it.
        "Columns that are linear in the features.",
        field("coef", "float[features, columns]", "The weights.", attr="weights"),
        is_a="columns[features, columns]",
    )

`_field_types` lists the types that a field can have.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, TypeVar

from ecoc.persistence._description import Node

_Function = TypeVar("_Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    meaning: str
    #: The attribute that holds the value, and for an argument the constructor's keyword.
    attr: str
    role: Literal["argument", "option", "fitted"]
    #: Reads the value from the object, where no attribute holds it.
    get: Callable[[Any], Any] | None = None


@dataclass(frozen=True, eq=False)
class Record:
    name: str
    home: str
    meaning: str
    fields: dict[str, Field]
    #: The name by which fields can ask for this record or its like, and the sizes it shows them.
    is_a: str
    #: Called in place of the class, with the same keywords.
    build: Callable[..., Any] | None
    #: For a wrapper with no state of its own: the nodes that must be fitted for it to be.
    wraps: Callable[[Node], list[Any]] | None


class Sizes(dict[str, int]):
    """The sizes that a node's fields have set so far, by name."""

    #: Returns the sizes that an inner node shows, as its `is_a` lists them.
    of: Callable[[Node], list[int | None]]


RECORDS: dict[str, Record] = {}
CHECKS: dict[str, list[Callable[[Any], None]]] = {}
SIZE_CHECKS: dict[str, Callable[[Node, Sizes], None]] = {}
PREDICTORS: dict[str, Callable[[Callable[[str], Any]], Any]] = {}
#: By the version and the record type that a step reads.
UPGRADES: dict[tuple[int, str], Callable[[Node], Any]] = {}


def record(
    name: str,
    home: str,
    meaning: str,
    *fields: Field | Iterable[Field],
    is_a: str = "",
    build: Callable[..., Any] | None = None,
    wraps: Callable[[Node], list[Any]] | None = None,
) -> None:
    """Declare a record. Its fields are checked in order, so put those that set sizes first."""
    flat = [one for group in fields for one in ([group] if isinstance(group, Field) else group)]
    by_name = {one.name: one for one in flat}
    if name in RECORDS or len(by_name) < len(flat):
        raise ValueError(f"The record {name!r}, or one of its fields, is declared twice.")
    RECORDS[name] = Record(name, home, meaning, by_name, is_a or name, build, wraps)


def field(
    name: str, type: str, meaning: str, attr: str = "", get: Callable[[Any], Any] | None = None
) -> Field:
    """Declare a value that the constructor takes, as it does a dataclass's fields."""
    return Field(name, type, meaning, attr or name, "argument", get)


def options(untyped: str = "", /, **typed: str) -> list[Field]:
    """Declare an estimator's documented parameters. Give a type to those that prediction reads.

    One that a file lacks takes the constructor's default.
    """
    types = dict.fromkeys(untyped.split(), "any") | typed
    return [Field(name, f"{type} | absent", "", name, "option") for name, type in types.items()]


def fitted(name: str, type: str, meaning: str, attr: str = "") -> Field:
    """Declare an attribute that fitting sets: by default `name` + "_", less a leading "fitted_".

    An estimator that is only another's option has none of them.
    """
    return Field(name, type, meaning, attr or f"{name.removeprefix('fitted_')}_", "fitted")


def check(*names: str) -> Callable[[_Function], _Function]:
    """Run a function on each fitted object built from these records, for what types cannot say."""

    def register(function: _Function) -> _Function:
        for name in names:
            CHECKS.setdefault(name, []).append(function)
        return function

    return register


def check_sizes(name: str) -> Callable[[_Function], _Function]:
    """Run ``function(node, sizes)`` before building. It may add sizes for the node's holder."""

    def register(function: _Function) -> _Function:
        SIZE_CHECKS[name] = function
        return function

    return register


def predictor(*names: str) -> Callable[[_Function], _Function]:
    """Declare what predicts in place of these estimators without importing scikit-learn.

    The function gets another, which returns a field (None if absent) by its name or a dotted path,
    with estimators in it replaced likewise. Its result needs only `predict_proba` or `transform`,
    of checked rows. The estimator's own checks are not run.
    """

    def register(function: _Function) -> _Function:
        PREDICTORS.update(dict.fromkeys(names, function))
        return function

    return register


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} do not fit together")


def upgrade(version: int, *names: str) -> Callable[[_Function], _Function]:
    """Declare how these records of an old version become what the next version stores.

    The function gets a `Node`, which it may change, whose own parts are upgraded already. It must
    use nothing of the package's other code, whose constants and rules may change.
    """

    def register(function: _Function) -> _Function:
        for name in names:
            if UPGRADES.setdefault((version, name), function) is not function:
                raise ValueError(f"The record {name!r} has two upgrades from version {version}.")
        return function

    return register


def is_fitted(node: Node) -> bool:
    """Whether a node has some fitted field, or is of a record that declares none."""
    if wraps := RECORDS[node.type].wraps:
        return all(isinstance(part, Node) and is_fitted(part) for part in wraps(node))
    names = _fitted_names(node.type)
    return not names or not names.isdisjoint(node)


@cache
def _fitted_names(record_name: str) -> set[str]:
    return {name for name, field in RECORDS[record_name].fields.items() if field.role == "fitted"}
