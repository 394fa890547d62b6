"""Optimising node embedding, after Pujol, Escalera and Radeva (2008)."""

from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array
from ecoc.codes._base import CodeLike, Design, Seed, generator
from ecoc.codes._helpers.columns import pair_columns
from ecoc.codes._helpers.information import Information
from ecoc.codes._helpers.trials import Trials
from ecoc.codes._lookup import base_code_book
from ecoc.engine import Code, Task


class ECOCOne(Design):
    """Grow a code by columns that oppose its most confused pair of classes.

    A seventh of the samples is held out, and errors on those and on the training samples count
    equally. Each step tries the pair alone, and the pair with every other class placed by
    mutual information, and keeps the better unless the error does not fall.

    Parameters
    ----------
    initial : str, design or matrix, default="ova"
        The code to start from.
    max_added : int, default=10
        The most columns to add.
    target_error : float, default=0.05
        The search stops at this error.
    max_samples : int or None, default=5000
        About how many samples the search uses. None is all of them.
    random_state : int, RandomState instance or None, default=None
        For the sampling and the split. None takes the classifier's.

    Attributes
    ----------
    errors_ : ndarray of shape (n_added + 1,)
        The error of the initial code, and after each added column.
    """

    def __init__(
        self,
        *,
        initial: CodeLike = "ova",
        max_added: int = 10,
        target_error: float = 0.05,
        max_samples: int | None = 5000,
        random_state: Seed = None,
    ) -> None:
        self.initial = initial
        self.max_added = max_added
        self.target_error = target_error
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        check_scalar(self.max_added, "max_added", Integral, min_val=0)
        check_scalar(self.target_error, "target_error", Real, min_val=0, max_val=1)
        rng = generator(self.random_state, task.seed)
        trials = Trials(task, self.max_samples, rng, n_folds=7, held_out_weight=0.5)
        information = Information(task, 2000, rng)
        code = Code.of_classes(base_code_book(self.initial, task, "initial"), task.y)
        confusion = trials.confusion(code)
        errors = [confusion.sum()]
        while len(errors) <= self.max_added and errors[-1] > self.target_error:
            longer = _extensions(code, confusion, information)
            trials.learn(longer)
            results = [(trials.confusion(candidate), candidate) for candidate in longer]
            best = min(results, key=lambda result: result[0].sum(), default=(confusion, code))
            if best[0].sum() >= errors[-1]:
                break
            confusion, code = best
            errors.append(confusion.sum())
        self.errors_ = np.array(errors)
        return code


def _extensions(code: Code, confusion: Array, information: Information) -> list[Code]:
    """Append each new column for the most confused pair that still lacks one."""
    n_classes = len(confusion)
    mutual = np.triu(confusion + confusion.T).ravel()
    confused = np.flatnonzero(mutual)
    for cell in confused[np.argsort(-mutual[confused], kind="stable")]:
        first, second = divmod(int(cell), n_classes)
        alone = pair_columns(n_classes, np.array([first]), np.array([second]))
        placed = next(information.columns(np.arange(n_classes), apart=(first, second)))
        longer = [
            Code.of_classes(np.column_stack([code.matrix, column]), code.sample_codewords)
            for column in (alone.ravel(), placed)
            if not _holds(code.matrix, column)
        ]
        if longer:
            return longer
    return []


def _holds(matrix: Array, column: Array) -> bool:
    return any((signed == matrix.T).all(axis=1).any() for signed in (column, -column))
