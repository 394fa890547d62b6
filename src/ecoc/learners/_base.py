"""What the rest of the package asks of a learner: prepare X, fit columns, score columns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeAlias

from scipy import sparse

from ecoc._typing import Array, Jobs, Matrix, Progress

#: Roughly the log-odds that one unit of SVM margin is worth.
MARGIN_SCALE = 5.0


@dataclass(frozen=True, eq=False, kw_only=True)
class ColumnModel(ABC):
    """The fitted binary models of some columns of a code.

    Built-in subclasses hold only arrays and plain values in their fields, and check them in
    ``__post_init__``, because a model file is rebuilt from those fields.
    """

    #: ``scale * score`` is roughly the log-odds of a column's +1 side. It is 1 unless the scores
    #: are margins.
    scale: float
    #: Per column: the solver's iterations, and whether it reached its tolerance.
    n_iter: Array
    converged: Array

    @property
    def n_columns(self) -> int:
        return len(self.converged)

    @abstractmethod
    def scores(self, X: Matrix, n_jobs: Jobs = "auto") -> Array:
        """Return float64 scores of shape (n, n_columns); positive means the +1 side."""

    @abstractmethod
    def take(self, columns: Array) -> Self:
        """Return a model of these columns alone, which scores them as this one does."""


class Trainer(ABC):
    """A learner bound to training rows. It owns whatever its columns share, such as a cache."""

    @abstractmethod
    def fit(
        self, matrix: Array, sample_codewords: Array, progress: Progress | None = None
    ) -> ColumnModel:
        """Fit every column of `matrix`, and warn once if any did not converge.

        Sample i has the sign ``matrix[sample_codewords[i], j]`` in column j. It is left out where
        that is 0, and of every column if its codeword is -1, which is how folds are held out.
        Each column must keep a sample on both sides.
        """

    def fit_path(
        self, matrix: Array, sample_codewords: Array, Cs: Sequence[float]
    ) -> list[ColumnModel]:
        """Fit as `fit` does for each of the rising values `Cs` in place of the learner's C."""
        raise NotImplementedError

    def fit_from(
        self,
        matrix: Array,
        sample_codewords: Array,
        start: sparse.csc_array,
        progress: Progress | None = None,
    ) -> ColumnModel:
        """Fit as `fit` does, perhaps faster for `start`: feasible signed dual coefficients.

        They are CSC, of shape (n_samples, n_columns).
        """
        return self.fit(matrix, sample_codewords, progress)


class Learner(ABC):
    """A binary classifier that can fit many columns over the same rows."""

    #: Whether its scores are log-odds, from which class probabilities follow without calibration.
    gives_probabilities: bool = False

    def resolve(self, X: Matrix, sample_weight: Array | None) -> "Learner":
        """Return the learner with any option that depends on the data worked out.

        These weights, unlike those of `prepare`, leave class weights out.
        """
        return self

    @abstractmethod
    def prepare(self, X: Matrix, classes: Array, weights: Array | None, n_jobs: Jobs) -> Trainer:
        """Bind validated rows, their class indices and their positive weights."""


class Classifier(Protocol):
    """A scikit-learn classifier, of which each column gets a clone."""

    def fit(self, X: Any, y: Any, /) -> object: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


#: What the option ``estimator`` takes.
LearnerLike: TypeAlias = Learner | Classifier
