"""Multiclass classification by error-correcting output codes."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names resolve on first use, so that the command line starts without NumPy or scikit-learn.
_HOMES = {
    "DecisionRule": "estimators",
    "ECOCClassifier": "estimators",
    "ECOCClassifierCV": "estimators",
    "Logistic": "learners",
    "SVDD": "learners",
    "SVM": "learners",
    "StructuredSVM": "learners",
    "TableModel": "tabular",
    "compare": "evaluation",
    "decode": "decoding",
    "design_code": "codes",
    "load": "persistence",
    "load_dataset": "data",
    "read_table": "data",
    "save": "persistence",
}
_PACKAGES = {*_HOMES.values(), "report"}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
