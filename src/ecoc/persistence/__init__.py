"""The model file."""

from ecoc.persistence.model_file import load, save

__all__ = ["load", "save"]
