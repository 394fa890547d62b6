"""What designs share that judge codes by training them on part of the data."""

from collections.abc import Sequence

import numpy as np

from ecoc._typing import Array
from ecoc.codes._helpers.sampling import design_sample
from ecoc.engine import Code, Task, make_folds

#: Once this many samples have been held out, further folds cost more than they tell.
_ENOUGH_TESTED = 3_000
#: The most scores that a search keeps: 2 GB.
_MAX_SCORES = 2**28


def validation_folds(
    task: Task, samples: Array, n_folds: int, rng: np.random.Generator
) -> list[tuple[Array, Array]]:
    """Return as many of `n_folds` folds as a fair test needs; each trains on every class."""
    y, groups = task.y[samples], None if task.groups is None else task.groups[samples]
    folds = make_folds(n_folds, None, y, int(rng.integers(2**31)), groups)
    folds = [fold for fold in folds if np.bincount(y[fold[0]], minlength=task.n_classes).all()]
    if not folds:  # Nothing can be held out without losing a class.
        return [(samples, samples)]
    needed = -(-_ENOUGH_TESTED // len(folds[0][1]))
    return [(samples[train], samples[test]) for train, test in folds[:needed]]


def confusion_matrix(task: Task, samples: Array, answers: Array, weights: Array) -> Array:
    """Add up the samples' weights by true class and answer."""
    cells = task.y[samples] * task.n_classes + answers
    return np.bincount(cells, weights, task.n_classes**2).reshape(task.n_classes, -1)


class Trials:
    """Judges class-level codes on one split of the data. No column is trained twice.

    The held-out samples are one fold of `n_folds`. They count for `held_out_weight` of an error,
    and the training samples for the rest.
    """

    def __init__(
        self,
        task: Task,
        max_samples: int | None,
        rng: np.random.Generator,
        *,
        n_folds: int,
        held_out_weight: float,
    ) -> None:
        self.task = task
        samples = design_sample(task, max_samples, rng)
        self.train, test = validation_folds(task, samples, n_folds, rng)[0]
        shares = np.zeros(len(task.y))
        for part, share in ((test, held_out_weight), (self.train, 1 - held_out_weight)):
            shares[part] += share * task.weights_of(part) / task.weights_of(part).sum()
        self.judged = np.flatnonzero(shares)
        self.shares = shares[self.judged]
        self.scores: dict[bytes, Array] = {}
        self.scale = 1.0

    def learn(self, codes: Sequence[Code]) -> None:
        """Train, in one call, those columns of the codes that are new."""
        keys = [key for code in codes for key in column_keys(code)]
        new = {key: index for index, key in enumerate(keys) if key not in self.scores}
        if (len(self.scores) + len(new)) * len(self.judged) > _MAX_SCORES:
            raise ValueError(
                f"A search over {len(new):,} columns would keep over {_MAX_SCORES:,} scores. "
                'Start from a shorter code, such as "hecoc", or lower max_samples.'
            )
        if new:
            model = self.task.fit(concatenated(codes).take(np.array([*new.values()])), self.train)
            self.scores.update(zip(new, self.task.scores(model, self.judged).T, strict=True))
            self.scale = model.scale

    def confusion(self, code: Code) -> Array:
        """Return the confusion matrix as shares of all samples, with zeros on its diagonal."""
        self.learn([code])
        scores = np.column_stack([self.scores[key] for key in column_keys(code)])
        answers = self.task.classify(code, scores, self.scale)
        wrong = answers != self.task.y[self.judged]
        return confusion_matrix(self.task, self.judged, answers, self.shares * wrong)


def column_keys(code: Code) -> list[bytes]:
    """Return for each column what its learner depends on: its signs and its features."""
    masks = () if code.feature_masks is None else (code.feature_masks.view(np.int8),)
    return [key.tobytes() for key in np.hstack([code.matrix.T, *masks])]


def concatenated(codes: Sequence[Code]) -> Code:
    """Join the columns of class-level codes, all or none of which have feature masks."""
    masks = [code.feature_masks for code in codes if code.feature_masks is not None]
    matrix = np.hstack([code.matrix for code in codes])
    return Code.of_classes(matrix, codes[0].sample_codewords, np.vstack(masks) if masks else None)
