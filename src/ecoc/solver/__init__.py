"""Kernels, a cache of their values, and one quadratic program of which SVM and SVDD are cases."""

from ecoc.solver._kernels import (
    KERNELS,
    Kernel,
    KernelFunction,
    Measure,
    Transform,
    kernel_type,
    scale_gamma,
    squared_norms,
)
from ecoc.solver._matrix import KernelMatrix, kernel_matrix
from ecoc.solver.expansion import Expansion
from ecoc.solver.programs import Programs, Solution
from ecoc.solver.shared import SharedKernel

__all__ = [
    "KERNELS",
    "Expansion",
    "Kernel",
    "KernelFunction",
    "KernelMatrix",
    "Measure",
    "Programs",
    "SharedKernel",
    "Solution",
    "Transform",
    "kernel_matrix",
    "kernel_type",
    "scale_gamma",
    "squared_norms",
]
