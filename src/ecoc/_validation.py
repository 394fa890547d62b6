"""Input checks that several estimators share."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state

from ecoc._typing import Array, Seed


def checked_weights(sample_weight: Any, n_samples: int) -> Array | None:
    """Return one finite, non-negative float64 weight per row, or None if none were given."""
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights: Array = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_samples} rows. "
            "Pass one weight per row."
        )
    if (weights < 0).any():
        raise ValueError("sample_weight has negative values. Use zero to leave a row out.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. Give some rows a positive weight.")
    return weights


def seed_of(random_state: Seed) -> int:
    """Return the seed that a ``random_state`` option stands for. None is 0, so reruns agree."""
    if random_state is None:
        return 0
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31))
