"""Hierarchical codes from SVDD balls, after Lei, Wang, Luo and Song (2015)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_scalar

from ecoc._threads import single_threaded_blas, thread_count
from ecoc._typing import Array, Matrix, MatrixLike, is_sparse
from ecoc.codes._base import Design, Seed, generator
from ecoc.codes._designs.hecoc.merging import (
    merges,
    rearrangement_penalty,
    repeat_penalty,
    separability_matrix,
)
from ecoc.codes._designs.hecoc.separability import SeparabilityFunction, get_measure
from ecoc.codes._designs.hecoc.space import FeatureSpace, Group
from ecoc.codes._helpers.columns import linkage_splits, pair_columns, split_columns
from ecoc.codes._helpers.features import design_features
from ecoc.engine import Code, Task, check_code_size, class_sample
from ecoc.learners import SVDD, Learner, check_nu, check_positive
from ecoc.solver import Kernel, squared_norms

#: The default gamma is one over this many times the features' total variance.
_WIDTH = 8
#: The design's time grows with the square of the classes' samples, so "auto" takes about this many
#: at most, but not under so many for each class.
_AUTO_TOTAL, _AUTO_PER_CLASS = 2**15, 16


class HECOC(Design):
    """A code from a tree of classes, in which those hardest to tell apart are split last.

    Each class gets an SVDD ball. The least separable pair is merged and gets a ball of its own,
    and so on until one group is left. Each node of that tree is a column: K - 1 for K classes.

    Parameters
    ----------
    gamma : float, default=None
        Of the balls' Gaussian kernel. None is a wide kernel: one over eight times the features'
        total variance. A learner's precomputed kernel is used as given instead.
    nu : float, default=0.5
        The share of a group's samples that may lie outside its ball.
    C : float, default=None
        The balls' penalty, in place of `nu`. From 1 up, a ball holds all its samples.
    separability : {"centres", "overlap"} or callable, default="centres"
        "centres" is the distance between two balls' centres over the sum of their radii, and
        "overlap" the share of samples outside the other ball. A function is given two groups, each
        with ``X``, ``weights`` and ``ball``, and returns a number of 0 or more.
    standardize : bool, default=True
        Whether to design on standardised features. What the learner sees is never changed.
    max_samples : int, "auto" or None, default="auto"
        The most samples that a ball is fitted on. None is all of them. "auto" is 128 to 256,
        more for larger data; among hundreds of classes, a single one gets fewer.
    n_trees : int, default=1
        How many trees to join. Each avoids the columns of those before it, so that the code
        corrects errors.
    n_neighbors : int, default=0
        Each class also gets a column against each of its so many least separable classes.
    random_state : int, RandomState instance or None, default=0
        For the sampling.

    Attributes
    ----------
    separability_ : ndarray of shape (n_classes, n_classes)
    linkage_ : ndarray of shape (n_classes - 1, 4)
        The first tree in SciPy's layout, with separabilities as heights. A merge can be lower
        than the one before it.
    linkages_ : list of ndarray
        Every tree.
    balls_ : list of SVDD
        Each class's ball, fitted on the features as designed on.

    See Also
    --------
    Design : The attributes that every design has.
    """

    def __init__(
        self,
        *,
        gamma: float | None = None,
        nu: float = 0.5,
        C: float | None = None,
        separability: str | SeparabilityFunction = "centres",
        standardize: bool = True,
        max_samples: int | str | None = "auto",
        n_trees: int = 1,
        n_neighbors: int = 0,
        random_state: Seed = 0,
    ) -> None:
        self.gamma = gamma
        self.nu = nu
        self.C = C
        self.separability = separability
        self.standardize = standardize
        self.max_samples = max_samples
        self.n_trees = n_trees
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    @property
    def linkage_(self) -> Array:
        return self.linkages_[0]

    @property
    def balls_(self) -> list[SVDD]:
        return [ball.as_svdd(nu=self.nu, C=self.C) for ball in self.class_balls_]

    def fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        estimator: BaseEstimator | Learner | None = None,
    ) -> Self:
        """Design the code. `estimator` matters only if it takes X as a precomputed kernel."""
        # No column is trained, so X need not be fit for the default learner.
        estimator = DummyClassifier() if estimator is None else estimator
        return super().fit(X, y, sample_weight, estimator=estimator)

    def design(self, task: Task) -> Code:
        trees = self._grow_trees(task)
        pairs = self._neighbour_columns(np.arange(task.n_classes))
        code = Code.of_classes(np.hstack([trees, pairs]), task.y)
        return code if code.n_columns < task.n_classes else code.without_invalid_columns()

    def extend(self, task: Task, code: Code) -> Code:
        """Merge again, but so that the old classes keep their places in each tree."""
        is_old = np.asarray(code.matrix.any(axis=1))
        trees = self._grow_trees(task, self.linkages_, np.flatnonzero(is_old).tolist())
        pairs = self._neighbour_columns(np.flatnonzero(~is_old))
        matrix = np.hstack([_with_new_classes(code.matrix, trees, is_old), trees, pairs])
        return Code.of_classes(matrix, task.y).without_invalid_columns()

    def _check_options(self, n_classes: int) -> None:
        check_scalar(self.n_trees, "n_trees", Integral, min_val=1)
        check_scalar(self.n_neighbors, "n_neighbors", Integral, min_val=0)
        if self.max_samples not in (None, "auto"):
            check_scalar(self.max_samples, "max_samples", Integral, min_val=2)
        for name, value in (("gamma", self.gamma), ("C", self.C)):
            if value is not None:
                check_positive(value, name)
        check_nu(self.nu)
        n_columns = self.n_trees * (n_classes - 1) + min(self.n_neighbors, n_classes) * n_classes
        check_code_size(n_classes, n_columns, alternative="fewer trees or neighbours")

    def _grow_trees(
        self, task: Task, old_trees: Sequence[Array] = (), old_classes: Sequence[int] = ()
    ) -> Array:
        """Set the fitted attributes, and return the trees' columns."""
        self._check_options(task.n_classes)
        measure = get_measure(self.separability)
        n_merges = task.n_classes - 1
        trees: list[Array] = []
        with single_threaded_blas():
            leaves, union = self._leaves(task)
            self.separability_ = separability_matrix(measure(leaves))
            for index in range(self.n_trees):
                penalty = repeat_penalty(trees) if trees else None
                if old_trees:
                    penalty = rearrangement_penalty(old_trees[index], old_classes, penalty)
                linkage = np.empty((n_merges, 4))
                steps = merges(measure(leaves), self.separability_, union, penalty)
                for step, merge in enumerate(steps):
                    linkage[step] = merge
                    if task.progress is not None:
                        done = index * n_merges + step + 1
                        task.progress("Designing the code", done, self.n_trees * n_merges)
                trees.append(linkage)
        self.class_balls_ = [leaf.as_ball() for leaf in leaves]
        self.linkages_: list[Array] = trees
        splits = [split for tree in trees for split in linkage_splits(tree)]
        return split_columns(splits, task.n_classes)

    def _sample_sizes(self, task: Task) -> tuple[int | None, int | None]:
        """Return the most samples for the ball of one class, and for that of a union."""
        if not isinstance(self.max_samples, str):
            return self.max_samples, self.max_samples
        # More samples give a steadier tree. This keeps the design a small part of the whole fit.
        size = min(max(len(task.y) // max(50, task.n_classes), 128), 256)
        return min(size, max(_AUTO_TOTAL // task.n_classes, _AUTO_PER_CLASS)), size

    def _leaves(self, task: Task) -> tuple[list[Group], Callable[[Group, Group], Group]]:
        """Return each class's group, and the function that joins two groups."""
        leaf_size, union_size = self._sample_sizes(task)
        drawn = class_sample(task.y, leaf_size, generator(self.random_state, task.seed))
        ranks = np.argsort(task.y[drawn] * len(task.y) + drawn)
        samples = drawn[ranks]
        X = design_features(task, samples, standardize=self.standardize)
        weights = None if task.weights is None else task.weights[samples]
        if task.pairwise:
            kernel = Kernel("precomputed")
        else:
            kernel = Kernel("rbf", self.gamma or _wide_gamma(X, weights, self.standardize))
        n_threads = thread_count(task.n_jobs)
        space = FeatureSpace(X, weights, kernel, nu=self.nu, C=self.C, n_threads=n_threads)

        def union(first: Group, second: Group) -> Group:
            both = np.concatenate([first.samples, second.samples])
            both = both[ranks[both].argsort()[:union_size]]  # Those drawn first are a fair sample.
            both.sort()
            classes = first.classes | second.classes
            if both.tobytes() == second.samples.tobytes():
                return replace(second, classes=classes)
            return space.group(classes, both)

        spans = pairwise([0, *np.bincount(task.y[samples]).cumsum().tolist()])
        return [space.group(1 << k, np.arange(*span)) for k, span in enumerate(spans)], union

    def _neighbour_columns(self, classes: Array) -> Array:
        n_classes = len(self.separability_)
        if self.n_neighbors == 0:
            return np.zeros((n_classes, 0), np.int8)
        values = self.separability_[classes]
        values[np.arange(len(classes)), classes] = np.inf
        nearest = np.argsort(values, kind="stable")[:, : min(self.n_neighbors, n_classes - 1)]
        first, second = np.repeat(classes, nearest.shape[1]), nearest.ravel()
        return pair_columns(n_classes, np.minimum(first, second), np.maximum(first, second))


def _wide_gamma(X: Matrix, weights: Array | None, standardized: bool) -> float:
    shares = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    if is_sparse(X):
        variance = shares @ squared_norms(X) - np.sum((shares @ X) ** 2)
    else:
        variance = shares @ squared_norms(X if standardized else X - shares @ X)
    return float(1 / (_WIDTH * variance)) if variance > 0 else 1.0


def _with_new_classes(matrix: Array, columns: Array, is_old: Array) -> Array:
    """Replace each column of `matrix` by the one of `columns` that splits the old classes alike."""
    by_old_classes = {
        signed[is_old].tobytes(): signed
        for column in columns.T[::-1]
        for signed in (column, -column)
    }
    return np.column_stack([by_old_classes.get(old[is_old].tobytes(), old) for old in matrix.T])
