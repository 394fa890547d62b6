"""Kernel values as the solver computes them, for training and for prediction."""

import numpy as np
from scipy import sparse

from ecoc._native.arrays import aligned_rows
from ecoc.solver import Expansion
from ecoc.solver._evaluate import packed_targets
from ecoc.solver._matrix import fill_gram
from ecoc.solver._samples import Preprocessing


def training_kernel(kernel, X, dtype=np.float32, n_threads=1):
    n, form = X.shape[0], Preprocessing(kernel, X, dtype)
    targets = packed_targets(form, np.arange(n))
    out = aligned_rows(len(targets.ids), len(targets.ids), dtype)
    fill_gram(form, targets, out, n_threads)
    return out[:n, :n]


def prediction_kernel(kernel, X, vectors, dtype=np.float32):
    n = vectors.shape[0]
    expansion = Expansion(
        kernel=kernel,
        vectors=vectors,
        support=np.arange(n),
        coef=sparse.csc_array(np.eye(n)),
        intercept=np.zeros(n),
        use_float32=dtype is np.float32,
    )
    values = expansion.kernel_values(X)
    assert values.dtype == dtype
    assert np.array_equal(values, expansion.evaluate(X))
    return values
