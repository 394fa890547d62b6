"""Checks that the parts of a loaded object fit together, before anything computes with them.

A dataclass checks its own fields as it is built. These checks span several objects.
"""

from functools import singledispatch
from typing import Any

import numpy as np

from ecoc.decoding import Decoder
from ecoc.engine import Readout
from ecoc.engine.columns import ConstantColumns, JoinedColumns, MaskedColumns
from ecoc.estimators import DecisionRule, ECOCClassifier
from ecoc.learners import SVDD
from ecoc.learners.base import ColumnModel
from ecoc.learners.binary import BinaryLearner
from ecoc.learners.kernel_columns import KernelColumns
from ecoc.learners.linear import LinearColumns
from ecoc.solver import Expansion
from ecoc.tabular.encoder import TableEncoder
from ecoc.tabular.model import TableModel


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"{what} do not fit together")


@singledispatch
def check_consistent(part: Any) -> None:
    """Raise ValueError unless the shapes and indices of a rebuilt object agree."""


@check_consistent.register
def _decoder(decoder: Decoder) -> None:
    book = decoder.code_book
    _require(book.ndim == 2 and np.isin(book, (-1, 0, 1)).all(), "the code book's entries")
    if book.size:  # Learnt weights, too, have a row per row of the code book.
        tables = (part for part in vars(decoder).values() if np.ndim(part) == 2)
        _require(all(part.shape == book.shape for part in tables), "the decoder's tables")


@check_consistent.register
def _readout(readout: Readout) -> None:
    indices = readout.row_classes, readout.precedence
    _require(all(_are_indices(part, len(readout.precedence)) for part in indices), "the classes")


@check_consistent.register
def _classifier(classifier: ECOCClassifier) -> None:
    if "model_" not in vars(classifier):  # An option of another estimator.
        return
    readout, book = classifier.readout_, classifier.code_book_
    _require(classifier.classes_.shape == readout.precedence.shape, "the labels and the classes")
    _require(np.array_equal(book, readout.decoder.code_book), "the code book and the decoder")
    labels = classifier.classes_[readout.row_classes]
    _require(np.array_equal(classifier.row_classes_, labels), "the code book's rows and labels")
    _require(classifier.model_.n_columns == book.shape[1], "the code book and the columns")
    width, kept = classifier.n_features_in_, classifier.kernel_columns_
    _require(kept is None or _are_indices(kept, width), "the kernel's columns")
    _check_width(classifier.model_, width if kept is None else len(kept))


@check_consistent.register
def _rule(rule: DecisionRule) -> None:
    if "ranking_" not in vars(rule):
        return
    balls, width = rule.balls_, rule.n_features_in_
    _require(rule.ranking_.known.shape[:-1] == (1 if balls is None else 2,), "the rule's measures")
    if balls is not None and balls.means is not None and balls.spreads is not None:
        _require(balls.means.shape == balls.spreads.shape == (width,), "the rule's scales")


@check_consistent.register
def _binary(learner: BinaryLearner) -> None:
    if "model_" in vars(learner):
        _require(learner.classes_.shape == (2,) and learner.model_.n_columns == 1, "the two sides")
        _check_width(learner.model_, learner.n_features_in_)


@check_consistent.register
def _ball(ball: SVDD) -> None:
    if "centre_" in vars(ball):
        _require(ball.centre_.intercept.shape == (1,), "the ball and its centre")
        _check_expansion(ball.centre_, ball.n_features_in_)


@check_consistent.register
def _encoder(encoder: TableEncoder) -> None:
    if encoder.sparse_factors_ is not None:
        _require(encoder.sparse_factors_.shape == (encoder.n_features_in_,), "the scales")
        return
    names = [*encoder.numeric_.names, *(column.name for column in encoder.text_)]
    _require(sorted(names) == sorted(encoder.features_), "the encoder's columns")


@check_consistent.register
def _table_model(model: TableModel) -> None:
    n_classes, classifier = len(model.classes_), model.classifier_
    _require(np.array_equal(model.classes_, classifier.classes_), "the labels")
    _require(model.encoder_.n_outputs_ == classifier.n_features_in_, "the encoder and classifier")
    _require(model.encoder_.features_ == model.layout_.features, "the encoder and the columns")
    squares = [model.separability_, *([model.assessment_.confusion] if model.assessment_ else [])]
    _require(all(part.shape == (n_classes, n_classes) for part in squares), "the report's tables")
    # SciPy walks the tree in compiled code: each node must be merged once, after it is made.
    merged, made = model.linkage_[:, :2], n_classes + np.arange(n_classes - 1)
    is_tree = np.array_equal(np.sort(merged, axis=None), np.arange(2 * n_classes - 2))
    _require(is_tree and (merged.max(axis=1) < made).all(), "the tree's nodes")


def _check_width(model: ColumnModel, n_features: int) -> None:
    if isinstance(model, JoinedColumns):
        _require(model.order.dtype.kind == "i", "the joined columns")
        for part in model.parts:
            _check_width(part, n_features)
    elif isinstance(model, MaskedColumns):
        _require(_are_indices(model.features, n_features), "the features and their subsets")
        _require(model.model.n_columns == model.n_columns, "the masked columns")
        _check_width(model.model, len(model.features))
    elif isinstance(model, KernelColumns):
        _check_expansion(model.expansion, n_features)
    elif isinstance(model, LinearColumns):
        _require(_are_finite(model.coef, model.intercept), "the coefficients")
        _require(len(model.coef) == n_features, "the features and the coefficients")
    else:
        fits = isinstance(model, ConstantColumns) and model.values.shape == (model.n_columns,)
        _require(fits, "the columns")


def _check_expansion(expansion: Expansion, n_features: int) -> None:
    vectors = expansion.vectors
    if vectors is None:
        _require(_are_indices(expansion.support, n_features), "the kernel and its support")
    else:
        is_dense = isinstance(vectors, np.ndarray)
        is_rows = vectors.shape[1:] == (n_features,) and (is_dense or vectors.format == "csr")
        _require(is_rows and _are_finite(vectors if is_dense else vectors.data), "the vectors")
    _require(_are_finite(expansion.coef.data, expansion.intercept), "the coefficients")


def _are_indices(array: Any, size: int) -> bool:
    return array.ndim == 1 and array.dtype.kind in "iu" and ((array >= 0) & (array < size)).all()


def _are_finite(*arrays: Any) -> bool:
    return all(
        array.dtype in ("float32", "float64") and np.isfinite(array).all() for array in arrays
    )
