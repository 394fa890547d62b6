"""Records of `TableModel` and its assessment."""

from typing import Any

import numpy as np

from ecoc.persistence._schema import check, field, fitted, options, record, require

record(
    "assessment",
    "ecoc.tabular.assessment:Assessment",
    "The answers on held-out rows.",
    field("confusion", "int[classes, classes]", "Rows counted by true and answered class."),
    field("method", "str", "How the rows were held out."),
    is_a="assessment[classes]",
)
record(
    "table-model",
    "ecoc.tabular.model:TableModel",
    "`TableModel`.",
    options("code learner decoder tune keep random_state", reject="float | None", n_jobs="jobs"),
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("class_counts", "int[classes]", "The training rows of each."),
    fitted("layout", "table-layout", "The training file's columns."),
    fitted("encoder", "table-encoder", "From cells to features."),
    fitted("classifier", "model[features, classes]", "From features to probabilities."),
    fitted("rule", "decision-rule[features, classes] | None", "What rejects unknown rows."),
    fitted("assessment", "assessment[classes] | None", "The held-out answers."),
    fitted("separability", "real[classes, classes]", "How far apart each two classes are."),
    fitted("linkage", "real[classes - 1, 4]", "The class tree, in SciPy's linkage form."),
    fitted("notes", "list[str]", "What fitting had to say."),
    fitted("settings", "dict[str, any] | absent", "The options in use, in words."),
)


@check("table-model")
def _check_table_model(model: Any) -> None:
    n_classes, classifier = len(model.classes_), model.classifier_
    require(np.array_equal(model.classes_, classifier.classes_), "the labels")
    require(model.encoder_.n_outputs_ == classifier.n_features_in_, "the encoder and classifier")
    require(model.encoder_.features_ == model.layout_.features, "the encoder and the columns")
    # SciPy walks the tree in compiled code: each node must be merged once, after it is made.
    merged, made = model.linkage_[:, :2], n_classes + np.arange(n_classes - 1)
    is_tree = np.array_equal(np.sort(merged, axis=None), np.arange(2 * n_classes - 2))
    require(is_tree and (merged.max(axis=1) < made).all(), "the tree's nodes")
