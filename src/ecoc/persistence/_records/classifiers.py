"""Records of the decoders, the fitted code and the estimators around it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array, is_sparse
from ecoc.persistence._description import Node
from ecoc.persistence._records.common import INPUTS
from ecoc.persistence._schema import (
    Field,
    check,
    field,
    fitted,
    options,
    predictor,
    record,
    require,
    upgrade,
)


def _decoder(name: str, home: str, *fields: Field) -> None:
    record(
        f"decoder:{name}",
        f"ecoc.decoding._{home}",
        f"The decoder `{name}`.",
        field("code_book", "sign[codewords, columns]", "The code book."),
        field("scale", "positive", "The log-odds that one unit of score is worth."),
        fields,
        is_a="decoder[codewords, columns]",
    )


_LOSS = field("loss", "str", "The binary loss.")
_SHARES = field("shares", "real[codewords, columns] | None", "How often each entry was right.")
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
_decoder("libsvm-vote", "libsvm:LibsvmVote", field("break_ties", "bool", "As in `SVC`."))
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
    "ecoc.engine:Calibration",
    "Perhaps Platt's sigmoid for each column, then a monotone map of the class losses.",
    field("linear", "positive", "A loss becomes `linear * loss + logarithmic * log(1 + loss)`."),
    field("logarithmic", "float", "See `linear`."),
    field("slopes", "float[columns] | None", "A column's log-odds are `slopes * score + offsets`."),
    field("offsets", "float[columns] | None", "See `slopes`."),
    field("column_accuracy", "real[columns] | None", "Each column's held-out accuracy."),
    field("inverse_temperature", "positive", "That of the likelihood of those log-odds."),
    field("decides", "bool", "Whether answers follow those log-odds."),
    is_a="calibration[columns]",
)
record(
    "fitted-code",
    "ecoc.engine:FittedCode",
    "A code book, its fitted columns, and what turns their scores into answers.",
    field("code_book", "sign[codewords, columns]", "The code book."),
    field("tie_ranks", "index(classes)[classes]", "In an exact tie, the lowest rank wins."),
    field("codeword_classes", "index(classes)[codewords]", "Each codeword's class."),
    field("columns", "columns[features, columns]", "The columns."),
    field("feature_masks", "bool[columns, features] | None", "The features of each column."),
    field("scales", "positive[columns]", "The log-odds of one unit of uncalibrated score."),
    field("inverse_temperature", "positive", "That of the likelihood of those log-odds."),
    field("decoder", "decoder[codewords, columns]", "The decoder."),
    field("calibration", "calibration[columns] | None", "The calibration."),
    is_a="fitted-code[features, classes]",
)

record(
    "retained-samples",
    "ecoc.engine:RetainedSamples",
    "Training samples: the support vectors of plain kernel columns, if any, and then `others`.",
    field("others", "float[_, features] | csr[_, features]", "The features of the rest."),
    field("class_totals", "positive[classes]", "Each class's weight among all samples ever seen."),
    field("classes", "index(classes)[samples]", "Each sample's class."),
    field("weights", "positive[samples]", "Its weight, without its class's."),
    field("counts", "positive[samples]", "How many samples it stands for."),
    field("draws", "float[samples]", "Its uniform draw; the lowest make a fair subsample."),
    is_a="retained-samples[features, classes]",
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
    options("code", max_retained="int"),
    _SHARED_OPTIONS,
    INPUTS,
    _KERNEL_COLUMNS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("design", "design", "The design that made the code.", "code_"),
    fitted("fitted_code", "fitted-code[kept or features, classes]", "The model.", "fitted_code_"),
    fitted("retained", "retained-samples[features, classes] | None | absent", "For updates."),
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
    "svc",
    "ecoc.estimators:SVC",
    "`SVC`.",
    options(
        "C degree gamma coef0 shrinking tol cache_size class_weight verbose max_iter random_state",
        probability="bool | int | str",
        break_ties="bool | int",
        kernel="str",
        decision_function_shape="'ovr' | 'ovo'",
    ),
    INPUTS,
    _KERNEL_COLUMNS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("fitted_code", "fitted-code[kept or features, classes]", "The model.", "fitted_code_"),
    fitted("expansion", "expansion[kept or features, _]", "Its support vectors and coefficients."),
    fitted("support_order", "index(vectors)[vectors]", "The order that sorts those by class."),
    fitted("support", "int[vectors]", "Their places among the training samples, so sorted."),
    fitted("n_support", "int[classes]", "How many each class has."),
    fitted("fitted_class_weight", "float[classes]", "What multiplies C for each class."),
    fitted("shape_fit", "tuple[int, int]", "The shape of the training samples."),
    fitted("training_samples", "None", "Only a callable kernel, which cannot be saved, has them."),
    is_a="model[features, classes]",
)
record(
    "class-balls",
    "ecoc.engine:ClassBalls",
    "A ball around each class, on standardised features.",
    field("expansion", "expansion[features, balls]", "A sample's depth in each ball."),
    field("tolerances", "float[balls]", "How far outside a ball still counts as on it."),
    field("means", "real[features] | None", "What is subtracted from dense features."),
    field("spreads", "real[features] | None", "What they are then divided by."),
    is_a="class-balls[features]",
)
record(
    "rejection",
    "ecoc.engine:Rejection",
    "What tells samples of no known class.",
    field("balls", "class-balls[features] | None", "The classes' balls."),
    field("known", "real[_, _]", "Held-out samples' top probabilities and depths, each sorted."),
    field("threshold", "float", "The product of ranks among those below which one is rejected."),
    is_a="rejection[features]",
)
record(
    "decision-rule",
    "ecoc.estimators:DecisionRule",
    "`DecisionRule`.",
    options("estimator cost unknown_label cv", reject="float | None"),
    fitted("fitted_estimator", "model[features, classes] | table-model", "The classifier."),
    fitted("fitted_unknown_label", "label | absent", "The answer for a rejected sample."),
    fitted("rejection", "rejection[_] | absent", "With `reject`, what rejects."),
    is_a="model[features, classes]",
)


@predictor("classifier", "svc")
def _classifier_predictor(part: Callable[[str], Any]) -> Any:
    return part("fitted_code")


@predictor("classifier-cv")
def _search_predictor(part: Callable[[str], Any]) -> Any:
    return part("best_estimator")


@check("fitted-code")
def _check_fitted_code(code: Any) -> None:
    require(np.array_equal(code.code_book, code.decoder.code_book), "the code book and the decoder")
    learnt = (getattr(code.decoder, name, True) for name in ("shares", "real_book"))
    require(all(table is not None for table in learnt), "the decoder and what it has learnt")


@check("classifier-cv")
def _check_search(search: Any) -> None:
    require(hasattr(search, "best_estimator_") or not search.refit, "the search and its model")


@check("svc")
def _check_svc(svc: Any) -> None:
    n_classes, n_vectors = len(svc.classes_), len(svc.support_)
    shape = n_vectors, n_classes * (n_classes - 1) // 2
    require(svc.expansion_.coef.shape == shape, "the coefficients and the pairs of classes")
    require(svc.fitted_code_.code_book.shape == (n_classes, shape[1]), "the code and the classes")
    require(svc.n_support_.min() >= 0 and svc.n_support_.sum() == n_vectors, "the vectors' counts")
    require(
        svc.fitted_code_.calibration is not None or not hasattr(svc, "predict_proba"),
        "the probabilities",
    )


@check("classifier")
def _check_classifier(classifier: Any) -> None:
    learner = classifier.estimator
    require(learner is None or hasattr(learner, "decision_function"), "the learner and the code")
    labels = classifier.classes_[classifier.fitted_code_.codeword_classes]
    require(np.array_equal(labels, classifier.code_.row_classes_), "the labels and the design")
    if (retained := getattr(classifier, "retained_", None)) is not None:
        expansion = getattr(classifier.model_, "expansion", None)
        n_samples = retained.others.shape[0] + (len(expansion.support) if expansion else 0)
        require(len(retained.classes) == n_samples, "the retained samples")


@check("decision-rule")
def _check_rule(rule: Any) -> None:
    require(hasattr(rule, "rejection_") == hasattr(rule, "unknown_label_"), "the rule's parts")
    require(hasattr(rule, "rejection_") or rule.reject is None, "the rule and its threshold")
    require(hasattr(rule.estimator, "fit"), "the rule and its classifier")
    rule.cost_matrix()
    balls = rule.rejection_.balls if hasattr(rule, "rejection_") else None
    if balls is not None and not hasattr(rule.estimator_, "steps"):  # A pipeline changes the width.
        width = balls.expansion.vectors.shape[1]
        require(width == rule.n_features_in_, "the balls and the classifier")
        is_pairwise = rule.estimator_.__sklearn_tags__().input_tags.pairwise
        require(not is_pairwise, "the balls and a precomputed kernel")


@upgrade(1, "classifier")
def _classifier_1(node: Node) -> Node:
    if "readout" not in node:  # It is only another estimator's option.
        return node
    readout, book = node.pop("readout"), node.pop("code_book")
    scale, calibration = readout["decoder"]["scale"], readout["calibration"]
    factor, emphasis = _scales_1(book, scale)
    inverse_temperature = max(factor, 1.0)
    if calibration is not None:
        calibration["inverse_temperature"] = calibration.pop("sharpening")
        calibration.update({name: scale * calibration[name] for name in ("slopes", "offsets")})
    del node["row_classes"]
    node["design"] = node["fitted_code"]
    node["fitted_code"] = Node(
        "fitted-code",
        code_book=book,
        tie_ranks=readout["precedence"],
        codeword_classes=readout["row_classes"],
        columns=node.pop("model"),
        feature_masks=node.pop("feature_masks"),
        scales=scale * factor / inverse_temperature * emphasis,
        inverse_temperature=inverse_temperature,
        decoder=readout["decoder"],
        calibration=calibration,
    )
    return node


@upgrade(1, "class-balls")
def _class_balls_1(node: Node) -> Node:
    """Version 1 held an SVDD estimator for each class."""
    balls = node.pop("balls")
    centres = [ball["centre"] for ball in balls]
    vectors = [centre["vectors"] for centre in centres]
    node["expansion"] = Node("expansion", **centres[0])
    node["expansion"].update(
        vectors=sparse.vstack(vectors, "csr") if is_sparse(vectors[0]) else np.vstack(vectors),
        support=np.concatenate([centre["support"] for centre in centres]),
        coef=sparse.csc_array(2 * sparse.block_diag([centre["coef"] for centre in centres])),
        intercept=np.array([-ball["offset"] - 1 - ball["centre_norm"] for ball in balls]),
        use_float32=all(centre["use_float32"] for centre in centres),
    )
    node["tolerances"] = np.array([max(ball["boundary"] + ball["offset"], 0.0) for ball in balls])
    return node


@upgrade(1, "decision-rule")
def _decision_rule_1(node: Node) -> Node:
    if "ranking" in node:
        known, balls, threshold = (
            node.pop("ranking")["known"],
            node.pop("balls"),
            node.pop("threshold"),
        )
        node["rejection"] = Node("rejection", balls=balls, known=known, threshold=threshold)
    return node


def _scales_1(book: Array, scale: float) -> tuple[float, Array]:
    """Return what multiplies the scale of uncalibrated scores, and a further factor per column.

    Version 1 stored neither, and worked them out from the code's shape by this rule.
    """
    n_codewords, n_columns = book.shape
    even = np.ones(n_columns)
    if n_columns > 1 and np.count_nonzero(book) == 2 * n_columns:
        return 4.0, even
    is_svm = scale == 5.0
    if not (is_svm and n_codewords > 2 and _is_tree_1(book[:, : n_codewords - 1])):
        return 1.0, even
    tree_scale = max(3.0, 0.85 * float(np.log(np.count_nonzero(book, axis=1).max())))
    added = book[:, n_codewords - 1 :]
    if not added.size or np.count_nonzero(added) != 2 * added.shape[1]:
        return tree_scale / scale, even
    is_pair = np.count_nonzero(book, axis=0) == 2
    return tree_scale / scale, np.where(is_pair, scale * 4.0 / tree_scale, 1.0)


def _is_tree_1(book: Array) -> bool:
    n_codewords, n_columns = book.shape
    if n_columns != n_codewords - 1:
        return False
    n_pairs = (book > 0).sum(axis=0) @ (book < 0).sum(axis=0)
    n_patterns = sum(2**zeros for zeros in (book == 0).sum(axis=1).tolist())
    return bool(n_pairs == n_codewords * n_columns // 2 and n_patterns == 2**n_columns)
