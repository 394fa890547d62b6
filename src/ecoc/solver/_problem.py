"""The one quadratic program that this package solves, its solution, and its state on the way.

For a kernel matrix K, a dual problem finds the coefficients b that

    minimise    f(b) = b'Kb / 2 - t'b
    subject to  sum(b) = s,  and each b_i between 0 and y_i * C * weight_i,

where y_i is +1 or -1, t_i = margin * y_i + s * K_ii / 2, and s is the sum of the starting
coefficients. With margin 1 and s = 0 it is the dual of an SVM, and b_i is LIBSVM's y_i * alpha_i.
With margin 0 and s > 0 it is the dual of SVDD (Tax and Duin, Machine Learning 54, 2004).

As in LIBSVM (Chang and Lin, ACM TIST 2, 2011), I_up holds the samples whose coefficient can rise,
and I_low those whose coefficient can fall; a free sample is in both. With the negative gradient
t - Kb, which is LIBSVM's -y_i * G_i, m is its greatest value in I_up and M its least in I_low. The
KKT gap is m - M, and a solution is within `tol` when the gap is.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ecoc._native.compiling import compiled_step
from ecoc._native.structs import Struct
from ecoc._typing import Array


@dataclass(frozen=True, kw_only=True)
class DualProblems:
    """Problems over the same samples. Each sample is in one group, and a group has one sign.

    For a code, the problems are its columns, the groups its codewords and `signs` its code book.
    """

    #: Shape (groups, problems), with entries -1, 0 and +1.
    signs: Array
    #: Per sample: its group, or -1 to leave it out of every problem.
    groups: Array
    weights: Array
    #: Each problem is solved for each of these rising values of C.
    Cs: Sequence[float]
    margin: float
    #: Per sample: k(x, x), from `Solver.diagonal`. Only needed where s is not 0.
    diagonal: Array | None = None
    #: Starting coefficients that suit the first C, of shape (samples, problems); None for zeros.
    start: sparse.csc_array | None = None
    tol: float
    max_iter: int


@dataclass(frozen=True, kw_only=True)
class DualSolution:
    #: The samples with a coefficient, class by class so that a column meets its own in runs.
    support: Array
    #: Of shape (support, problems). The fields below have one value for each problem.
    coefs: sparse.csc_array
    #: The negative gradient that free samples share, else (m + M) / 2: minus LIBSVM's rho.
    bias: Array
    #: The greatest negative gradient in I_up: LIBSVM's m.
    up_max: Array
    #: The dot product of the coefficients and the negative gradient, which SVDD's radius needs.
    product: Array
    #: The typical rounding error in the gradient.
    error: Array
    n_iter: Array
    converged: Array
    #: Whether float32 was enough for every problem.
    use_float32: bool


@dataclass(eq=False)
class Dual(Struct):
    """The state of one problem, by the samples' positions in the cache's `SampleOrder`."""

    coefs: Array
    #: y * C * weight. A coefficient lies between 0 and this.
    bounds: Array
    neg_gradient: Array
    #: About 0 for the members of I_up and of I_low, and minus infinity for other samples. Added
    #: to a value, they take the others out of a maximum without a branch.
    in_up: Array
    in_low: Array
    #: The problem's samples fill the first `n_blocks` of `blocks`, which have `size` positions.
    blocks: Array
    n_blocks: int = 0
    size: int = 0
    tol: float = 0.0


@compiled_step
def set_coef(dual: Dual, position: int, coef: float) -> None:
    """Set a coefficient, and with it the sample's membership of I_up and I_low.

    A member gets a hash of its position, far below the tolerance, rather than plain 0. Added to
    equal gradients, as all are at the start, it spreads the working set evenly over the classes.
    """
    bound = dual.bounds[position]
    tie_break = (position * 2654435761 & 0xFFFFF) * (dual.tol * 1e-9)
    dual.coefs[position] = coef
    dual.in_up[position] = tie_break if coef < max(bound, 0.0) else -np.inf
    dual.in_low[position] = tie_break if coef > min(bound, 0.0) else -np.inf


@compiled_step
def is_free(dual: Dual, position: int) -> bool:
    return dual.in_up[position] + dual.in_low[position] >= 0
