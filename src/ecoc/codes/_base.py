"""What every design offers: a code for a task, and a report of that code."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from ecoc._typing import Array, MatrixLike
from ecoc.codes._helpers.new_classes import with_new_classes
from ecoc.engine import Code, Task, checked_rows, make_task
from ecoc.learners import Learner, all_or_nothing

Seed: TypeAlias = int | np.random.RandomState | None


class Design(BaseEstimator, ABC):
    """A way to choose a code. Subclasses implement `design`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    code_book_ : ndarray of shape (n_codewords, n_columns)
        Entries -1, 0 and +1, as int8.
    row_classes_ : ndarray of shape (n_codewords,)
        The label of each codeword.
    n_columns_ : int
        The code's length.
    min_distance_ : int
        The fewest columns in which two codewords of different classes have opposite signs.
    n_correctable_ : int
        How many wrong columns the code is sure to survive.
    """

    @abstractmethod
    def design(self, task: Task) -> Code:
        """Return a valid code for the task. It may set fitted attributes of its own."""

    def extend(self, task: Task, code: Code) -> Code:
        """Give new classes, whose codewords in `code` are all zero, their place in the code.

        The old entries must stay where they are. An old column is trained again only if a new
        class gets a sign in it.
        """
        return with_new_classes(task, code)

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        estimator: BaseEstimator | Learner | None = None,
    ) -> Self:
        """Design a code for these data, without fitting a classifier.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,)
        sample_weight : array-like of shape (n_samples,), default=None
        estimator : classifier, default=None
            The learner, for designs that train columns. None is ``SVM()``.
        """
        X = checked_rows(X, estimator)
        with all_or_nothing(self):
            self.fit_task(make_task(X, y, estimator, sample_weight=sample_weight))
        return self

    def fit_task(self, task: Task) -> Code:
        """Design a code, and record it in the fitted attributes."""
        code = self.design(task)
        _check_form(code, task, type(self).__name__)
        self.record(code, task.labels)
        return code

    def record(self, code: Code, labels: Array) -> None:
        """Make the fitted attributes describe this code."""
        self.classes_ = labels
        self.code_book_ = code.matrix
        self.row_classes_ = labels[code.codeword_classes]

    @property
    def n_columns_(self) -> int:
        return int(self.code_book_.shape[1])

    @property
    def min_distance_(self) -> int:
        return self._recorded_code().min_distance

    @property
    def n_correctable_(self) -> int:
        return self._recorded_code().n_correctable

    def _recorded_code(self) -> Code:
        codeword_classes = np.searchsorted(self.classes_, self.row_classes_)
        return Code(self.code_book_, codeword_classes, np.empty(0, np.intp))


class DataFreeDesign(Design):
    """A design that needs only the number of classes. Subclasses implement `_matrix`."""

    def design(self, task: Task) -> Code:
        return Code.of_classes(self.matrix(task.n_classes, task.seed), task.y)

    def matrix(self, n_classes: int, seed: int = 0) -> Array:
        """Return the int8 code book; `seed` serves if the design has no ``random_state``."""
        rng = generator(getattr(self, "random_state", None), seed)
        matrix = self._matrix(n_classes, rng)
        if n_classes == 2:  # Every design is one column then; a positive score means class 1.
            return np.array([[-1], [1]], dtype=np.int8)
        return np.ascontiguousarray(matrix, dtype=np.int8)

    @abstractmethod
    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        """Return a code book of -1, 0 and +1, with one codeword for each class."""


#: A name in `DESIGNS`, a design, a code book as a matrix or a DataFrame indexed by class, or a
#: function ``(X, y)`` that returns such a code book.
CodeLike: TypeAlias = str | Design | ArrayLike | Callable[..., ArrayLike]


def generator(random_state: Seed, seed: int = 0) -> np.random.Generator:
    """Return the generator for a design's ``random_state``, or for `seed` if that is None."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(seed if random_state is None else random_state)


def _check_form(code: Code, task: Task, name: str) -> None:
    """Refuse what a faulty design returns, since the learners' compiled loops check no index."""
    if not isinstance(code, Code):
        raise ValueError(
            f"{name}.design returned {type(code).__name__}, not a Code. "
            "Return Code.of_classes(code_book, task.y)."
        )
    book, classes, codewords = code.matrix, code.codeword_classes, code.sample_codewords
    if book.ndim != 2 or not book.size or book.min() < -1 or book.max() > 1:
        raise ValueError(f"The code book of {name} must be a matrix of -1, 0 and +1.")
    covers = len(classes) == len(book) and set(classes.tolist()) == set(range(task.n_classes))
    if not covers or codewords.shape != task.y.shape or codewords.max() >= len(book):
        raise ValueError(
            f"The code of {name} has {len(book)} codewords. It needs one or more for each of the "
            f"{task.n_classes} classes, and must assign one to each sample."
        )
