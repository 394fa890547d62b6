"""From features to the scores of a code's columns."""

from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.persistence._onnx.arithmetic import filled, in_chunks, left_product, product, widen
from ecoc.persistence._onnx.graph import Tensor
from ecoc.persistence._onnx.parts import Converters
from ecoc.solver import Expansion, Kernel, Measure, Transform, squared_norms

#: So many kernel values stay in the processor's cache.
_KERNEL_CELLS = 2**17
#: With fewer samples at a time, reading the support vectors takes longer than using them.
_LEAST_SAMPLES = 16

FUNCTION_KERNEL = (
    "This model's kernel is a Python function, which ONNX cannot hold. Use a built-in kernel, or "
    'kernel="precomputed" and pass the graph its values.'
)

column_scores = Converters[Tensor]("Use a built-in learner, such as SVM or Logistic.")


@column_scores.register("linear-columns")
def _linear(columns: Any, x: Tensor) -> Tensor:
    return product(x, columns.coef) + columns.intercept


@column_scores.register("kernel-columns")
def _kernel(columns: Any, x: Tensor) -> Tensor:
    return evaluate(columns.expansion, x)


@column_scores.register("joined-columns")
def _joined(columns: Any, x: Tensor) -> Tensor:
    parts = [column_scores(part, x) for part in columns.parts]
    return x.graph.concatenate(parts).take(columns.order, axis=1)


@column_scores.register("masked-columns")
def _masked(columns: Any, x: Tensor) -> Tensor:
    return column_scores(columns.model, x.take(columns.features, axis=1))


@column_scores.register("constant-columns")
def _constant(columns: Any, x: Tensor) -> Tensor:
    return filled(x, columns.values)


def evaluate(expansion: Expansion, x: Tensor) -> Tensor:
    """Return ``kernel(x, vectors) @ coef + intercept``."""
    kernel, vectors, n_outputs = expansion.kernel, expansion.vectors, len(expansion.intercept)
    widen(x.graph, n_outputs)
    if callable(kernel.name):
        raise ValueError(FUNCTION_KERNEL)
    if not len(expansion.support):
        return filled(x, expansion.intercept)
    if vectors is None:
        return product(x.take(expansion.support, axis=1), expansion.coef) + expansion.intercept
    widen(x.graph, vectors.shape[1])
    if kernel.is_linear and is_sparse(vectors):
        return product(x, vectors.T.astype(float) @ expansion.coef) + expansion.intercept

    def sums(samples: Tensor) -> list[tuple[Tensor, Array]]:
        values = transformed(kernel, _measures(kernel.type.measure, vectors, samples))
        return [(left_product(expansion.coef.T, values).transposed(), np.zeros((0, n_outputs)))]

    least = 1 if kernel.type.measure == Measure.MANHATTAN_DISTANCE else _LEAST_SAMPLES
    [total] = in_chunks(sums, [x], cells=_KERNEL_CELLS, least_samples=least)
    return total + expansion.intercept


def _measures(measure: Measure, vectors: Matrix, x: Tensor) -> Tensor:
    """Return an array of shape (n_vectors, n_samples)."""
    if measure == Measure.DOT_PRODUCT:
        return left_product(vectors, x.transposed())
    if measure == Measure.MANHATTAN_DISTANCE:
        return _manhattan_distances(as_dense(vectors), x)
    squares = _squared_distances(vectors, x)
    return squares if measure == Measure.SQUARED_DISTANCE else squares.sqrt()


def _manhattan_distances(vectors: Array, x: Tensor) -> Tensor:
    """Where the vectors have just two values, as for a category, the sum is a matrix product."""
    low, high = vectors.min(axis=0), vectors.max(axis=0)
    is_high = vectors > low
    has_two = ((vectors == high) | ~is_high).all(axis=0)
    binary, others, terms = np.flatnonzero(has_two), np.flatnonzero(~has_two), []
    if len(binary):
        own = x.take(binary, axis=1).transposed()
        to_low, to_high = abs(own - low[binary, None]), abs(own - high[binary, None])
        highs = sparse.csr_array(is_high[:, binary], dtype=float)
        terms.append(left_product(highs, to_high - to_low) + to_low.sum(0))
    if len(others):
        widen(x.graph, len(vectors) * len(others))
        differences = x.take(others, axis=1) - vectors[:, None, others]
        terms.append(x.graph.op("ReduceL1", differences, [2], keepdims=0))
    return terms[0] + terms[1] if terms[1:] else terms[0]


def _squared_distances(vectors: Matrix, x: Tensor) -> Tensor:
    vectors = vectors.astype(np.float64)
    if not is_sparse(vectors):
        # Expanding the square loses the digits that a feature far from zero has in common.
        # Other features stay as they are, and so stay exact in float32 if they were.
        is_far = abs(vectors[0]) > 1e3 * np.ptp(vectors, axis=0)
        origin = np.where(is_far, vectors[0], 0)
        vectors, x = vectors - origin, x - origin
    x = x.transposed()
    squares = left_product(vectors, x * -2.0) + squared_norms(vectors)[:, None] + (x * x).sum(0)
    return x.graph.op("Relu", squares)


def transformed(kernel: Kernel, measures: Tensor) -> Tensor:
    """Return the kernel's values, given its distances or inner products."""
    transform, gamma, coef0 = kernel.type.transform, float(kernel.gamma), float(kernel.coef0)
    if transform == Transform.EXP:
        return (measures * -gamma).exp()
    if transform == Transform.POWER:
        return (measures * gamma + coef0) ** float(kernel.degree)
    if transform == Transform.TANH:
        return (measures * gamma + coef0).tanh()
    return measures
