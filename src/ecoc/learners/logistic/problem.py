"""What the solvers are given, what they give back, and when they stop.

Each column minimises, over w and an unpenalised intercept b,

    sum_i weight_i * log(1 + exp(-sign_i * (w . x_i + b))) + |w|^2 / (2 C).

It has converged when no entry of the gradient exceeds ``tol`` times the column's total weight,
which is scikit-learn's rule, and its last Newton step promised less than ``tol`` times the
objective, which holds the answer to the same accuracy however the features are scaled.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ecoc._typing import Array
from ecoc.learners.linear import LinearColumns

#: A gain below this share of the objective that has stopped shrinking is rounding error, and ends
#: a fit whatever `tol` is. One that still shrinks may be a far outlier's, which hides all others.
NEGLIGIBLE_GAIN = 1e-16
#: The objective counts as at least this share of the total weight, as with C = inf it can vanish.
LEAST_OBJECTIVE = 1e-10
#: A line search ends when the slope has shrunk to this share of its start, or after so many trials.
FLAT_ENOUGH = 0.1
MOST_TRIALS = 30
#: Conjugate gradients end at this share of the squared residual, or after so many steps.
FORCING = 0.01
MOST_STEPS = 200
#: Their preconditioner is the penalty plus this share of the loss's diagonal. The whole diagonal
#: would spread out the many equal eigenvalues that wide data leaves to the penalty.
DIAGONAL_SHARE = 0.01
#: A sample is left out of a Hessian if it is this slight beside both the penalty and the average
#: sample. That changes the steps a little, and the answer not at all.
SLIGHT = 0.3
#: Keeps a column that has nothing left to do from dividing zero by zero.
TINY = 1e-30
#: They take 4 GB.
MOST_COEFFICIENTS = 2**29

#: A thinned problem keeps one sample in this many.
_THINNING = 16
#: The greatest condition of a Hessian that float32 can work with.
_FLOAT32_CONDITION = 1e7


def suits_float32(trace: float, ridge: float) -> bool:
    """Whether the penalty bounds the condition of a Hessian whose loss has this trace."""
    return bool(trace <= _FLOAT32_CONDITION * ridge and 1e-9 < ridge < 1e9)


@dataclass(frozen=True)
class Problem:
    matrix: Array
    #: The samples of code row k are ``order[starts[k]:starts[k + 1]]``.
    order: Array
    starts: Array
    Cs: Array
    tol: float
    max_iter: int
    #: Set to abandon the work.
    stop: Array = field(default_factory=lambda: np.zeros(1, dtype=np.bool_))

    @classmethod
    def of(cls, matrix: Array, sample_rows: Array, Cs: Array, tol: float, max_iter: int) -> Self:
        counts = np.bincount(sample_rows + 1, minlength=len(matrix) + 1)
        # NumPy sorts 16-bit keys in linear time.
        keys = sample_rows.astype(np.int16) if len(matrix) < 2**15 else sample_rows
        order = np.argsort(keys, kind="stable")[counts[0] :]
        return cls(matrix, order, np.cumsum(counts) - counts[0], Cs, tol, max_iter)

    @cached_property
    def thinned(self) -> Self:
        """A rough version of the problem at the first C, on a sample of every code row."""
        parts = [part[::_THINNING] for part in np.split(self.order, self.starts[1:-1])]
        starts = np.cumsum([0, *map(len, parts)])
        Cs = self.Cs[:1] * _THINNING
        return replace(self, order=np.concatenate(parts), starts=starts, Cs=Cs, tol=0.03)

    @property
    def n_columns(self) -> int:
        return int(self.matrix.shape[1])

    def signs(self, columns: slice) -> Array:
        """Return a row for each of these columns, in the one layout that is compiled for."""
        return np.array(self.matrix[:, columns].T, dtype=np.int8, order="C")

    def samples(self, columns: slice) -> tuple[Array, Array]:
        """Return the samples that any of these columns uses, and a row of signs for each."""
        signs, counts = self.matrix[:, columns], np.diff(self.starts)
        used = signs.any(axis=1)
        return self.order[np.repeat(used, counts)], np.repeat(signs[used], counts[used], axis=0)

    def first_guess(self, columns: slice, size: int) -> Array:
        """Return a row of coefficients per column: zeros, and the log-odds of the sides' sizes."""
        signs, counts = self.matrix[:, columns], np.diff(self.starts)
        coef = np.zeros((signs.shape[1], size))
        coef[:, -1] = np.log(counts @ (signs > 0) / (counts @ (signs < 0)))
        return coef

    @cached_property
    def column_sizes(self) -> Array:
        """The number of samples in each column."""
        return np.einsum("k,kj->j", np.diff(self.starts), self.matrix != 0)


@dataclass(frozen=True)
class Solution:
    #: Shape (Cs, features + 1, columns), with the intercept last.
    coef: Array
    #: Shape (Cs, columns).
    n_iter: Array
    converged: Array

    @classmethod
    def blank(cls, problem: Problem, n_features: int) -> Self:
        shape = (len(problem.Cs), problem.n_columns)
        if shape[0] * shape[1] * n_features > MOST_COEFFICIENTS:
            raise ValueError(
                f"{shape[0] * shape[1]:,} logistic models of {n_features:,} features need more "
                f"than the limit of {MOST_COEFFICIENTS:,} coefficients. Use fewer features, fewer "
                'values of C, or a shorter code such as "ova" or "hecoc".'
            )
        coef = np.zeros((shape[0], n_features + 1, shape[1]))
        return cls(coef, np.zeros(shape, np.int64), np.zeros(shape, np.bool_))

    def model(self, c: int, centre: Array) -> LinearColumns:
        """Return the columns at the `c`-th value of C, given the solver's origin."""
        coef = self.coef[c, :-1]
        return LinearColumns(
            scale=1.0,
            n_iter=self.n_iter[c],
            converged=self.converged[c],
            coef=coef,
            intercept=self.coef[c, -1] - np.einsum("i,ij->j", centre, coef),
        )
