"""Records of learned metrics, ensembles, regions, and the kernel logistic models inside them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ecoc.persistence._records.common import INPUTS
from ecoc.persistence._schema import check, field, fitted, options, predictor, record, require

record(
    "metric",
    "ecoc.metric:Metric",
    "A map of the features. Each output starts as one input, and takes these steps in turn.",
    field("n_features", "size[features]", "The number of inputs."),
    field("features", "index(features)[outputs]", "The input of each output."),
    field("centre", "float[outputs]", "It is subtracted."),
    field("spread", "float[outputs]", "If above 0, x becomes `asinh(x / spread)`."),
    field("knots", "float[warped, knots]", "The first outputs are interpolated between these."),
    field("levels", "float[warped, knots]", "Their values at the knots."),
    field("weights", "float[outputs]", "Factors."),
    field("mixed", "index(outputs)[mixed]", "The outputs that are multiplied by the matrix."),
    field("matrix", "float[mixed, mixed]", "That matrix."),
    field("importances", "float[features]", "Each input's share of the distances."),
    is_a="metric[features, outputs]",
)
record(
    "learned-metric",
    "ecoc.estimators:LearnedMetric",
    "`LearnedMetric`.",
    options("kind kernel scaling numeric_features features n_steps random_state"),
    INPUTS,
    fitted("metric", "metric[features, outputs]", "What it learned."),
    is_a="transformer[features, outputs]",
)
record(
    "kernel-softmax",
    "ecoc.estimators._softmax:KernelSoftmax",
    "Class probabilities as the softmax of sums of kernel values.",
    field("logits", "expansion[features, classes]", "Those sums."),
    is_a="kernel-softmax[features, classes]",
)
record(
    "kernel-logistic",
    "ecoc.estimators:KernelLogistic",
    "`KernelLogistic`.",
    options("C kernel gamma n_landmarks class_weight random_state"),
    INPUTS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("class_totals", "positive[classes]", "The weight of each class's samples so far."),
    fitted("fitted_C", "positive", "The inverse penalty in use.", "C_"),
    fitted("model", "kernel-softmax[features, classes]", "The model."),
    is_a="model[features, classes]",
)
record(
    "member",
    "ecoc.estimators._members:Member",
    "A classifier in an ensemble.",
    field("metric", "metric[features, outputs] | None", "What maps the features first."),
    field("classifier", "model[outputs or features, classes]", "It gives probabilities."),
    field("weight", "positive", "Its weight in their mean."),
    is_a="member[features, classes]",
)
record(
    "metric-ensemble",
    "ecoc.estimators:MetricEnsemble",
    "`MetricEnsemble`.",
    options("estimators weights"),
    INPUTS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("members", "list[member[features, classes]]", "The fitted members."),
    is_a="model[features, classes]",
)
record(
    "regions",
    "ecoc.estimators._regions:Regions",
    "A classifier for each region. A sample goes to the nearest centre.",
    field("centres", "float[regions, features]", "The centres."),
    field("reaches", "float[regions]", "How far beyond its border each region learns from."),
    field("class_weights", "positive[classes]", "The total weight of each class."),
    field("classifiers", "list[model[features, _], regions]", "The classifiers."),
    field("classes", "list[index(classes)[_], regions]", "Their classes among all."),
    field("calibration", "calibration[_]", "It maps the logarithm of best over each probability."),
    field(
        "smoothing", "positive", "The share of the result that the classes' frequencies replace."
    ),
    is_a="regions[features, classes]",
)
record(
    "local-classifier",
    "ecoc.estimators:LocalClassifier",
    "`LocalClassifier`.",
    options("estimator region_size overlap calibrate random_state", n_jobs="jobs"),
    INPUTS,
    fitted("classes", "label[classes]", "The sorted labels."),
    fitted("regions", "regions[features, classes]", "The regions."),
    is_a="model[features, classes]",
)


@check("kernel-softmax")
def _check_softmax(model: Any) -> None:
    require(model.logits.kernel.type.is_distance, "the landmarks and their kernel")


@check("member")
def _check_member(member: Any) -> None:
    require(hasattr(member.classifier, "predict_proba"), "the ensemble and its members")


@check("metric-ensemble")
def _check_ensemble(ensemble: Any) -> None:
    same = [np.array_equal(one.classifier.classes_, ensemble.classes_) for one in ensemble.members_]
    require(same and all(same), "the ensemble and its members")


@check("regions")
def _check_regions(regions: Any) -> None:
    require(regions.classifiers and regions.smoothing < 1, "the regions")
    for classifier, classes in zip(regions.classifiers, regions.classes, strict=True):
        n_classes = getattr(classifier, "n_classes", None) or len(classifier.classes_)
        require(n_classes == len(np.unique(classes)) == len(classes), "a region's classes")


@predictor("learned-metric")
def _metric_predictor(part: Callable[[str], Any]) -> Any:
    return part("metric")


@predictor("kernel-logistic")
def _softmax_predictor(part: Callable[[str], Any]) -> Any:
    return part("model")


@predictor("metric-ensemble")
def _ensemble_predictor(part: Callable[[str], Any]) -> Any:
    from ecoc.estimators import Average

    return Average(part("members"))


@predictor("local-classifier")
def _local_predictor(part: Callable[[str], Any]) -> Any:
    return part("regions")
