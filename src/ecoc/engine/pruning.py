"""Predicting with a tree code without scoring the branches that cannot win.

A class's loss is a sum of non-negative terms, one for each column on its path. So the columns
scored so far bound it from below, and only the class of lowest bound needs its next column.
"""

from functools import cached_property, partial
from typing import Self

import numpy as np

from ecoc._threads import map_on_threads, thread_count
from ecoc._typing import Array, Jobs, Matrix
from ecoc.decoding.winners import NEAR_TIE
from ecoc.engine.readout import Readout
from ecoc.learners.base import ColumnModel
from ecoc.learners.kernel_columns import KernelColumns
from ecoc.solver import Expansion
from ecoc.solver.scoring import CHUNK, Terms, as_terms, entries, even_parts

#: Planning is worth it from this many multiplications in all, and so many rows for each column.
_LEAST_WORK, _LEAST_ROWS = 1e9, 64
#: Taking a row to a column costs as much as this many kernel values, and so many multiplications.
_VISIT_VALUES, _VISIT_WORK = 64, 16_000
#: A visit also passes over the row's scores and bounds, at this many multiplications a class.
_CLASS_WORK = 200
#: The search is used if it promises at most this share of the work of scoring every column.
_MOST_SHARE = 0.75
#: Rows searched together: enough to fill the tiles of a branch that few of them take.
_MOST_ROWS = 2048


class TreeSearch:
    """Gives the classes that `Readout.classify` would give for the scores of all columns."""

    def __init__(self, expansion: Expansion, readout: Readout, scale: float) -> None:
        self.expansion, self.scorer = expansion, expansion.scorer
        self.readout, self.scale, self.book = readout, scale, readout.decoder.code_book
        self.on_path = self.book != 0

    @classmethod
    def if_quicker(cls, model: ColumnModel, readout: Readout, n_rows: int) -> Self | None:
        if not (isinstance(model, KernelColumns) and model.expansion.kernel.name == "rbf"):
            return None
        work = n_rows * model.expansion.vectors.size
        if work < _LEAST_WORK or n_rows < _LEAST_ROWS * model.n_columns:
            return None
        if (scale := readout.tree_scale()) is None:
            return None
        search = cls(model.expansion, readout, scale)
        return search if search._pays() else None

    def classify(self, X: Matrix, n_jobs: Jobs) -> Array:
        n_threads = thread_count(n_jobs)
        spans = even_parts(X.shape[0], _MOST_ROWS, n_threads)
        return np.concatenate(map_on_threads(partial(self._classify, X), spans, n_threads))

    @cached_property
    def stages(self) -> list[Terms]:
        return _stages(self.expansion, self.on_path)

    def _pays(self) -> bool:
        """Estimate the kernel values per row, for rows that come evenly from all classes."""
        visits, allowed = self.on_path.mean(axis=0), _MOST_SHARE * len(self.scorer.ids)
        visit_work = _VISIT_WORK + _CLASS_WORK * len(self.book)
        overhead = visits.sum() * (_VISIT_VALUES + visit_work / self.scorer.cost)
        if overhead > allowed / 2:  # Not even worth planning.
            return False
        n_chunks = [np.count_nonzero(np.diff(terms.chunk_runs)) for terms in self.stages]
        return bool(overhead + CHUNK * (visits @ n_chunks) <= allowed)

    def _classify(self, X: Matrix, span: slice) -> Array:
        part = X[span]
        bounds = self._bounds(part)
        classes, least = bounds.argmin(axis=1), bounds.min(axis=1, keepdims=True)
        tied = (bounds <= least + NEAR_TIE * (1 + least)).sum(axis=1) > 1
        if tied.any():
            classes[tied] = self.readout.classify(self.expansion.evaluate(part[tied]))
        return np.asarray(classes)

    def _bounds(self, X: Matrix) -> Array:
        """Return a lower bound on each row's loss for each class. A row's least is exact."""
        scorer, n_rows, (n_classes, n_columns) = self.scorer, X.shape[0], self.book.shape
        rows = scorer.frame.rows(X, scorer.dtype)
        scores = np.tile(self.expansion.intercept, (n_rows, 1))
        bounds, unscored = np.zeros((n_rows, n_classes)), np.ones((n_rows, n_columns), dtype=bool)
        next_columns = np.zeros(n_rows, np.intp)  # -1 for a row that is settled.
        while (demand := np.bincount(next_columns + 1)[1:]).any():
            column = demand.argmax()
            (chosen,) = (next_columns == column).nonzero()
            sums = np.empty((len(chosen), n_columns))
            scores[chosen] += scorer.sums(scorer.ids, self.stages[column], rows, chosen, sums)
            odds, signs = self.scale * scores[chosen, column, None], self.book[:, column]
            on_plus, on_minus = np.logaddexp(0, -odds), np.logaddexp(0, odds)
            bounds[chosen] += on_plus * (signs > 0) + on_minus * (signs < 0)
            unscored[chosen, column] = False
            wanted = self.on_path[bounds[chosen].argmin(axis=1)] & unscored[chosen]
            next_columns[chosen] = np.where(wanted.any(axis=1), wanted.argmax(axis=1), -1)
        return bounds


def _stages(expansion: Expansion, on_path: Array) -> list[Terms]:
    """Give each coefficient to the first column at or above its own that needs its chunk.

    So one evaluation of a chunk serves a whole branch, and each chunk's sum keeps its digits.
    """
    vectors, columns, weights = entries(expansion.coef)
    n_vectors, n_columns = expansion.coef.shape
    needs = np.zeros((n_columns, n_vectors // CHUNK + 1), dtype=bool)
    needs[columns, vectors // CHUNK] = True
    at_or_above = [np.flatnonzero(on_path[under].all(axis=0)) for under in on_path.T]
    first = np.array([above[needs[above].argmax(axis=0)] for above in at_or_above])
    stages = first[columns, vectors // CHUNK]
    by_stage = np.split(
        stages.argsort(kind="stable"), np.bincount(stages, None, n_columns).cumsum()
    )
    return [as_terms(vectors[own], columns[own], weights[own], n_vectors) for own in by_stage[:-1]]
