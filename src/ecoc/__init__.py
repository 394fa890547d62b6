"""Multiclass classification by error-correcting output codes."""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names

__version__ = "0.1.0"

# Names resolve on first use, so that the command line starts without NumPy or scikit-learn.
_HOMES = {
    "DecisionRule": "estimators",
    "ECOCClassifier": "estimators",
    "ECOCClassifierCV": "estimators",
    "KernelLogistic": "estimators",
    "LearnedMetric": "estimators",
    "LocalClassifier": "estimators",
    "Logistic": "learners",
    "SVC": "estimators",
    "SVDD": "learners",
    "SVM": "learners",
    "StructuredSVM": "learners",
    "TableModel": "tabular",
    "compare": "evaluation",
    "decode": "decoding",
    "design_code": "codes",
    "export_onnx": "persistence",
    "load": "persistence",
    "load_dataset": "data",
    "read_table": "data",
    "save": "persistence",
}
_PACKAGES = {*_HOMES.values(), "engine", "report"}

# Type checkers and editors see the same names, and no `__getattr__` that would accept any.
if TYPE_CHECKING:
    from ecoc import codes as codes
    from ecoc import data as data
    from ecoc import decoding as decoding
    from ecoc import engine as engine
    from ecoc import estimators as estimators
    from ecoc import evaluation as evaluation
    from ecoc import learners as learners
    from ecoc import persistence as persistence
    from ecoc import report as report
    from ecoc import tabular as tabular
    from ecoc.codes import design_code as design_code
    from ecoc.data import load_dataset as load_dataset
    from ecoc.data import read_table as read_table
    from ecoc.decoding import decode as decode
    from ecoc.estimators import SVC as SVC
    from ecoc.estimators import DecisionRule as DecisionRule
    from ecoc.estimators import ECOCClassifier as ECOCClassifier
    from ecoc.estimators import ECOCClassifierCV as ECOCClassifierCV
    from ecoc.estimators import KernelLogistic as KernelLogistic
    from ecoc.estimators import LearnedMetric as LearnedMetric
    from ecoc.estimators import LocalClassifier as LocalClassifier
    from ecoc.evaluation import compare as compare
    from ecoc.learners import SVDD as SVDD
    from ecoc.learners import SVM as SVM
    from ecoc.learners import Logistic as Logistic
    from ecoc.learners import StructuredSVM as StructuredSVM
    from ecoc.persistence import export_onnx as export_onnx
    from ecoc.persistence import load as load
    from ecoc.persistence import save as save
    from ecoc.tabular import TableModel as TableModel
else:
    __all__ = list(_HOMES)
    __getattr__, __dir__ = lazy_names(__name__, _HOMES | {name: name for name in _PACKAGES})
