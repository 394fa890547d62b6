"""An inner product for compiled loops, where a call to BLAS would cost more than it does."""

import numpy as np

from ecoc._native.compiling import compiled_sums
from ecoc._typing import Array


@compiled_sums
def dot(u: Array, v: Array, n: int) -> float:
    """Return the float64 product of the first `n` values."""
    total = 0.0
    for i in range(n):
        total += np.float64(u[i]) * v[i]
    return total
