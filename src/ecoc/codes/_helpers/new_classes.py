"""Adding classes to any code, by starting each from the codeword that is most like it."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from ecoc._typing import Array
from ecoc.codes._helpers.columns import split_columns
from ecoc.codes._helpers.features import design_features
from ecoc.engine import Code, Task, class_sample

_SAMPLES_PER_CODEWORD = 256


def with_new_classes(task: Task, code: Code) -> Code:
    """Fill each codeword of zeros with a copy of the nearest, and add a column between the two."""
    distances = _squared_distances_of_means(task, code)
    matrix, placed = code.matrix.copy(), np.asarray(code.matrix.any(axis=1))
    for codeword in np.flatnonzero(~placed).tolist():
        nearest = np.where(placed, distances[codeword], np.inf).argmin()
        matrix[codeword] = matrix[nearest]
        # A subclass's codeword need not be opposed to its siblings, but a copy of it must be.
        its_class = np.flatnonzero(code.codeword_classes == code.codeword_classes[nearest])
        matrix = np.hstack([matrix, split_columns([([codeword], its_class)], len(matrix))])
        placed[codeword] = True
    masks = code.feature_masks
    if masks is not None:
        masks = np.pad(masks, [(0, matrix.shape[1] - len(masks)), (0, 0)], constant_values=True)
    return replace(code, matrix=matrix, feature_masks=masks)


def _squared_distances_of_means(task: Task, code: Code) -> Array:
    samples = class_sample(
        code.sample_codewords, _SAMPLES_PER_CODEWORD, np.random.default_rng(task.seed)
    )
    X, codewords = design_features(task, samples), code.sample_codewords[samples]
    weights = task.weights_of(samples)
    totals = np.bincount(codewords, weights, minlength=len(code.matrix))
    averaging = sparse.csr_array(
        (weights / totals[codewords], (codewords, np.arange(len(samples)))),
        shape=(len(totals), len(samples)),
    )
    means = averaging @ X
    products = safe_sparse_dot(averaging if task.pairwise else means, means.T, dense_output=True)
    norms = np.where(totals > 0, products.diagonal(), np.inf)
    return np.asarray(norms[:, None] + norms - 2 * products)
