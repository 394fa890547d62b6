"""Taking samples and features from arrays, sparse matrices and DataFrames alike."""

from typing import Any

import numpy as np

from ecoc._typing import Array, Matrix

#: The forms of X that the built-in learners work on, as options of `validate_data`.
NUMERIC_ROWS: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}


def take_rows(X: Matrix, rows: Array | slice) -> Matrix:
    if type(X) is np.ndarray and type(rows) is np.ndarray and rows.dtype.kind == "i":
        return X.take(rows, axis=0) if X.flags.c_contiguous else X[rows]  # It is twice as fast.
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def take_features(X: Matrix, features: Array) -> Matrix:
    if isinstance(X, np.ndarray):
        return X.take(features, axis=1)
    return X.iloc[:, features] if hasattr(X, "iloc") else X[:, features]


def take_params(params: dict[str, Any], rows: Array, n_samples: int) -> dict[str, Any]:
    """Cut down those fit parameters that have a value for each sample."""

    def cut(value: Any) -> Any:
        if isinstance(value, list) and len(value) == n_samples:
            return [value[row] for row in rows]
        return take_rows(value, rows) if getattr(value, "shape", ())[:1] == (n_samples,) else value

    return {name: cut(value) for name, value in params.items()}


def is_finite_array(X: Any) -> bool:
    """Whether X is a dense matrix of finite floats. This is far quicker than `check_array`."""
    return (
        type(X) is np.ndarray
        and X.ndim == 2
        and X.dtype in NUMERIC_ROWS["dtype"]
        and X.size > 0
        and bool(np.isfinite(X).all())
    )
