"""Rows of a table as numbers, and folds whose encoding never saw their test rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix, is_sparse
from ecoc.tabular._encoder import TableEncoder
from ecoc.tabular._training import TrainingRows
from ecoc.tabular.encoding import Kind, Tally


@dataclass(frozen=True, eq=False, kw_only=True)
class Encoded:
    X: Matrix
    #: What each feature is, as a `Kind`.
    kinds: Array
    #: The table's sorted labels, which may be more than these rows have, and indices into them.
    labels: Array
    classes: Array
    groups: Array
    #: The user's weights, and each label's class weight.
    sample_weights: Array | None
    class_weights: Array | None

    @classmethod
    def of(cls, encoder: TableEncoder, rows: TrainingRows, class_weights: Array | None) -> Self:
        """Fit the encoder on the rows."""
        return cls(
            X=encoder.fit_transform(rows.X, rows.y, groups=rows.groups, sample_weight=rows.weights),
            kinds=encoder.encoding_.kinds,
            labels=rows.labels,
            classes=rows.classes,
            groups=rows.groups,
            sample_weights=rows.weights,
            class_weights=class_weights,
        )

    def like(self, encoder: TableEncoder, rows: TrainingRows) -> Self:
        """Return other rows in the same encoding."""
        X = encoder.transform(rows.X, Tally())
        return replace(
            self, X=X, classes=rows.classes, groups=rows.groups, sample_weights=rows.weights
        )

    def take(self, samples: Array) -> Self:
        weights = self.sample_weights
        return replace(
            self,
            X=self.X[samples],
            classes=self.classes[samples],
            groups=self.groups[samples],
            sample_weights=None if weights is None else weights[samples],
        )

    def joined(self, other: Self) -> Self:
        own, others = self.sample_weights, other.sample_weights
        parts = [self.X, other.X]
        return replace(
            self,
            X=sparse.vstack(parts, "csr") if is_sparse(self.X) else np.vstack(parts),
            classes=np.append(self.classes, other.classes),
            groups=np.append(self.groups, other.groups),
            sample_weights=None if own is None or others is None else np.append(own, others),
        )

    def of_classes(self, classes: Array) -> Self:
        """Return the rows of these sorted classes, as if there were no others."""
        part, weights = (
            self.take(np.flatnonzero(np.isin(self.classes, classes))),
            self.class_weights,
        )
        return replace(
            part,
            labels=self.labels[classes],
            classes=np.searchsorted(classes, part.classes),
            class_weights=None if weights is None else weights[classes],
        )

    def for_all_labels(self, probabilities: Array, known: Array) -> Array:
        """Widen a classifier's probabilities of the labels `known`, with zeros for the others."""
        widened = np.zeros((len(probabilities), len(self.labels)))
        widened[:, np.searchsorted(self.labels, known)] = probabilities
        return widened

    @property
    def y(self) -> Array:
        return np.asarray(self.labels[self.classes])

    @property
    def weights(self) -> Array:
        """The product of both kinds of weight."""
        weights = np.ones(len(self.classes)) if self.sample_weights is None else self.sample_weights
        return weights if self.class_weights is None else weights * self.class_weights[self.classes]

    @property
    def is_text(self) -> bool:
        return bool((self.kinds == Kind.TERM).any())


@dataclass(frozen=True, eq=False)
class Fold:
    train: Encoded
    test: Encoded
