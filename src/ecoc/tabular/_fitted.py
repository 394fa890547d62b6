"""What following a `Recipe` gives, as plain data."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from ecoc._typing import Array, Matrix
from ecoc.tabular._encoder import TableEncoder

if TYPE_CHECKING:
    from ecoc.estimators import DecisionRule, ECOCClassifier


class ProbabilisticClassifier(Protocol):
    @property
    def classes_(self) -> Array: ...

    def predict_proba(self, X: Matrix) -> Array: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOutAnswers:
    """Answers to training rows, each from a model that saw neither the row nor its group."""

    #: Positions among the training rows, each at most once.
    rows: Array
    #: Of shape (len(rows), n_classes), over all the training labels.
    probabilities: Array
    #: The fold of each, from 0.
    folds: Array
    #: How the rows were held out, in words.
    method: str


@dataclass(frozen=True, eq=False, kw_only=True)
class CodeSummary:
    """A code book, for the report."""

    book: Array
    #: The label of each codeword.
    row_classes: Array
    #: Out of fold; NaN where it is not known.
    column_accuracy: Array

    @classmethod
    def of(cls, classifier: "ECOCClassifier") -> Self:
        book = classifier.code_book_
        accuracy = getattr(classifier, "column_accuracy_", np.full(book.shape[1], np.nan))
        return cls(book=book, row_classes=classifier.row_classes_, column_accuracy=accuracy)


@dataclass(frozen=True, eq=False, kw_only=True)
class FittedRecipe:
    encoder: TableEncoder
    #: It works on the encoder's output, and its `classes_` are the training labels.
    classifier: ProbabilisticClassifier
    #: With `reject`. It works on the encoder's output too.
    rule: "DecisionRule | None"
    #: None if no class had a row to spare.
    held_out: HeldOutAnswers | None
    #: What was chosen, by name, in the order in which to print it.
    settings: dict[str, object]
    #: One value from 0 up for each column of the encoder's output. If None, `TableModel`
    #: measures how far shuffling each of the table's columns moves the probabilities.
    importances: Array | None
    #: HECOC's view of all the classes, whichever code is in use.
    separability: Array
    linkage: Array
    #: If the classifier holds several codes, a typical one.
    code: CodeSummary | None
