"""One-vs-one between k-means subclasses, as many as validation supports."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array, Matrix
from ecoc.codes._base import Design, Seed, generator
from ecoc.codes._designs.simple import OneVsOne
from ecoc.codes._helpers.columns import pair_columns
from ecoc.codes._helpers.features import design_points
from ecoc.codes._helpers.kmeans import kmeans
from ecoc.codes._helpers.sampling import design_sample
from ecoc.codes._helpers.trials import validation_folds
from ecoc.engine import Code, Task, check_code_size

#: A class gets at most one subclass for every so many of its samples.
_SAMPLES_PER_SUBCLASS = 5
#: More subclasses must lower the error by this many standard errors of the difference.
_EVIDENCE = 1.5
#: After this many doublings without such a gain, one with no gain at all ends the search.
_PATIENCE = 2
#: Linear columns take 256 MB at this many. Data so wide rarely need more than a line anyway.
_MAX_COEFFICIENTS = 2**25


class SubclassPairs(Design):
    """Split each class into k-means subclasses, and oppose all pairs from different classes.

    With a linear learner this gives piecewise linear boundaries. The number of subclasses is
    doubled while that clearly lowers the error on held-out training samples. With one subclass
    for each class, the code is one-vs-one.

    Parameters
    ----------
    max_subclasses : int, default=8
        The most subclasses of one class.
    max_columns : int, default=50000
        Classes are not split so far that the code would be longer than this.
    max_samples : int or None, default=20000
        About how many samples validation uses. None is all of them.
    random_state : int, RandomState instance or None, default=None
        For the folds and the clustering. None takes the classifier's.

    Attributes
    ----------
    n_subclasses_ : int
        The number chosen. Classes with few samples have fewer.
    validation_errors_ : ndarray of shape (n_tried, 2)
        Each number of subclasses that was tried, and its error.
    """

    def __init__(
        self,
        *,
        max_subclasses: int = 8,
        max_columns: int = 50_000,
        max_samples: int | None = 20_000,
        random_state: Seed = None,
    ) -> None:
        self.max_subclasses = max_subclasses
        self.max_columns = max_columns
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        check_scalar(self.max_subclasses, "max_subclasses", Integral, min_val=1)
        check_scalar(self.max_columns, "max_columns", Integral, min_val=1)
        rng = generator(self.random_state, task.seed)
        self.n_subclasses_, self.validation_errors_ = 1, np.empty((0, 2))
        points = design_points(task)
        candidates = self._candidates(task.y, points.shape[1])
        if len(candidates) > 1:
            self._validate(task, points, candidates, rng)
        if self.n_subclasses_ == 1:
            return OneVsOne().design(task)
        return _pairs_code(task, points, np.arange(len(task.y)), self.n_subclasses_, rng)

    def _candidates(self, y: Array, n_features: int) -> list[int]:
        """Return 1, 2, 4 and so on, as far as the limits and the classes' sizes allow."""
        candidates = [1]
        largest = min(self.max_subclasses, int(_subclass_counts(y, self.max_subclasses).max()))
        while candidates[-1] < largest:
            doubled = min(2 * candidates[-1], largest)
            counts = _subclass_counts(y, doubled)
            n_columns = int(counts.sum() ** 2 - counts @ counts) // 2
            if n_columns > self.max_columns or n_columns * n_features > _MAX_COEFFICIENTS:
                break
            check_code_size(int(counts.sum()), n_columns, "a lower max_columns")
            candidates.append(doubled)
        return candidates

    def _validate(
        self, task: Task, points: Matrix, candidates: list[int], rng: np.random.Generator
    ) -> None:
        folds = validation_folds(task, design_sample(task, self.max_samples, rng), 5, rng)
        tested = np.concatenate([test for _, test in folds])
        shares = task.weights_of(tested) / task.weights_of(tested).sum()
        mistakes: list[Array] = []
        best = 0
        for index, n_subclasses in enumerate(candidates):
            answers = []
            for train, test in folds:
                code = _pairs_code(task, points, train, n_subclasses, rng)
                answers.append(task.predict(code, task.fit(code, train), test))
            mistakes.append(np.concatenate(answers) != task.y[tested])
            gains = shares * (mistakes[best].astype(float) - mistakes[index])
            if gains.sum() > _EVIDENCE * np.linalg.norm(gains):
                best = index
            if (index - best >= _PATIENCE and gains.sum() <= 0) or not mistakes[best].any():
                break
        self.n_subclasses_ = candidates[best]
        self.validation_errors_ = np.column_stack([candidates[: len(mistakes)], mistakes @ shares])


def _subclass_counts(y: Array, n_subclasses: int) -> Array:
    return np.asarray(np.clip(np.bincount(y) // _SAMPLES_PER_SUBCLASS, 1, n_subclasses))


def _pairs_code(
    task: Task, points: Matrix, train: Array, n_subclasses: int, rng: np.random.Generator
) -> Code:
    """Cluster the samples `train`, which hold every class; the others get no codeword."""
    sample_codewords = np.full(len(task.y), -1)
    codeword_classes: list[int] = []
    for label, count in enumerate(_subclass_counts(task.y[train], n_subclasses)):
        members = train[task.y[train] == label]
        clusters = np.zeros(len(members), dtype=np.intp)
        if count > 1:
            clusters = kmeans(points[members], task.weights_of(members), count, rng)
        sample_codewords[members] = len(codeword_classes) + clusters
        codeword_classes += [label] * (clusters.max() + 1)
    classes = np.array(codeword_classes)
    matrix = pair_columns(len(classes), *np.nonzero(classes[:, None] < classes))
    return Code(matrix, classes, sample_codewords)
