"""Which of a table's own columns matter to a model."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from ecoc._typing import Array, Matrix, SparseMatrix
from ecoc.data import Layout
from ecoc.tabular._fitted import FittedRecipe, ProbabilisticClassifier
from ecoc.tabular._training import TrainingRows
from ecoc.tabular.encoding import Tally

#: Rows to predict in all while shuffling, and the fewest and most for each column.
_BUDGET, _FEWEST_ROWS, _MOST_ROWS = 30_000, 30, 500
#: A very long code gets fewer rows, so that no more scores than this are decoded.
_MOST_SCORES = 2 * 10**8
_SAMPLE_ROWS = 2000
#: A metric drops many columns outright. What each says of the class alone puts those in order.
_TIE_BREAK = 1e-3
_ELEMENT = re.compile(r"\[\d+\]$")


def feature_importances(fitted: FittedRecipe, rows: TrainingRows, seed: int) -> Array:
    """Return each feature's share, in the order of the table."""
    sources = sparse.csc_matrix(fitted.encoder.encoding_.sources)
    sample = rows.take(np.random.default_rng(seed).permutation(len(rows.classes))[:_SAMPLE_ROWS])
    X = fitted.encoder.transform(sample.X, Tally())
    alone = _shares(_between_class_variances(X, sample.classes) @ sources)
    n_columns = 1 if fitted.code is None else fitted.code.book.shape[1]
    budget = min(_BUDGET, _MOST_SCORES // n_columns)
    if fitted.importances is not None:
        used = fitted.importances @ sources
    elif (n_rows := min(budget // len(alone), _MOST_ROWS)) >= _FEWEST_ROWS:
        used = _shuffling_effects(fitted.classifier, X[:n_rows], sources)
    else:
        return alone
    return _shares(_shares(used) + _TIE_BREAK * alone)


def _shares(values: Array) -> Array:
    values = np.asarray(values if values.sum() > 0 else np.ones(len(values)), np.float64)
    return np.asarray(values / values.sum())


def by_column(shares: Array, layout: Layout) -> pd.Series:
    """Name the shares, the largest first. The elements of a list column count as one."""
    first = layout.first_index or 0
    names = layout.features or list(map(str, range(first, first + len(shares))))
    names = [stem if (stem := _ELEMENT.sub("", name)) in layout.lists else name for name in names]
    named = pd.Series(shares, names, name="importance").groupby(level=0, sort=False).sum()
    return named.sort_values(ascending=False, kind="stable")


def _shuffling_effects(
    classifier: ProbabilisticClassifier, X: Matrix, sources: SparseMatrix
) -> Array:
    """Return how far the probabilities move when each row takes another row's value of a column."""
    before, effects = classifier.predict_proba(X), np.zeros(sources.shape[1])
    change = X[np.roll(np.arange(X.shape[0]), 1)] - X
    for column in range(len(effects)):
        outputs = sparse.diags((sources[:, [column]].toarray().ravel() > 0).astype(X.dtype))
        effects[column] = np.square(classifier.predict_proba(X + change @ outputs) - before).sum()
    return effects


def _between_class_variances(X: Matrix, classes: Array) -> Array:
    members = sparse.csr_matrix(
        (np.ones(len(classes)), (pd.factorize(classes)[0], range(len(classes))))
    )
    sums = sparse.csr_matrix(members @ X)
    between = sums.power(2).T @ (1 / members.getnnz(axis=1)) - np.ravel(
        sums.sum(axis=0)
    ) ** 2 / len(classes)
    return np.asarray(np.maximum(between, 0))
