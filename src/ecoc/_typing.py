"""Type names shared by every layer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: Checked samples: a NumPy array or a SciPy CSR matrix, or a data frame for a scikit-learn learner.
#: SciPy has no types, so a union could not be narrowed by `issparse`.
Matrix: TypeAlias = Any


class _Shaped(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...


#: Samples as a user passes them: an array, a sparse matrix, a data frame or a list.
MatrixLike: TypeAlias = _Shaped | Sequence[Any]

#: As in joblib, or "auto": every available core, fewer inside a joblib worker.
Jobs: TypeAlias = int | str | None

#: Called with (what is being done, steps finished, steps in all).
Progress: TypeAlias = Callable[[str, int, int], None]

#: None, "balanced", or a weight for each label.
ClassWeight: TypeAlias = Mapping[Any, float] | str | None

#: A ``random_state`` option.
Seed: TypeAlias = "int | np.random.RandomState | None"
