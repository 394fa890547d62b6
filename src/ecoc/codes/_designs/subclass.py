"""Subclass codes, after Escalera, Tax, Pujol, Radeva and Duin (2008)."""

from dataclasses import dataclass, field
from numbers import Real

import numpy as np
from sklearn.utils import check_scalar

from ecoc._typing import Array, Matrix
from ecoc.codes._base import Design, Seed, generator
from ecoc.codes._designs.decoc import DECOC
from ecoc.codes._helpers.features import design_points
from ecoc.codes._helpers.kmeans import centroids, kmeans, nearest
from ecoc.codes._helpers.sampling import design_sample
from ecoc.engine import Code, Task

#: Cuts at different nodes multiply a class's codewords, and every codeword costs time in decoding.
_MAX_CODEWORDS = 1_000


class Subclass(Design):
    """A `DECOC` tree whose hard nodes are cut into easier problems by clustering.

    While a column's learner makes training errors, one of its sides is halved by 2-means and
    each half is set against the other side. A class that is cut gets several codewords. The three
    thresholds are ordinary parameters: search over ``code__min_size`` and the others.

    Parameters
    ----------
    max_error : float, default=0.0
        A column whose training error is at most this is left whole (the paper's theta_perf).
    min_size : float, default=0.02
        The least share of the training samples that a half may hold (theta_size).
    min_gain : float, default=0.05
        The share of a column's error that a cut must remove (one minus theta_impr).
    max_samples : int or None, default=4000
        About how many samples the cuts are tried on. None is all of them. The others join the
        nearest subclass of their class.
    random_state : int, RandomState instance or None, default=None
        For sampling and clustering. None takes the classifier's.
    """

    def __init__(
        self,
        *,
        max_error: float = 0.0,
        min_size: float = 0.02,
        min_gain: float = 0.05,
        max_samples: int | None = 4000,
        random_state: Seed = None,
    ) -> None:
        self.max_error = max_error
        self.min_size = min_size
        self.min_gain = min_gain
        self.max_samples = max_samples
        self.random_state = random_state

    def design(self, task: Task) -> Code:
        for name in ("max_error", "min_size", "min_gain"):
            check_scalar(getattr(self, name), name, Real, min_val=0, max_val=1)
        rng = generator(self.random_state, task.seed)
        samples = design_sample(task, self.max_samples, rng)
        tree = DECOC(random_state=self.random_state).design(task).matrix
        points, weights = design_points(task), task.weights_of(samples)
        splitter = _ColumnSplitter(task, samples, points[samples], weights / weights.sum(), rng)
        columns = self._refine(splitter, list(tree.T[:, task.y[samples]]))
        return _completed(splitter.code(columns), task, samples, points)

    def _refine(self, splitter: "_ColumnSplitter", nodes: list[Array]) -> list[Array]:
        """Cut columns of sample signs, a level at a time so that each fit has many to share."""
        finished: list[Array] = []
        pending: list[Array] = []
        for column in nodes:
            has_room = (
                max(splitter.shares @ (column == side) for side in (1, -1)) >= 2 * self.min_size
            )
            (pending if has_room else finished).append(column)
        errors = splitter.wrong_shares(pending)
        while pending:
            cuts = []
            for column, wrong in zip(pending, errors, strict=True):
                error = wrong / splitter.size(column)
                halves = splitter.halves(column, self.min_size) if error > self.max_error else []
                if halves:
                    cuts.append((column, error, halves))
                else:
                    finished.append(column)
            new_errors = splitter.wrong_shares([half for *_, halves in cuts for half in halves])
            pending, errors = [], []
            for index, (column, error, halves) in enumerate(cuts):
                pair = new_errors[2 * index : 2 * index + 2]
                if sum(pair) / sum(map(splitter.size, halves)) <= (1 - self.min_gain) * error:
                    pending += halves
                    errors += pair
                else:
                    finished.append(column)
        return finished


@dataclass
class _ColumnSplitter:
    """Trains and halves columns that give a sign to each of the `samples`."""

    task: Task
    samples: Array
    points: Matrix
    #: The samples' weights, which add up to 1.
    shares: Array
    rng: np.random.Generator
    #: A side stays in many columns, and must be halved alike in each, or codewords multiply.
    clusterings: dict[bytes, tuple[float, Array, Array]] = field(default_factory=dict)

    def size(self, column: Array) -> float:
        return float(self.shares @ (column != 0))

    def code(self, columns: list[Array]) -> Code:
        """Give one codeword to the samples of a class that agree in every column; others get -1."""
        signs, y = np.column_stack(columns), self.task.y[self.samples]
        keys = np.hstack([y.astype(">u4").view(np.int8).reshape(-1, 4), signs])
        _, first, codewords = np.unique(
            keys.view(f"V{keys.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        sample_codewords = np.full(len(self.task.y), -1)
        sample_codewords[self.samples] = codewords
        return Code(signs[first], y[first], sample_codewords)

    def wrong_shares(self, columns: list[Array]) -> list[float]:
        """Train the columns, and weigh the training samples that each gets wrong."""
        if not columns:
            return []
        model = self.task.fit(self.code(columns), self.samples)
        signs = np.column_stack(columns)
        wrong = (signs != 0) & (signs * self.task.scores(model, self.samples) <= 0)
        return list(self.shares @ wrong)

    def halves(self, column: Array, min_size: float) -> list[Array]:
        """Halve the side whose two centroids lie further apart, of those that can be halved."""
        options = [self._clustering(np.flatnonzero(column == side)) for side in (1, -1)]
        for _, *clusters in sorted(options, key=lambda option: -option[0]):
            if all(len(half) and self.shares[half].sum() >= min_size for half in clusters):
                first, second = column.copy(), column.copy()
                first[clusters[1]] = second[clusters[0]] = 0
                return [first, second]
        return []

    def _clustering(self, side: Array) -> tuple[float, Array, Array]:
        key = side.tobytes()
        if key not in self.clusterings:
            points, shares = self.points[side], self.shares[side]
            clusters = kmeans(points, shares, 2, self.rng)
            centres = centroids(points, shares, clusters)
            distance = float(np.linalg.norm(centres[0] - centres[-1]))
            self.clusterings[key] = distance, side[clusters == 0], side[clusters == 1]
        return self.clusterings[key]


def _completed(code: Code, task: Task, samples: Array, points: Matrix) -> Code:
    """Keep the largest subclasses, and give each other sample the nearest in its class."""
    sizes = np.bincount(code.sample_codewords[samples], task.weights_of(samples))
    by_size = np.argsort(-sizes, kind="stable")
    kept = np.zeros(len(sizes), dtype=bool)
    kept[by_size[:_MAX_CODEWORDS]] = True
    kept[by_size[np.unique(code.codeword_classes[by_size], return_index=True)[1]]] = True
    codewords = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[code.sample_codewords]
    for label in np.unique(task.y[codewords < 0]):
        members = np.flatnonzero(task.y == label)
        placed, others = members[codewords[members] >= 0], members[codewords[members] < 0]
        centres = centroids(points[placed], task.weights_of(placed), codewords[placed])
        codewords[others] = codewords[placed].min() + nearest(points[others], centres)
    return Code(code.matrix[kept], code.codeword_classes[kept], codewords).without_invalid_columns()
