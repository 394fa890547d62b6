"""The model file, with its schema and upgrades."""

from ecoc.persistence._model_file import load, save

__all__ = ["load", "save"]
