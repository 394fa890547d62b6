"""Records of the decoders, the fitted code and the estimators around it."""

from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.persistence._description import Node
from ecoc.persistence._records.common import INPUTS
from ecoc.persistence._schema import Field, check, field, fitted, options, record, require, upgrade


def _decoder(name: str, home: str, *fields: Field) -> None:
    record(
        f"decoder:{name}",
        f"ecoc.decoding.{home}",
        f"The decoder `{name}`.",
        field("code_book", "sign[codewords, columns]", "The code book."),
        field("scale", "positive", "The log-odds that one unit of score is worth."),
        fields,
        is_a="decoder[codewords, columns]",
    )


_LOSS = field("loss", "str", "The binary loss.")
_SHARES = field("shares", "float[codewords, columns] | None", "How often each entry was right.")
_decoder("likelihood", "likelihood:Likelihood")
_decoder("vote", "signs:Vote")
_decoder("hamming", "signs:Hamming")
_decoder("attenuated-hamming", "signs:AttenuatedHamming")
_decoder("inverse-hamming", "signs:InverseHamming")
_decoder("euclidean", "signs:Euclidean")
_decoder("attenuated-euclidean", "signs:AttenuatedEuclidean")
_decoder("laplacian", "signs:Laplacian")
_decoder("beta-density", "signs:BetaDensity")
_decoder("loss-based", "binary_losses:LossBased", _LOSS)
_decoder("loss-weighted", "binary_losses:LossWeighted", _LOSS)
_decoder("performance-weighted", "performance:PerformanceWeighted", _SHARES)
_decoder("kl", "coupling:KullbackLeibler")
_decoder("qp", "coupling:LeastSquares")
_decoder(
    "recoded",
    "performance:Recoded",
    _SHARES,
    field("threshold", "float", "The share at which a zero gets a sign."),
)
_decoder(
    "learned",
    "learned:Learned",
    field("objective", "str", "What was minimised."),
    field("real_book", "float[codewords, columns] | None", "The learnt codewords."),
)

record(
    "calibration",
    "ecoc.engine.calibration:Calibration",
    "Platt's sigmoid for each column, then a monotone map of the class losses.",
    field("slopes", "float[columns]", "A calibrated score is `slopes * score + offsets`."),
    field("offsets", "float[columns]", "See `slopes`."),
    field("column_accuracy", "real[columns]", "Each column's held-out accuracy."),
    field("sharpening", "positive", "What multiplies the likelihood decoder's scale."),
    field("linear", "float", "A loss becomes `linear * loss + logarithmic * log(1 + loss)`."),
    field("logarithmic", "float", "See `linear`."),
    field("decides", "bool", "Whether answers follow the calibrated scores."),
    is_a="calibration[columns]",
)
record(
    "readout",
    "ecoc.engine:Readout",
    "What turns column scores into answers.",
    field("decoder", "decoder[codewords, columns]", "The decoder."),
    field("precedence", "index(classes)[classes]", "Each class's rank in an exact tie."),
    field("row_classes", "index(classes)[codewords]", "Each codeword's class."),
    field("calibration", "calibration[columns] | None", "The calibration."),
    fitted("sharpening", "positive", "What multiplies the uncalibrated scale.", "_sharpening"),
    fitted("emphasis", "positive[columns] | None", "A further factor per column.", "_emphasis"),
    is_a="readout[classes, codewords, columns]",
)

