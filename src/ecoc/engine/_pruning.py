"""Predicting with a tree code without scoring the branches that cannot win.

A class's loss is a sum of non-negative terms, one for each column on its path. So the columns
scored so far bound it from below, and only the class of lowest bound needs its next column.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix
from ecoc.decoding import is_tree
from ecoc.solver import Expansion

#: Taking a sample to a column costs as much as this many kernel values, and so many products
#: besides for each class.
_VISIT_VALUES, _CLASS_WORK = 100, 2000
#: The search is used if it promises at most this share of the work of scoring every column.
_MOST_SHARE = 0.7
#: Sums taken in parts round differently, so classes this close must be left to the full scores.
_NEAR_TIE = 0.02


@dataclass(frozen=True, eq=False)
class TreeSearch:
    code_book: Array
    scales: Array
    intercept: Array
    #: Per column, the terms of the support vectors that no column above it has.
    stages: list[Expansion]

    @classmethod
    def if_quicker(cls, expansion: Expansion, code_book: Array, scales: Array) -> Self | None:
        """Plan the search, unless it would save little on samples from all classes evenly."""
        if not (isinstance(expansion.vectors, np.ndarray) and is_tree(code_book)):
            return None
        visits = (code_book != 0).mean(axis=0)
        coef, (n_vectors, n_features) = sparse.csr_array(expansion.coef), expansion.vectors.shape
        highest = np.zeros(n_vectors, np.intp)
        for column in visits.argsort():
            highest[expansion.coef.indices[slice(*expansion.coef.indptr[column : column + 2])]] = (
                column
            )
        per_visit = _VISIT_VALUES + _CLASS_WORK * len(code_book) / n_features
        if (
            visits @ (np.bincount(highest, minlength=len(visits)) + per_visit)
            > _MOST_SHARE * n_vectors
        ):
            return None
        stages = [
            replace(
                expansion,
                vectors=expansion.vectors[own],
                support=expansion.support[own],
                coef=sparse.csc_array(coef[own]),
                intercept=np.zeros(len(visits)),
            )
            for own in (np.flatnonzero(highest == column) for column in range(len(visits)))
        ]
        return cls(code_book, scales, expansion.intercept, stages)

    def clear_winners(self, X: Matrix) -> Array:
        """Return each sample's codeword of least likelihood loss, or -1 where two are close."""
        n_samples, on_path = X.shape[0], self.code_book != 0
        scores, bounds = (
            np.tile(self.intercept, (n_samples, 1)),
            np.zeros((n_samples, len(on_path))),
        )
        # How many classes lie under each column that a sample has not been taken to yet.
        unscored = np.tile(on_path.sum(axis=0), (n_samples, 1))
        next_columns = unscored.argmax(axis=1)  # -1 for a sample that is settled.
        while (demand := np.bincount(next_columns + 1)[1:]).any():
            column = demand.argmax()
            (chosen,) = (next_columns == column).nonzero()
            scores[chosen] += self.stages[column].evaluate(X[chosen])
            log_odds, signs = (
                self.scales[column] * scores[chosen, column],
                self.code_book[:, column],
            )
            bounds[chosen] += np.logaddexp(0, np.outer(log_odds, [1, 0, -1]))[:, signs + 1] * (
                signs != 0
            )
            unscored[chosen, column] = 0
            wanted = on_path[bounds[chosen].argmin(axis=1)] * unscored[chosen]
            next_columns[chosen] = np.where(wanted.any(axis=1), wanted.argmax(axis=1), -1)
        least, second = np.partition(bounds, 1)[:, :2].T
        return np.where(second - least > _NEAR_TIE, bounds.argmin(axis=1), -1)
