"""The declared fields of a results folder, their checks, and the upgrade of format 1."""

from types import UnionType
from typing import Any, TypedDict, get_args, get_origin, get_type_hints, is_typeddict

FORMAT_VERSION = 2


class DatasetFacts(TypedDict):
    rows: int
    features: int
    classes: int
    #: Classes with no row in any test fold.
    untested_classes: int
    #: In one repeat.
    folds: int
    #: Of the cells, labels, groups and weights.
    digest: str
    #: How the rows were split, in words.
    protocol: str
    #: What a reader of the figures must know, such as that copies were kept together.
    notes: list[str]
    #: What was guessed about the file and its columns' roles.
    guesses: list[str]
    #: False if the same rows stand under another name too, and count there in tests over sets.
    ranked: bool


class Settings(TypedDict):
    seed: int
    repeats: int
    tune: bool
    calibrate: bool
    metric: str | None
    #: Of ecoc, Python and the packages that compute.
    versions: dict[str, str]
    datasets: dict[str, DatasetFacts]
    #: From each name in the tables to its definition, with every parameter.
    codes: dict[str, str]
    learners: dict[str, str]
    decoder_definitions: dict[str, str]
    decoders: list[str]


class Figures(TypedDict, total=False):
    """What one method scored on one fold. A method that failed has only `error`."""

    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    log_loss: float
    length: float
    min_distance: float
    fit_time: float
    predict_time: float
    yule_q: float
    q_pairs: float
    repaired: float
    unconverged: float
    tuned: str
    error: str


METHOD = ["code", "learner", "decoder"]
FIGURES = [name for name, kind in get_type_hints(Figures).items() if kind is float]
#: The columns of ``Comparison.folds``, in order, with the type of their cells in the file.
COLUMNS: dict[str, Any] = {
    **dict.fromkeys(["dataset", *METHOD], str),
    **dict.fromkeys(["fold", "repeat", "n_test"], int),
    **dict.fromkeys(["n_train", *FIGURES], float | None),
    **dict.fromkeys(["tuned", "status", "error"], str),
}


def checked_content(content: Any) -> tuple[dict[str, list[Any]], Settings]:
    """Return the folds and settings of ``comparison.json``, or raise naming a faulty field."""
    if content["format_version"] == 1:
        content = _upgraded_from_1(content)
    folds, settings = content["folds"], content["settings"]
    check(settings, Settings, "settings")
    for name, kind in COLUMNS.items():
        check(folds.get(name), list[kind], f"folds.{name}")  # type: ignore[valid-type]
        if len(folds[name]) != len(folds["dataset"]):
            raise ValueError(f"folds.{name} has the wrong length")
    return folds, settings


def check(value: Any, kind: Any, place: str) -> None:
    """Raise a ValueError unless a value read from JSON has the declared type."""
    outer = dict if is_typeddict(kind) else kind
    if type(value) not in _json_types(outer):
        raise ValueError(f"{place} is missing or has the wrong type")
    if is_typeddict(kind):
        for name, inner in kind.__annotations__.items():
            if name in value or kind.__total__:
                check(value.get(name, ...), inner, f"{place}.{name}")
    elif isinstance(value, dict):
        for name, item in value.items():
            check(item, get_args(kind)[1], f"{place}.{name}")
    elif isinstance(value, list) and not set(map(type, value)) <= _json_types(*get_args(kind)):
        raise ValueError(f"{place} has an entry of the wrong type")


def _json_types(kind: Any) -> set[type]:
    if isinstance(kind, UnionType):
        return {one for part in get_args(kind) for one in _json_types(part)}
    return {int, float} if kind is float else {get_origin(kind) or kind}


def _upgraded_from_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had stratified folds only, and did not record three of the columns."""
    settings, folds = content["settings"], content["folds"]
    added = {
        "calibrate": False,
        "metric": None,
        "decoder_definitions": {name: name for name in settings["decoders"]},
        "datasets": {
            name: facts
            | {"protocol": f"{facts['folds']} folds", "notes": [], "guesses": [], "ranked": True}
            for name, facts in settings["datasets"].items()
        },
    }
    unknown = dict.fromkeys(["n_train", "macro_f1", "log_loss"], [None] * len(folds["dataset"]))
    return {"settings": settings | added, "folds": folds | unknown}
