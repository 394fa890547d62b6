"""What a fit keeps of its training samples, so that it can learn from more without them.

An SVM's solution depends on its support vectors alone, so training on those and a new batch comes
close to training on everything (Syed, Liu and Sung, 1999). A uniform subsample of bounded size
adds the inside of each class, which a new class must be told from, and serves calibration.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ecoc._typing import Array, Jobs, Matrix
from ecoc.engine._columns import kernel_parts, stack_rows
from ecoc.engine._fitted_code import FittedCode
from ecoc.engine._task import Task
from ecoc.learners import ColumnModel, KernelColumns, take_rows

#: A sample with more feature values than this counts as several towards the bound.
_MOST_VALUES = 128
#: What it keeps of a rare class, or just two samples where classes are too many for that.
_LEAST_OF_A_CLASS = 10
#: A sample whose margin is this near to 1 may be a support vector.
_MARGIN_SLACK = 1e-2


@dataclass(frozen=True, eq=False, kw_only=True)
class RetainedSamples:
    """The samples are the support vectors of plain kernel columns, if any, and then `others`."""

    others: Matrix
    classes: Array
    #: Without class weights.
    weights: Array
    #: How many samples each stands for. Those of the subsample make up for the ones not kept.
    counts: Array
    #: A uniform draw for each sample. Those of the subsample have the lowest.
    draws: Array
    #: Each class's weight among all the samples that were ever seen.
    class_totals: Array

    @classmethod
    def of_fit(cls, task: Task, fitted: FittedCode, bound: int) -> Self:
        """Choose from all the samples that the code was first fitted on."""
        ones = np.ones(len(task.y))
        weights = ones if task.sample_weights is None else task.sample_weights
        draws, totals = new_draws(task.seed, 0, len(ones)), np.bincount(task.y, weights)
        everything = cls(
            others=task.X,
            classes=task.y,
            weights=weights,
            counts=ones,
            draws=draws,
            class_totals=totals,
        )
        return everything.reduced(fitted, everything.subsample(len(ones), bound), task.n_jobs)

    @classmethod
    def recovered(cls, fitted: FittedCode, C: float, class_weights: Array, n_seen: int) -> Self:
        """Make do with the support vectors of kernel columns, for a model that kept no more.

        A vector's class is the likeliest of those that agree with the signs of its coefficients.
        """
        assert isinstance(fitted.columns, KernelColumns)
        expansion, book = fitted.columns.expansion, fitted.code_book
        vectors, signs = expansion.vectors, expansion.coef.sign()
        assert vectors is not None
        agrees = signs @ book.T.astype(float) == abs(signs).sum(axis=1).reshape(-1, 1)
        losses = fitted.predict_losses(vectors)[:, fitted.codeword_classes]
        classes = fitted.codeword_classes[np.where(agrees, losses, np.inf).argmin(axis=1)]
        least_weights = abs(expansion.coef).max(axis=1).toarray().ravel() / C
        return cls(
            others=vectors[:0],
            classes=classes,
            weights=np.maximum(least_weights / class_weights[classes], 1),
            counts=np.ones(len(classes)),
            draws=np.ones(len(classes)),
            class_totals=np.bincount(classes, minlength=fitted.n_classes) * n_seen / len(classes),
        )

    def features(self, fitted: FittedCode) -> Matrix:
        if isinstance(fitted.columns, KernelColumns):
            return stack_rows([fitted.columns.expansion.support_vectors, self.others])
        return self.others

    def subsample(self, n_seen: int, bound: int) -> Array:
        """Return about `bound` samples at most: those whose draws lie under a falling threshold."""
        classes, draws, n_classes = self.classes, self.draws, len(self.class_totals)
        size = min(bound, bound * _MOST_VALUES * len(draws) // max(self.others.size, 1))
        chosen = draws < size / n_seen
        least = min(max(size // n_classes, 2), _LEAST_OF_A_CLASS, bound)
        is_rare = np.bincount(classes[chosen], minlength=n_classes) < least
        if is_rare.any():
            rare = np.flatnonzero(is_rare[classes])
            rare = rare[np.lexsort((draws[rare], classes[rare]))]
            ranks = np.arange(len(rare)) - np.searchsorted(classes[rare], classes[rare])
            chosen[rare[ranks < least]] = True
        return np.flatnonzero(chosen)

    def reduced(self, fitted: FittedCode, subsample: Array, n_jobs: Jobs) -> Self:
        """Keep the subsample, and the support vectors of a code that was fitted on `others`."""
        X, n_classes = self.others, len(self.class_totals)
        is_support, held_by_columns = np.zeros(len(self.classes), bool), np.empty(0, np.intp)
        if isinstance(fitted.columns, KernelColumns):
            held_by_columns = fitted.columns.expansion.support
            is_support[held_by_columns] = True
        elif kernel_parts(fitted.columns):
            codewords = fitted.code_for(X, self.classes, n_jobs).sample_codewords
            arguments = fitted.columns, fitted.code_book, X, codewords, n_jobs
            is_support = inside_margins(*arguments, 1 + _MARGIN_SLACK)[0]
        support = held_by_columns if len(held_by_columns) else np.flatnonzero(is_support)
        kept = np.concatenate([support, subsample[~is_support[subsample]]])
        classes, weights, counts = self.classes[kept], self.weights[kept], self.counts[kept]
        # The others lie outside every margin, so a greater weight leaves the solution as it is.
        of_support, of_rest = (
            np.bincount(classes[part], (weights * counts)[part], n_classes)
            for part in (slice(len(support)), slice(len(support), None))
        )
        rest = classes[len(support) :]
        counts[len(support) :] *= np.maximum(
            (self.class_totals - of_support)[rest] / of_rest[rest], 1
        )
        return replace(
            self,
            others=take_rows(X, kept[len(held_by_columns) :]),
            classes=classes,
            weights=weights,
            counts=counts,
            draws=self.draws[kept],
        )


def new_draws(seed: int, n_seen: int, n_new: int) -> Array:
    return np.random.default_rng([seed, n_seen]).random(n_new)


def inside_margins(
    model: ColumnModel, code_book: Array, X: Matrix, codewords: Array, n_jobs: Jobs, margin: float
) -> tuple[Array, Array]:
    """Mark the samples, and the columns, of all the signed scores that fall short of `margin`."""
    samples, columns = np.zeros(len(codewords), bool), np.zeros(model.n_columns, bool)
    step = max(1, 2**22 // len(columns))
    for start in range(0, len(samples), step):
        chunk = slice(start, start + step)
        signs = code_book[codewords[chunk]]
        inside = (signs * model.scores(X[chunk], n_jobs) < margin) & (signs != 0)
        samples[chunk] = inside.any(axis=1)
        columns |= inside.any(axis=0)
    return samples, columns
