"""Moved: import from `ecoc.solver`."""

from ecoc.solver._kernels import squared_norms

__all__ = ["squared_norms"]
