"""Kernels, a cache of their values, and one quadratic program of which SVM and SVDD are cases.

Other packages use only the names below. `_problem` states the program. A fit goes from `_solve`
and `_schedule` through `_decomposition` to `_working_set`, `_gram`, `_smo` and `_gradient`, which
take kernel values from `_cache` and `_evaluate`.
"""

from typing import TYPE_CHECKING

from ecoc._lazy import lazy_names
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
from ecoc.solver._predict import Expansion
from ecoc.solver._samples import centred, median_origin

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

if TYPE_CHECKING:
    from ecoc.solver._ball import BallSolver
    from ecoc.solver._matrix import SmallBlocks
    from ecoc.solver._problem import DualProblems, DualSolution
    from ecoc.solver._solve import Solver
else:
    # Only a fit needs these, and a short prediction is mostly imports.
    _HOMES = {
        "BallSolver": "_ball",
        "DualProblems": "_problem",
        "DualSolution": "_problem",
        "SmallBlocks": "_matrix",
        "Solver": "_solve",
    }
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
