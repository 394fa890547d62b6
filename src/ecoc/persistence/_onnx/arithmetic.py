"""What NumPy and SciPy have, and ONNX lacks in float64."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.persistence._onnx.graph import Graph, Tensor

#: Below this share of stored entries, gathering them beats a dense product.
_SPARSE_SHARE = 1 / 12
_SMALL_MATRIX = 2**14


def in_chunks(
    function: Callable[..., Sequence[tuple[Tensor, Array]]],
    inputs: Sequence[Tensor],
    *,
    cells: int,
    least_samples: int = 1,
) -> list[Tensor]:
    """Apply a function to so few samples at a time that no tensor has much over `cells` numbers.

    The function says how wide its tensors are through `widen`. It returns each result beside
    what that is for no samples, since some operators fail on an empty tensor.
    """
    graph, empties, sequences = inputs[0].graph, list[Array](), list[Tensor]()
    outer_width, graph.width = graph.width, 1

    def body(chunk: Tensor, _: Tensor, size: Tensor) -> list[Tensor | bool]:
        start, longer = chunk * size, []
        for result, empty in function(*(tensor.slice(start, start + size) for tensor in inputs)):
            empties.append(empty)
            sequences.append(graph.placeholder())
            longer.append(appended(sequences[-1], result))
        return [True, size, *longer]

    traced = graph.subgraph(3, body)
    traced.inputs.extend(sequence.name for sequence in sequences)
    size, graph.width = max(least_samples, cells // graph.width), outer_width
    n_chunks = ((inputs[0].length() + (size - 1)) / size).squeeze(0)
    state = graph.tensor([size]), *(sequence_of(graph, empty) for empty in empties)
    return [*map(joined, graph.ops("Loop", len(state), n_chunks, True, *state, body=traced)[1:])]


def sequence_of(graph: Graph, first: Array) -> Tensor:
    return graph.op("SequenceConstruct", first)


def appended(sequence: Tensor, tensor: Tensor) -> Tensor:
    return sequence.graph.op("SequenceInsert", sequence, tensor)


def joined(sequence: Tensor) -> Tensor:
    return sequence.graph.op("ConcatFromSequence", sequence, axis=0)


def widen(graph: Graph, *widths: int) -> None:
    """Say that tensors hold so many numbers for each sample."""
    graph.width = max(graph.width, *widths)


def filled(like: Tensor, row: ArrayLike) -> Tensor:
    """Return the same row for each sample."""
    return like.graph.tensor(row).expand(like.graph.concatenate([like.length(), [1]], axis=0))


def product(x: Tensor, matrix: Matrix) -> Tensor:
    """Return ``x @ matrix``, for a dense or sparse matrix."""
    if _is_worth_gathering(matrix):
        return left_product(matrix.T, x.transposed()).transposed()
    widen(x.graph, *matrix.shape)
    return x @ _dense(matrix)


def left_product(matrix: Matrix, x: Tensor) -> Tensor:
    """Return ``matrix @ x``, where the samples are the columns of x."""
    widen(x.graph, *matrix.shape)
    if not _is_worth_gathering(matrix):
        return _dense(matrix) @ x
    # ONNX has no sparse product. Each row's entries are cut into blocks of one length, which are
    # summed, and then each row's blocks are. The last block is zero, and pads the shorter rows.
    rows = sparse.csr_array(matrix)
    counts = np.diff(rows.indptr)
    length = int(counts.mean() / 2) + 1
    n_blocks = -(-counts // length)
    firsts = np.cumsum(n_blocks) - n_blocks
    slots = np.arange(rows.nnz) + np.repeat(firsts * length - rows.indptr[:-1], counts)
    shape = n_blocks.sum() + 1, length
    indices, values = np.zeros(shape, np.int64), np.zeros(shape)
    indices.flat[slots], values.flat[slots] = rows.indices, rows.data
    steps = np.arange(max(n_blocks.max(), 1))
    blocks = np.where(steps < n_blocks[:, None], firsts[:, None] + steps, shape[0] - 1)
    widen(x.graph, indices.size, blocks.size)
    sums = (values[:, None, :] @ x.take(indices)).squeeze(1)
    return sums.take(blocks).sum(1, keepdims=False)


def _is_worth_gathering(matrix: Matrix) -> bool:
    size = matrix.shape[0] * matrix.shape[1]
    return is_sparse(matrix) and size > _SMALL_MATRIX and matrix.nnz < _SPARSE_SHARE * size


def _dense(matrix: Matrix) -> Array:
    return as_dense(matrix).astype(np.float64, copy=False)


def log1p(x: Tensor) -> Tensor:
    """Exact for tiny x too: the second term is what rounding 1 + x lost."""
    rounded = x + 1.0
    return rounded.log() + (x - (rounded - 1.0)) / rounded


def logistic_losses(log_odds: Tensor) -> tuple[Tensor, Tensor]:
    """Return log(1 + exp(-u)) and log(1 + exp(u))."""
    shared = log1p((-abs(log_odds)).exp())
    return shared - log_odds.at_most(0.0), shared + log_odds.at_least(0.0)


def arcsinh(x: Tensor) -> Tensor:
    size = abs(x)
    root = x.graph.where(size > 1e9, size, (size * size + 1.0).sqrt())  # A square may overflow.
    return x.sign() * (size + root).log()


def count_at_most(x: Tensor, tables: Sequence[Array]) -> Tensor:
    """Return ``searchsorted(tables[j], x[:, j], side="right")`` for each column j, by bisection."""
    depth = max(len(table) for table in tables).bit_length()
    padded = np.full((len(tables), 2**depth), np.inf)
    for row, table in zip(padded, tables, strict=True):
        row[1 : len(table) + 1] = table
    starts = np.arange(len(tables)) * 2**depth
    flat, found = x.graph.tensor(padded.ravel()), x.graph.tensor(starts)
    for level in reversed(range(depth)):
        further = found + 2**level
        found = x.graph.where(flat.take(further) <= x, further, found)
    return found - starts
