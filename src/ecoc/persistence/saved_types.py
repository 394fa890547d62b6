"""The types that a model file may hold, under names that never change.

A class may move or be renamed: only its home in this table changes. Codes and decoders are
saved under the names by which users choose them, so a new one needs no line here.
"""

from dataclasses import dataclass
from functools import cache
from pkgutil import resolve_name
from typing import Any, NoReturn

from ecoc.codes import DESIGNS
from ecoc.decoding import DECODERS

_HOMES = {
    "table-model": "ecoc.tabular.model:TableModel",
    "table-layout": "ecoc.data:Layout",
    "table-encoder": "ecoc.tabular.encoder:TableEncoder",
    "numeric-columns": "ecoc.tabular.encoder:NumericColumns",
    "text-column": "ecoc.tabular.encoder:TextColumn",
    "date-column": "ecoc.tabular.encoder:DateColumn",
    "assessment": "ecoc.tabular.assessment:Assessment",
    "classifier": "ecoc.estimators:ECOCClassifier",
    "classifier-cv": "ecoc.estimators:ECOCClassifierCV",
    "decision-rule": "ecoc.estimators:DecisionRule",
    "class-balls": "ecoc.estimators.familiarity:ClassBalls",
    "ranking": "ecoc.estimators.familiarity:Ranking",
    "readout": "ecoc.engine:Readout",
    "calibration": "ecoc.engine.calibration:Calibration",
    "svm": "ecoc.learners:SVM",
    "svdd": "ecoc.learners:SVDD",
    "ball": "ecoc.learners.ball:Ball",
    "logistic": "ecoc.learners:Logistic",
    "structured-svm": "ecoc.learners:StructuredSVM",
    "kernel": "ecoc.solver:Kernel",
    "expansion": "ecoc.solver:Expansion",
    "kernel-columns": "ecoc.learners.kernel_columns:KernelColumns",
    "linear-columns": "ecoc.learners.linear:LinearColumns",
    "joined-columns": "ecoc.engine.columns:JoinedColumns",
    "masked-columns": "ecoc.engine.columns:MaskedColumns",
    "constant-columns": "ecoc.engine.columns:ConstantColumns",
    "custom-code": "ecoc.codes:Custom",
    "frozen": "sklearn.frozen:FrozenEstimator",
    "k-fold": "sklearn.model_selection:KFold",
    "stratified-k-fold": "sklearn.model_selection:StratifiedKFold",
    "unsaved": "ecoc.persistence.saved_types:Unsaved",
}
_CHOSEN_BY_NAME: dict[str, type] = {
    **{f"code:{name}": design for name, design in DESIGNS.items()},
    **{f"decoder:{name.partition(':')[0]}": type(decoder) for name, decoder in DECODERS.items()},
}


@dataclass(frozen=True)
class Unsaved:
    """Stands for a function or splitter of the user's that only fitting needs."""

    name: str

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            f"{self.name} is code, so it was not saved with this model. "
            "To fit again, pass it to set_params first."
        )

    split = __call__


@cache
def type_named(name: str) -> Any:
    if name not in _HOMES and name not in _CHOSEN_BY_NAME:
        raise ValueError(f"it holds a {name!r}, which this release of ecoc does not know")
    return _CHOSEN_BY_NAME.get(name) or resolve_name(_HOMES[name])


@cache
def name_of(kind: type) -> str | None:
    """Return the name of exactly this type; a user's subclass of it has none."""
    # Comparing the classes' own names first spares importing all the other homes.
    alike = (name for name, home in _HOMES.items() if home.endswith(f":{kind.__name__}"))
    return next((name for name in (*_CHOSEN_BY_NAME, *alike) if type_named(name) is kind), None)
