"""From column scores to a loss for each codeword, as `ecoc.decoding` defines them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array
from ecoc.decoding import Decoder
from ecoc.persistence._onnx.arithmetic import logistic_losses, product
from ecoc.persistence._onnx.graph import Tensor
from ecoc.persistence._onnx.parts import Converters

_LARGEST_SCORE = 1e30
_LARGEST_EXPONENT = 600.0

codeword_losses = Converters[Tensor]("Use a built-in decoder: call with_decoder with its name.")


def likelihood(code_book: Array, log_odds: Tensor) -> Tensor:
    return _sums(code_book, *logistic_losses(bounded(log_odds)))


def bounded(scores: Tensor) -> Tensor:
    return scores.graph.op("Clip", scores, -_LARGEST_SCORE, _LARGEST_SCORE)


def _sums(code_book: Array, on_plus: Tensor, on_minus: Tensor, weights: Any = None) -> Tensor:
    """Charge each non-zero entry its column's value for that sign."""
    codewords, columns = np.nonzero(code_book)
    n_codewords, n_columns = code_book.shape
    sides = columns + n_columns * (code_book[codewords, columns] < 0)
    values = np.ones(len(sides)) if weights is None else weights[codewords, columns]
    matrix = sparse.csr_array((values, (sides, codewords)), shape=(2 * n_columns, n_codewords))
    return product(on_plus.graph.concatenate([on_plus, on_minus]), matrix)


def _counts(decoder: Decoder) -> Array:
    return np.count_nonzero(decoder.code_book, axis=1).astype(float)


def _leads(decoder: Decoder, scores: Tensor) -> Tensor:
    """Return how many more of each codeword's entries are right than wrong."""
    return product(scores.sign(), sparse.csr_array(decoder.code_book).T)


@codeword_losses.register("decoder:likelihood")
def _likelihood(decoder: Decoder, scores: Tensor) -> Tensor:
    return likelihood(decoder.code_book, scores * float(decoder.scale))


@codeword_losses.register("decoder:vote")
def _vote(decoder: Decoder, scores: Tensor) -> Tensor:
    return (_counts(decoder) + _leads(decoder, scores)) / -2.0


@codeword_losses.register("decoder:libsvm-vote")
def _libsvm_vote(decoder: Any, scores: Tensor) -> Tensor:
    book = decoder.code_book
    is_plus = scores >= 0.0 if decoder.break_ties or len(book) == 2 else scores > 0.0
    wins = is_plus.astype(np.float64)
    votes = _sums(book, wins, 1.0 - wins)
    if not decoder.break_ties:
        return np.arange(len(book)) / (2 * len(book)) - votes
    margins = _sums(book, scores, -scores)
    return -votes - margins / (3.0 * (abs(margins) + 1.0))


@codeword_losses.register("decoder:hamming")
def _hamming(decoder: Decoder, scores: Tensor) -> Tensor:
    return (float(decoder.code_book.shape[1]) - _leads(decoder, scores)) / 2.0


@codeword_losses.register("decoder:attenuated-hamming")
def _attenuated_hamming(decoder: Decoder, scores: Tensor) -> Tensor:
    return (_counts(decoder) - _leads(decoder, scores)) / 2.0


@codeword_losses.register("decoder:inverse-hamming")
def _inverse_hamming(decoder: Any, scores: Tensor) -> Tensor:
    return _hamming(decoder, scores) @ decoder.minus_inverse


@codeword_losses.register("decoder:euclidean")
def _euclidean(decoder: Decoder, scores: Tensor) -> Tensor:
    return (abs(scores.sign()).sum() + _counts(decoder) - 2.0 * _leads(decoder, scores)).sqrt()


@codeword_losses.register("decoder:attenuated-euclidean")
def _attenuated_euclidean(decoder: Decoder, scores: Tensor) -> Tensor:
    signs = scores.sign()
    return _sums(decoder.code_book, (signs - 1.0) ** 2.0, (signs + 1.0) ** 2.0).sqrt()


@codeword_losses.register("decoder:laplacian")
def _laplacian(decoder: Decoder, scores: Tensor) -> Tensor:
    counts = _counts(decoder)
    return (counts + 2) / ((counts + _leads(decoder, scores)) / 2.0 + 1.0)


@codeword_losses.register("decoder:beta-density")
def _beta_density(decoder: Any, scores: Tensor) -> Tensor:
    table, level = decoder.table
    return scores.graph.take(table, _leads(decoder, scores).astype(np.int64) + level)


@codeword_losses.register("decoder:loss-based")
def _loss_based(decoder: Any, scores: Tensor) -> Tensor:
    n_columns = float(decoder.code_book.shape[1])
    return (_summed_loss(decoder, scores) + (n_columns - _counts(decoder)) / 2) / n_columns


@codeword_losses.register("decoder:loss-weighted")
def _loss_weighted(decoder: Any, scores: Tensor) -> Tensor:
    return _summed_loss(decoder, scores) / _counts(decoder)


@codeword_losses.register("decoder:performance-weighted", "decoder:recoded")
def _performance_weighted(decoder: Any, scores: Tensor) -> Tensor:
    scores = bounded(scores)
    return _sums(
        decoder.decoding_book, _exponential(scores), _exponential(-scores), decoder.weights
    )


@codeword_losses.register("decoder:learned")
def _learned(decoder: Any, scores: Tensor) -> Tensor:
    return (scores * (decoder.scale / 2)).tanh() @ -decoder.real_book.T


def _summed_loss(decoder: Any, scores: Tensor) -> Tensor:
    loss, scores = _BINARY_LOSSES[decoder.loss], bounded(scores)
    return _sums(decoder.code_book, loss(scores), loss(-scores))


def _exponential(margins: Tensor) -> Tensor:
    exponents = margins.clip(-_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    return (abs(margins - exponents) + 1.0) / 2.0 * (-exponents).exp()


_BINARY_LOSSES: dict[str, Callable[[Tensor], Tensor]] = {
    "hamming": lambda margins: (1.0 - margins.sign()) / 2.0,
    "linear": lambda margins: (1.0 - margins) / 2.0,
    "hinge": lambda margins: (1.0 - margins.at_most(1.0)) / 2.0,
    "exponential": _exponential,
    "logit": lambda margins: logistic_losses(margins)[0] / np.log(4),
    "binodeviance": lambda margins: logistic_losses(2.0 * margins)[0] / np.log(4),
    "quadratic": lambda margins: (1.0 - margins.clip(-1.0, 1.0)) ** 2.0 / 2.0,
}
