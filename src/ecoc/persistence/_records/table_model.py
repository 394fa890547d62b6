"""Records of `TableModel` and its assessment."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ecoc.persistence._description import Node
from ecoc.persistence._schema import (
    check,
    field,
    fitted,
    options,
    predictor,
    record,
    require,
    upgrade,
)

record(
    "mistake",
    "ecoc.tabular._assessment:Mistake",
    "A held-out row that was answered wrongly.",
    field("row", "str", "Its identifier or number."),
    field("true", "int", "Its class, as an index into the assessment's labels."),
    field("predicted", "int", "The class that was answered."),
    field("probability", "float", "The probability of that answer."),
)
record(
    "assessment",
    "ecoc.tabular._assessment:Assessment",
    "The answers on held-out rows.",
    field("confusion", "int[classes, classes]", "Rows counted by true and answered class."),
    field("method", "str", "How the rows were held out."),
    field("labels", "label[classes]", "The classes."),
    field("weighted_confusion", "float[classes, classes] | None | absent", "The rows' weights."),
    field("n_groups", "int | None | absent", "How many groups or distinct rows there were."),
    field("only_copies", "bool | absent", "Whether those were merely distinct rows."),
    field("effective_size", "positive | None | absent", "As many independent rows."),
    field("log_loss", "float | None | absent", "The mean negative log-likelihood."),
    field("calibration", "float[_, 3] | None | absent", "Rows, probability and accuracy by bin."),
    field("mistakes", "list[mistake] | absent", "The most confidently wrong rows."),
    field("scope", "str | None | absent", "The rows that the figures hold for."),
    field("new_values", "assessment | None | absent", "The figures for a column's new values."),
)
record(
    "code-summary",
    "ecoc.tabular._fitted:CodeSummary",
    "The code that the report draws.",
    field("book", "sign[codewords, columns]", "The code book."),
    field("row_classes", "label[codewords]", "The label of each codeword."),
    field("column_accuracy", "real[columns]", "Out of fold; NaN if unknown."),
)
record(
    "row-sketch",
    "ecoc.tabular._overlap:RowSketch",
    "What tells whether later rows were trained on.",
    field("smallest", "array[_]", "The smallest 64-bit hashes of the training rows."),
)
record(
    "table-model",
    "ecoc.tabular._model:TableModel",
    "`TableModel`.",
    options("code learner decoder metric tune class_weight text categories keep drop random_state"),
    options(reject="float | None", n_jobs="jobs"),
    # Groups given row by row would make the file grow with the table.
    replace(
        options("group")[0], get=lambda model: model.group if np.isscalar(model.group) else None
    ),
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("class_counts", "int[classes]", "The training rows of each."),
    fitted("layout", "table-layout", "The training file's columns."),
    fitted("encoder", "table-encoder", "From cells to features."),
    fitted("classifier", "model[features, classes]", "From features to probabilities."),
    fitted("rule", "decision-rule[features, classes] | None", "What rejects unknown rows."),
    fitted("assessment", "assessment | None", "The held-out answers."),
    fitted("importances", "float[_] | None", "Each feature's share.", attr="_importances"),
    fitted("separability", "real[classes, classes] | None", "How far apart each two classes are."),
    fitted("linkage", "real[classes - 1, 4] | None", "The class tree, in SciPy's linkage form."),
    fitted("code_summary", "code-summary | None", "A typical code.", attr="_code_summary"),
    fitted("notes", "list[str]", "What the last fit or update had to say."),
    fitted("settings", "dict[str, str]", "What tuning chose, in words.", attr="_chosen"),
    fitted("weight_unit", "positive", "The weight that counts as one row.", attr="_weight_unit"),
    fitted(
        "n_rows_tuned", "positive", "The rows when C and gamma were chosen.", attr="_n_rows_tuned"
    ),
    fitted("sketch", "row-sketch | None", "Hashes of training rows.", attr="_sketch"),
)


@check("row-sketch")
def _check_sketch(sketch: Any) -> None:
    require(sketch.smallest.dtype == np.uint64 and sketch.smallest.size, "the rows' hashes")


@check("table-model")
def _check_table_model(model: Any) -> None:
    n_classes, classifier = len(model.classes_), model.classifier_
    require(np.array_equal(model.classes_, classifier.classes_), "the labels")
    require(model.encoder_.n_outputs_ == classifier.n_features_in_, "the encoder and classifier")
    encoder, layout = model.encoder_, model.layout_
    require(encoder.n_features_in_ == model.n_features_in_, "the encoder and the columns")
    require(layout.n_sparse or encoder.features_ == layout.features, "the columns' names")
    if model._importances is not None:
        require(len(model._importances) == model.n_features_in_, "the importances and the columns")
    if model._code_summary is not None:
        require(np.isin(model._code_summary.row_classes, model.classes_).all(), "the codewords")
    if model.linkage_ is None:
        return
    # SciPy walks the tree in compiled code: each node must be merged once, after it is made.
    merged, made = model.linkage_[:, :2], n_classes + np.arange(n_classes - 1)
    is_tree = np.array_equal(np.sort(merged, axis=None), np.arange(2 * n_classes - 2))
    require(is_tree and (merged.max(axis=1) < made).all(), "the tree's nodes")


@predictor("table-model")
def _table_predictor(part: Callable[[str], Any]) -> object:
    from ecoc.tabular import LoadedPredictor

    encoding, layout = part("encoder"), part("layout")
    require(part("classifier.n_features_in") in (None, encoding.n_outputs), "the features")
    require(encoding.n_features_in == (layout.n_sparse or len(layout.features)), "the columns")
    require(layout.n_sparse or encoding.features == layout.features, "the columns' names")
    return LoadedPredictor(
        classes_=part("classes"),
        layout_=layout,
        encoding=encoding,
        classifier_=part("classifier"),
        rule_=part("rule"),
    )


@upgrade(1, "table-model")
def _table_model_1(model: Node) -> Node:
    if "classifier" not in model:  # An option of another estimator.
        return model
    if model["assessment"] is not None:
        model["assessment"]["labels"] = model["classes"]
    learner = model["classifier"]["estimator"]
    tuned = ["C", "gamma"] if learner.get("kernel") in ("rbf", "poly") else ["C"]
    chosen = {name: learner[name] for name in tuned if name in learner}
    model["settings"] = {
        n: f"{v:.4g}" if isinstance(v, float) else str(v) for n, v in chosen.items()
    }
    model["n_rows_tuned"] = int(model["class_counts"].sum())
    model.update(importances=None, sketch=None, weight_unit=1.0, code_summary=None)
    return model
