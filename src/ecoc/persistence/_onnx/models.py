"""Whole estimators: transformers from features to features, and models from those to answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ecoc.engine import Rejection
from ecoc.persistence._onnx.arithmetic import count_at_most
from ecoc.persistence._onnx.columns import FUNCTION_KERNEL, column_scores, evaluate, transformed
from ecoc.persistence._onnx.decoders import codeword_losses
from ecoc.persistence._onnx.fitted_code import Decoding
from ecoc.persistence._onnx.graph import Tensor
from ecoc.persistence._onnx.parts import Converters
from ecoc.persistence._records.common import working_steps

_SKL2ONNX = "A pipeline with scikit-learn's own steps can be converted by skl2onnx.to_onnx."


@dataclass(frozen=True)
class Answers:
    #: Each sample's index among the `labels`.
    indices: Tensor
    #: The classes, and then perhaps the label for a rejected sample.
    labels: Sequence[object]
    #: What `predict_proba` and `decision_function` give, if the model has them.
    probabilities: Tensor | None = None
    scores: Tensor | None = None
    #: The number of scores for a sample, if there is not one for each class.
    n_scores: int | None = None
    #: What the last step of a pipeline works on.
    features: Tensor | None = None
    may_reject: bool = False

    @property
    def n_classes(self) -> int:
        return len(self.labels) - self.may_reject

    @property
    def values(self) -> tuple[str, Tensor, list[int]]:
        """The output beside the label: its name, its tensor, and its shape for one sample."""
        if self.probabilities is not None:
            return "probabilities", self.probabilities, [self.n_classes]
        assert self.scores is not None
        return "scores", self.scores, [self.n_scores or self.n_classes] * (self.n_classes > 2)


answers = Converters[Answers](_SKL2ONNX)
features = Converters[Tensor](_SKL2ONNX)


def probabilities(model: object, x: Tensor) -> Tensor:
    if (found := answers(model, x).probabilities) is None:
        raise ValueError(f"This model's {type(model).__name__} gives no probabilities.")
    return found


@answers.register("classifier")
def _classifier(classifier: Any, x: Tensor) -> Answers:
    kept = classifier.kernel_columns_
    decoding = Decoding(classifier.fitted_code_, x if kept is None else x.take(kept, axis=1))
    losses, labels = decoding.losses, classifier.classes_.tolist()
    if hasattr(classifier, "predict_proba"):
        return Answers(losses.argmin(), labels, decoding.probabilities)
    scores = losses.take(0, axis=1) - losses.take(1, axis=1) if len(labels) == 2 else -losses
    return Answers(losses.argmin(), labels, scores=scores)


@answers.register("svc")
def _svc(svc: Any, x: Tensor) -> Answers:
    if callable(svc.kernel):
        raise ValueError(FUNCTION_KERNEL)
    kept, labels = svc.kernel_columns_, svc.classes_.tolist()
    code = svc.fitted_code_
    code = code.with_decoder(replace(code.decoder, break_ties=bool(svc.break_ties)))
    decoding = Decoding(code, x if kept is None else x.take(kept, axis=1))
    indices, scores = codeword_losses(code.decoder, decoding.scores).argmin(), decoding.scores
    if hasattr(svc, "predict_proba"):
        return Answers(indices, labels, decoding.probabilities)
    if len(labels) == 2:
        scores = scores.squeeze(1)
    elif svc.decision_function_shape == "ovr":
        scores = -codeword_losses(replace(code.decoder, break_ties=True), scores)
    else:
        return Answers(indices, labels, scores=scores, n_scores=code.code_book.shape[1])
    return Answers(indices, labels, scores=scores)


@answers.register("classifier-cv")
def _search(search: Any, x: Tensor) -> Answers:
    if not hasattr(search, "best_estimator_"):
        raise ValueError("This search has no model to export. Fit it with refit=True.")
    return answers(search.best_estimator_, x)


@answers.register("svm", "structured-svm", "logistic")
def _binary(learner: Any, x: Tensor) -> Answers:
    scores = column_scores(learner.model_, x)
    indices = (scores > 0.0).astype(np.int64).squeeze(1)
    if hasattr(learner, "predict_proba"):
        return Answers(indices, learner.classes_.tolist(), (scores * [0.0, 1.0]).softmax())
    return Answers(indices, learner.classes_.tolist(), scores=scores.squeeze(1))


@answers.register("svdd")
def _ball(ball: Any, x: Tensor) -> Answers:
    kernel, products = ball.kernel_, evaluate(ball.centre_, x)
    if kernel.name != "precomputed":
        diagonal = 1.0 if kernel.type.is_distance else transformed(kernel, (x * x).sum())
    elif (diagonal := ball.constant_diagonal_) is None:
        raise ValueError(
            "This ball's precomputed kernel has no constant k(x, x), so its values alone give no "
            "distance. Fit it with a built-in kernel."
        )
    distances = (diagonal - 2.0 * products + float(ball.centre_norm_)).squeeze(1)
    depths = -float(ball.offset_) - distances.at_least(0.0)
    depths = x.graph.where((depths < 0.0) & (distances <= float(ball.boundary_)), 0.0, depths)
    return Answers((depths >= 0.0).astype(np.int64), [-1, 1], scores=depths)


@answers.register("frozen")
def _frozen(frozen: Any, x: Tensor) -> Answers:
    return answers(frozen.estimator, x)


@answers.register("pipeline")
def _pipeline(pipeline: Any, x: Tensor) -> Answers:
    *transformers, model = working_steps(pipeline.steps)
    for transformer in transformers:
        x = features(transformer, x)
    found = answers(model, x)
    return replace(found, features=found.features or x)


@answers.register("decision-rule")
def _rule(rule: Any, x: Tensor) -> Answers:
    return decided(rule, answers(getattr(rule, "estimator_", rule.estimator), x), x)


def decided(rule: Any, inner: Answers, x: Tensor) -> Answers:
    """Apply a `DecisionRule` to its classifier's answers."""
    if (shares := inner.probabilities) is None:
        raise ValueError("A DecisionRule needs a classifier with predict_proba.")
    indices, labels = shares.argmax(), rule.classes_.tolist()
    if (cost := rule.cost_matrix()) is not None:
        indices = (shares @ cost).argmin()
    found = Answers(indices, labels, shares)
    if rule.reject is None:
        return found
    if not hasattr(rule, "rejection_"):
        raise ValueError("This DecisionRule has no threshold to reject by. Call fit first.")
    return with_rejection(found, rule.rejection_, rule.unknown_label_, inner.features or x)


def with_rejection(found: Answers, rejection: Rejection, label: object, x: Tensor) -> Answers:
    """Answer with `label` where the product of the ranks of a sample's measures is too low."""
    assert found.probabilities is not None
    graph, measures = x.graph, [found.probabilities.max()]
    if (balls := rejection.balls) is not None:
        if balls.means is not None and balls.spreads is not None:
            x = (x - balls.means) / balls.spreads
            x = graph.where(x.is_nan(), 0.0, x)
        depths = evaluate(balls.expansion, x)
        on_ball = (depths < 0.0) & (depths >= -balls.tolerances)
        measures.append(graph.where(on_ball, 0.0, depths).max())
    below = count_at_most(graph.concatenate(measures), list(rejection.known)).astype(np.float64)
    ranks = (below + 0.5) / (rejection.known.shape[1] + 1.0)
    is_rejected = graph.op("ReduceProd", ranks, [1], keepdims=0) < float(rejection.threshold)
    indices = graph.where(is_rejected, len(found.labels), found.indices)
    return replace(found, indices=indices, labels=[*found.labels, label], may_reject=True)
