"""The one quadratic program that this package solves, and its solution.

For a kernel matrix K, a program finds the coefficients b that

    minimise    b'Kb / 2 - t'b
    subject to  sum(b) = s,  and each b_i between 0 and sign_i * cost * weight_i,

where t_i = margin * sign_i + s * K_ii / 2, and s is the sum of the starting coefficients. With
margin 1 and s = 0 it is the dual of an SVM; with margin 0 and s > 0, that of SVDD. The gradient
meant everywhere here is t - Kb. A solution is within `tol` when no coefficient that can rise has
a gradient more than `tol` above one that can fall, which is LIBSVM's rule.
"""

from dataclasses import dataclass
from typing import Any

from ecoc._typing import Array


@dataclass(frozen=True, kw_only=True)
class Programs:
    """Programs over the same rows. Each row is in one group, and a group has one sign."""

    #: Shape (groups, programs), with entries -1, 0 and +1.
    signs: Array
    #: Per row: its group, or -1 to leave it out of every program.
    groups: Array
    weights: Array
    cost: float
    margin: float
    #: Per row: k(x, x), from `SharedKernel.diagonal`. Only needed where s is not 0.
    diagonal: Array | None = None
    #: Feasible starting coefficients, as CSC of shape (rows, programs); None for zeros.
    start: Any = None
    tol: float
    max_steps: int


@dataclass(frozen=True, kw_only=True)
class Solution:
    #: CSC of shape (rows, programs).
    coefs: Any
    #: Per program: the gradient that free coefficients share, else the middle of its range.
    bias: Array
    #: Per program: the highest gradient among the coefficients that can rise.
    highest: Array
    #: Per program: coefs . gradient.
    product: Array
    #: Per program: the typical rounding error in a gradient.
    error: Array
    steps: Array
    converged: Array
    #: Whether float32 was enough for every program.
    single: bool
