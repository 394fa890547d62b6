"""The model file, with its schema and upgrades."""

from ecoc.persistence._model_file import check_savable, load, load_predictor, save

__all__ = ["check_savable", "load", "load_predictor", "save"]
