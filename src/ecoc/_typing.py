"""Type names shared by every layer, and telling dense samples from sparse ones."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from typing_extensions import TypeIs

    class SparseMatrix(csr_matrix):
        """A SciPy sparse matrix. SciPy has no types, and mypy can only narrow to a class."""

        def __mul__(self, other: float) -> "SparseMatrix": ...
        def __gt__(self, other: float) -> "SparseMatrix": ...
        def __lt__(self, other: float) -> "SparseMatrix": ...
else:
    SparseMatrix = Any  # Importing SciPy would slow the commands that need none of it.

#: Checked samples: dense, or sparse by rows. A scikit-learn learner may get a data frame instead.
Matrix: TypeAlias = Array | SparseMatrix


def is_sparse(X: object) -> "TypeIs[SparseMatrix]":
    return hasattr(type(X), "tocsr")


def as_dense(X: Matrix) -> Array:
    return np.asarray(X.toarray() if is_sparse(X) else X)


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
