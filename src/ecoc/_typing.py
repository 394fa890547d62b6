"""Type names shared by every layer."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: Rows of features: a NumPy array or a SciPy CSR matrix (a DataFrame only for foreign learners).
Matrix: TypeAlias = Any

#: As in joblib, or "auto": every available core, fewer inside a joblib worker.
Jobs: TypeAlias = int | str | None

#: Called with (what is being done, steps finished, steps in all).
Progress: TypeAlias = Callable[[str, int, int], None]

#: None, "balanced", or a weight for each label.
ClassWeight: TypeAlias = Mapping[Any, float] | str | None

#: A ``random_state`` option.
Seed: TypeAlias = "int | np.random.RandomState | None"
