"""Hierarchical codes from SVDD balls."""

from ecoc.codes._designs.hecoc.design import HECOC

__all__ = ["HECOC"]
