"""Codes from a confusion matrix, after Zhou, Wang and Zhou (2012)."""

from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array
from ecoc.codes._base import CodeLike, Design, Seed, generator
from ecoc.codes._helpers.columns import pair_columns
from ecoc.codes._helpers.sampling import design_sample
from ecoc.codes._helpers.trials import confusion_matrix, validation_folds
from ecoc.codes._lookup import base_code_book
from ecoc.engine import Code, Task, check_code_size


class Confusion(Design):
    """Group the classes that a preliminary classifier confuses.

    Each group is set against all the others, and inside a group each pair has a column.

    Parameters
    ----------
    preliminary : str, design or matrix, default="decoc"
        The code of the preliminary classifier, which is cross-validated with the same learner.
    threshold : float, default=0.02
        Two classes are joined if the mean share of each that is taken for the other is higher.
    max_group_size : int, default=16
        Pairs are joined in order of confusion, but never into a larger group than this.
    max_samples : int or None, default=5000
        About how many samples the preliminary classifier uses. None is all of them.
    random_state : int, RandomState instance or None, default=None
        For the sampling and the folds. None takes the classifier's.

    Attributes
    ----------
    similarity_ : ndarray of shape (n_classes, n_classes)
        The confusion matrix with its rows scaled to add up to 1, averaged with its transpose.
    groups_ : ndarray of shape (n_classes,)
        The number of each class's group.
    """

    def __init__(
        self,
        *,
        preliminary: CodeLike = "decoc",
        threshold: float = 0.02,
        max_group_size: int = 16,
        max_samples: int | None = 5000,
        random_state: Seed = None,
    ) -> None:
        self.preliminary = preliminary
        self.threshold = threshold
        self.max_group_size = max_group_size
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        check_scalar(self.threshold, "threshold", Real, min_val=0, max_val=1)
        check_scalar(self.max_group_size, "max_group_size", Integral, min_val=1)
        n_classes = task.n_classes
        longest = n_classes * (min(self.max_group_size, n_classes) + 1) // 2
        check_code_size(n_classes, longest, "a lower max_group_size")
        self.similarity_ = self._similarity(task)
        self.groups_ = groups = _groups(self.similarity_, self.threshold, self.max_group_size)
        against_rest = np.where(groups[:, None] == np.arange(groups.max() + 1)[::-1], 1, -1)
        pairs = pair_columns(n_classes, *np.nonzero(np.tril(groups[:, None] == groups, -1)))
        matrix = np.hstack([against_rest.astype(np.int8), pairs])
        return Code.of_classes(matrix, task.y).without_invalid_columns()

    def _similarity(self, task: Task) -> Array:
        rng = generator(self.random_state, task.seed)
        folds = validation_folds(task, design_sample(task, self.max_samples, rng), 3, rng)
        code = Code.of_classes(base_code_book(self.preliminary, task, "preliminary"), task.y)
        tested = np.concatenate([test for _, test in folds])
        answers = [task.predict(code, task.fit(code, train), test) for train, test in folds]
        counts = confusion_matrix(task, tested, np.concatenate(answers), task.weights_of(tested))
        totals = counts.sum(axis=1, keepdims=True)
        shares = counts / np.where(totals > 0, totals, 1)
        return np.asarray((shares + shares.T) / 2)


def _groups(similarity: Array, threshold: float, max_size: int) -> Array:
    groups = np.arange(len(similarity))
    first, second = np.nonzero(np.triu(similarity > threshold, 1))
    for link in np.argsort(-similarity[first, second], kind="stable"):
        joined = (groups == groups[first[link]]) | (groups == groups[second[link]])
        if np.count_nonzero(joined) <= max_size:
            groups[joined] = groups[joined].min()
    return np.unique(groups, return_inverse=True)[1]
