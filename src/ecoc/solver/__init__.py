"""Kernels, a cache of their values, and one quadratic program of which SVM and SVDD are cases."""

from ecoc.solver.expansion import Expansion
from ecoc.solver.kernel import Kernel
from ecoc.solver.programs import Programs, Solution
from ecoc.solver.shared import SharedKernel

__all__ = ["Expansion", "Kernel", "Programs", "SharedKernel", "Solution"]
