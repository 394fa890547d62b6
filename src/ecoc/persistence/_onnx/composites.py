"""Learned metrics, averages of classifiers, a classifier for each region, and `KernelLogistic`."""

from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from ecoc._typing import Array
from ecoc.estimators import origin_and_tie
from ecoc.persistence._onnx.arithmetic import arcsinh, in_chunks, product, widen
from ecoc.persistence._onnx.branching import branched
from ecoc.persistence._onnx.columns import evaluate
from ecoc.persistence._onnx.fitted_code import mapped_losses
from ecoc.persistence._onnx.graph import Tensor
from ecoc.persistence._onnx.models import Answers, answers, features, probabilities

_DISTANCE_CELLS = 2**17
_LEAST_PROBABILITY = 1e-300


@features.register("learned-metric")
def _learned_metric(learned: Any, x: Tensor) -> Tensor:
    return features(learned.metric_, x)


@features.register("metric")
def _metric(metric: Any, x: Tensor) -> Tensor:
    """Take the four steps of `ecoc.metric.Metric`."""
    graph, n_outputs, n_mapped = x.graph, len(metric.features), len(metric.knots)
    widen(graph, metric.n_features)
    z = x.take(metric.features, axis=1) - metric.centre
    if (is_squashed := metric.spread > 0).any():
        z = graph.where(is_squashed, arcsinh(z / np.where(is_squashed, metric.spread, 1)), z)
    if n_mapped:
        mapped = _interpolated(z.slice(0, n_mapped, axis=1), metric.knots, metric.levels)
        z = graph.concatenate([mapped, z.slice(n_mapped, n_outputs, axis=1)])
    z = z * metric.weights
    if not len(metric.mixed):
        return z
    order = np.arange(n_outputs)
    order[metric.mixed] = n_outputs + np.arange(len(metric.mixed))
    mixtures = product(z.take(metric.mixed, axis=1), metric.matrix)
    return graph.concatenate([z, mixtures]).take(order, axis=1)


def _interpolated(x: Tensor, knots: Array, levels: Array) -> Tensor:
    """Add up the pieces' rises, as far as x has come along each. One of no width is a step."""
    widen(x.graph, knots.size)
    widths, rises = np.diff(knots), np.diff(levels)
    rises[widths[:, -1] == 0, -1] = 0
    shares = ((x.unsqueeze(2) - knots[:, :-1]) / np.maximum(widths, 1e-300)).clip(0.0, 1.0)
    return (shares * rises).sum(2, keepdims=False) + levels[:, 0]


@answers.register("kernel-logistic")
def _kernel_logistic(classifier: Any, x: Tensor) -> Answers:
    logits = evaluate(classifier.model_.logits, x)
    return Answers(logits.argmax(), classifier.classes_.tolist(), logits.softmax())


@answers.register("metric-ensemble")
def _ensemble(ensemble: Any, x: Tensor) -> Answers:
    total, terms = sum(member.weight for member in ensemble.members_), []
    for member in ensemble.members_:
        own = x if member.metric is None else features(member.metric, x)
        terms.append(probabilities(member.classifier, own) * float(member.weight / total))
    mean = reduce(add, terms)
    return Answers(mean.argmax(), ensemble.classes_.tolist(), mean)


@answers.register("local-classifier")
def _local(local: Any, x: Tensor) -> Answers:
    regions, n_classes = local.regions_, len(local.classes_)

    def in_region(classifier: Any, classes: Array, samples: Tensor) -> Tensor:
        logarithms = _log_probabilities(answers(classifier, samples))
        shares = (-mapped_losses(regions.calibration, logarithms.max() - logarithms)).softmax()
        places = np.full(n_classes, len(classes))  # A spare column of zeros.
        places[classes] = np.arange(len(classes))
        return x.graph.op("Pad", shares, [0, 0, 0, 1]).take(places, axis=1)

    pairs = zip(regions.classifiers, regions.classes, strict=True)
    branches = [partial(in_region, *pair) for pair in pairs]
    widen(x.graph, n_classes, regions.centres.shape[1])
    shares = branched(branches, _nearest(regions.centres, x), x, n_classes)
    prior = regions.class_weights / regions.class_weights.sum()
    smoothed = shares * (1.0 - regions.smoothing) + regions.smoothing * prior
    return Answers(smoothed.argmax(), local.classes_.tolist(), smoothed)


def _log_probabilities(found: Answers) -> Tensor:
    """Return them up to a constant and a factor."""
    if found.probabilities is not None:
        return found.probabilities.at_least(_LEAST_PROBABILITY).log()
    assert found.scores is not None
    return found.scores.unsqueeze(1) * [0.0, 1.0] if len(found.labels) == 2 else found.scores


def _nearest(centres: Array, x: Tensor) -> Tensor:
    origin, tie = origin_and_tie(centres)
    centres = centres - origin

    def nearest(samples: Tensor) -> list[tuple[Tensor, Array]]:
        distances = product(samples - origin, -2 * centres.T) + (centres**2).sum(axis=1)
        return [((distances <= distances.min() + tie).astype(float).argmax(), np.zeros(0, int))]

    return in_chunks(nearest, [x], cells=_DISTANCE_CELLS, least_samples=64)[0]
