"""Moved."""

from ecoc.evaluation import on_cluster

__all__ = ["on_cluster"]
