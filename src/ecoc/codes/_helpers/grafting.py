"""Adding classes to any code, by starting each from the row that is most like it."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from ecoc._typing import Array
from ecoc.codes._helpers.columns import split_columns
from ecoc.codes._helpers.features import design_features
from ecoc.codes._helpers.sampling import class_sample
from ecoc.engine import Code, Task

_SAMPLES_PER_ROW = 256


def grafted(task: Task, code: Code) -> Code:
    """Fill each row of zeros with a copy of its nearest row, and add a column between the two."""
    distances = _squared_distances_of_means(task, code)
    matrix, placed = code.matrix.copy(), np.asarray(code.matrix.any(axis=1))
    for row in np.flatnonzero(~placed).tolist():
        nearest = np.where(placed, distances[row], np.inf).argmin()
        matrix[row] = matrix[nearest]
        # A subclass's row need not be opposed to its siblings, but a copy of it must be.
        its_class = np.flatnonzero(code.row_classes == code.row_classes[nearest])
        matrix = np.hstack([matrix, split_columns([([row], its_class)], len(matrix))])
        placed[row] = True
    masks = code.feature_masks
    if masks is not None:
        masks = np.pad(masks, [(0, matrix.shape[1] - len(masks)), (0, 0)], constant_values=True)
    return replace(code, matrix=matrix, feature_masks=masks)


def _squared_distances_of_means(task: Task, code: Code) -> Array:
    sample = class_sample(code.sample_rows, _SAMPLES_PER_ROW, np.random.default_rng(task.seed))
    X, rows = design_features(task, sample), code.sample_rows[sample]
    weights = np.ones(len(sample)) if task.weights is None else task.weights[sample]
    totals = np.bincount(rows, weights, minlength=len(code.matrix))
    averaging = sparse.csr_array(
        (weights / totals[rows], (rows, np.arange(len(sample)))), shape=(len(totals), len(sample))
    )
    means = averaging @ X
    products = safe_sparse_dot(averaging if task.pairwise else means, means.T, dense_output=True)
    norms = np.where(totals > 0, products.diagonal(), np.inf)
    return np.asarray(norms[:, None] + norms - 2 * products)
