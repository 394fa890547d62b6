"""What the solvers are given, and what they give back.

Each column minimises, over w and an unpenalised intercept b,

    sum_i weight_i * log(1 + exp(-sign_i * (w . x_i + b))) + |w|^2 / (2 C).
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ecoc._typing import Array
from ecoc.learners._linear import LinearColumns

#: The most coefficients in one fit, which is 4 GB of float64.
_MAX_COEFFICIENTS = 2**29
#: A subsampled problem keeps one sample in this many.
_SUBSAMPLING = 16


@dataclass(frozen=True)
class LogisticProblem:
    code_book: Array
    #: The samples of codeword k are ``order[starts[k]:starts[k + 1]]``.
    order: Array
    starts: Array
    Cs: Array
    tol: float
    max_iter: int
    #: Set to abandon the work.
    stop: Array = field(default_factory=lambda: np.zeros(1, dtype=np.bool_))

    @classmethod
    def of(
        cls, code_book: Array, sample_codewords: Array, Cs: Array, tol: float, max_iter: int
    ) -> Self:
        counts = np.bincount(sample_codewords + 1, minlength=len(code_book) + 1)
        # NumPy sorts 16-bit keys in linear time.
        keys = sample_codewords.astype(np.int16) if len(code_book) < 2**15 else sample_codewords
        order = np.argsort(keys, kind="stable")[counts[0] :]
        return cls(code_book, order, np.cumsum(counts) - counts[0], Cs, tol, max_iter)

    @cached_property
    def subsampled(self) -> Self:
        """A rough version of the problem at the first C, on a sample of every codeword."""
        parts = [part[::_SUBSAMPLING] for part in np.split(self.order, self.starts[1:-1])]
        starts = np.cumsum([0, *map(len, parts)])
        Cs = self.Cs[:1] * _SUBSAMPLING
        return replace(self, order=np.concatenate(parts), starts=starts, Cs=Cs, tol=0.03)

    @property
    def n_columns(self) -> int:
        return int(self.code_book.shape[1])

    def signs(self, columns: slice) -> Array:
        """Return a row for each of these columns, in the one layout that is compiled for."""
        return np.array(self.code_book[:, columns].T, dtype=np.int8, order="C")

    def samples(self, columns: slice) -> Array:
        """Return the samples that any of these columns uses."""
        return self.order[np.repeat(self.code_book[:, columns].any(axis=1), np.diff(self.starts))]

    def first_guess(self, columns: slice, size: int) -> Array:
        """Return a row of coefficients per column: zeros, and the log-odds of the sides' sizes."""
        signs, counts = self.code_book[:, columns], np.diff(self.starts)
        coef = np.zeros((signs.shape[1], size))
        coef[:, -1] = np.log(counts @ (signs > 0) / (counts @ (signs < 0)))
        return coef

    @cached_property
    def column_sizes(self) -> Array:
        """The number of samples in each column."""
        return np.einsum("k,kj->j", np.diff(self.starts), self.code_book != 0)


@dataclass(frozen=True)
class CoefficientPath:
    #: Shape (Cs, features + 1, columns), with the intercept last.
    coef: Array
    #: Shape (Cs, columns).
    n_iter: Array
    converged: Array

    @classmethod
    def blank(cls, problem: LogisticProblem, n_features: int) -> Self:
        shape = (len(problem.Cs), problem.n_columns)
        if shape[0] * shape[1] * n_features > _MAX_COEFFICIENTS:
            raise ValueError(
                f"{shape[0] * shape[1]:,} logistic models of {n_features:,} features need more "
                f"than the limit of {_MAX_COEFFICIENTS:,} coefficients. Use fewer features, fewer "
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