_SHARED_OPTIONS = options(
    "estimator decoder calibration_cv class_weight random_state verbose", n_jobs="jobs"
)
_KERNEL_COLUMNS = fitted(
    "kernel_columns", "index(features)[kept] | None", "A precomputed kernel's columns in use."
)
record(
    "classifier",
    "ecoc.estimators:ECOCClassifier",
    "`ECOCClassifier`.",
    options("code"),
    _SHARED_OPTIONS,
    INPUTS,
    _KERNEL_COLUMNS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("fitted_code", "design", "The design that made the code."),
    fitted("code_book", "sign[codewords, columns]", "The code book."),
    fitted("row_classes", "label[codewords]", "Each codeword's label."),
    fitted("feature_masks", "bool[columns, features] | None", "The features of each column."),
    fitted("model", "columns[kept or features, columns]", "The columns."),
    fitted("readout", "readout[classes, codewords, columns]", "The decoding stage."),
    fitted("n_samples_fit", "int", "The number of training samples."),
    is_a="model[features, classes]",
)
record(
    "classifier-cv",
    "ecoc.estimators:ECOCClassifierCV",
    "`ECOCClassifierCV`.",
    options("Cs gammas codes cv scoring refit"),
    _SHARED_OPTIONS,
    INPUTS,
    _KERNEL_COLUMNS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("n_splits", "int", "The number of folds."),
    fitted("cv_results", "dict[str, any]", "Every candidate's scores."),
    fitted("best_index", "int", "The winner's place among them."),
    fitted("best_params", "dict[str, any]", "Its options."),
    fitted("best_score", "real", "Its mean score."),
    fitted("best_estimator", "model[features, classes] | absent", "It, fitted on all samples."),
    is_a="model[features, classes]",
)
record(
    "class-balls",
    "ecoc.estimators.familiarity:ClassBalls",
    "A ball around each class, on standardised features.",
    field("balls", "list[svdd[features]]", "The balls."),
    field("means", "real[features] | None", "What is subtracted from dense features."),
    field("spreads", "real[features] | None", "What they are then divided by."),
    is_a="class-balls[features]",
)
record(
    "ranking",
    "ecoc.estimators.familiarity:Ranking",
    "The measures of familiarity on held-out samples.",
    field("known", "real[measures, _]", "Each measure's sorted values."),
)
record(
    "decision-rule",
    "ecoc.estimators:DecisionRule",
    "`DecisionRule`.",
    options("estimator cost unknown_label cv", reject="float | None"),
    fitted("fitted_estimator", "model[features, classes]", "The classifier."),
    fitted("fitted_unknown_label", "label | absent", "The answer for a rejected sample."),
    fitted("balls", "class-balls[features] | None | absent", "The classes' balls."),
    fitted("ranking", "ranking | absent", "What a sample's measures are ranked among."),
    fitted("threshold", "float | absent", "The familiarity below which it is rejected."),
    is_a="model[features, classes]",
)


@check("classifier")
def _check_classifier(classifier: Any) -> None:
    readout = classifier.readout_
    same_book = np.array_equal(classifier.code_book_, readout.decoder.code_book)
    require(same_book, "the code book and the decoder")
    labels = classifier.classes_[readout.row_classes]
    require(np.array_equal(classifier.row_classes_, labels), "the codewords and their labels")


@check("decision-rule")
def _check_rule(rule: Any) -> None:
    if hasattr(rule, "ranking_"):
        n_measures = 1 if rule.balls_ is None else 2
        require(len(rule.ranking_.known) == n_measures, "the rule's measures")


@upgrade(1, "readout")
def _readout_1(node: Node) -> Node:
    decoder = node["decoder"]
    node["sharpening"], node["emphasis"] = _scales_1(decoder["code_book"], decoder["scale"])
    return node


def _scales_1(book: Array, scale: float) -> tuple[float, Array | None]:
    """Return what multiplies the scale of uncalibrated scores, and a further factor per column.

    Version 1 stored neither, and worked them out from the code's shape by this rule.
    """
    n_codewords, n_columns = book.shape
    if n_columns > 1 and np.count_nonzero(book) == 2 * n_columns:
        return 4.0, None
    is_svm = scale == 5.0
    if not (is_svm and n_codewords > 2 and _is_tree_1(book[:, : n_codewords - 1])):
        return 1.0, None
    tree_scale = max(3.0, 0.85 * float(np.log(np.count_nonzero(book, axis=1).max())))
    added = book[:, n_codewords - 1 :]
    if not added.size or np.count_nonzero(added) != 2 * added.shape[1]:
        return tree_scale / scale, None
    is_pair = np.count_nonzero(book, axis=0) == 2
    return tree_scale / scale, np.where(is_pair, scale * 4.0 / tree_scale, 1.0)


def _is_tree_1(book: Array) -> bool:
    n_codewords, n_columns = book.shape
    if n_columns != n_codewords - 1:
        return False
    n_pairs = (book > 0).sum(axis=0) @ (book < 0).sum(axis=0)
    n_patterns = sum(2**zeros for zeros in (book == 0).sum(axis=1).tolist())
    return bool(n_pairs == n_codewords * n_columns // 2 and n_patterns == 2**n_columns)
