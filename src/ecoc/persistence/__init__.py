"""The model file, with its schema and upgrades, and export to ONNX."""

from ecoc.persistence._export import export_onnx
from ecoc.persistence._model_file import check_savable, load, load_predictor, save

__all__ = ["check_savable", "export_onnx", "load", "load_predictor", "save"]
