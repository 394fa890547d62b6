"""Kernels, a cache of their values, and one quadratic program of which SVM and SVDD are cases.

Other packages use only the names below. `_problem` states the program. A fit goes from `_solve`
through `_decomposition` to `_working_set`, `_smo` and `_gradient`, which take kernel values from
`_cache` and `_evaluate`.
"""

from ecoc.solver._ball import BallSolver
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
from ecoc.solver._matrix import SmallBlocks
from ecoc.solver._predict import Expansion
from ecoc.solver._problem import DualProblems, DualSolution
from ecoc.solver._samples import centred, median_origin
from ecoc.solver._solve import Solver

__all__ = [
    "KERNELS",
    "BallSolver",
    "DualProblems",
    "DualSolution",
    "Expansion",
    "Kernel",
    "KernelFunction",
    "Measure",
    "SmallBlocks",
    "Solver",
    "Transform",
    "centred",
    "kernel_type",
    "median_origin",
    "scale_gamma",
    "squared_norms",
]
