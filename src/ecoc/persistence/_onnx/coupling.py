"""The decoders `kl` and `qp`, with the sweeps of `ecoc.decoding`, on all samples at once.

Here the samples lie along the last axis, so that a codeword's probabilities are one row.
"""

from collections.abc import Callable

import numpy as np

from ecoc._typing import Array
from ecoc.decoding import Decoder, is_tree
from ecoc.persistence._onnx.arithmetic import widen
from ecoc.persistence._onnx.decoders import codeword_losses, likelihood
from ecoc.persistence._onnx.graph import Tensor

_LARGEST_LOG_ODDS = 20.0
_LEAST_PROBABILITY = 1e-14
_TOLERANCE = 1e-8
_MOST_SWEEPS = 1000

#: Maps the probabilities to better ones, and to the size of each sample's longest step.
_Sweep = Callable[[Tensor], tuple[Tensor, Tensor]]


@codeword_losses.register("decoder:kl")
def _kullback_leibler(decoder: Decoder, scores: Tensor) -> Tensor:
    return _coupled(decoder, scores, _divergence_sweep)


@codeword_losses.register("decoder:qp")
def _least_squares(decoder: Decoder, scores: Tensor) -> Tensor:
    return _coupled(decoder, scores, _squares_sweep)


def _coupled(
    decoder: Decoder, scores: Tensor, make_sweep: Callable[[Array, Tensor, Tensor], _Sweep]
) -> Tensor:
    book, graph, log_odds = decoder.code_book, scores.graph, scores * float(decoder.scale)
    if is_tree(book):
        return likelihood(book, log_odds)
    log_odds = log_odds.clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS)
    start = (-likelihood(book, log_odds)).softmax().transposed()
    odds = log_odds.transposed().exp()
    minus = 1.0 / (odds + 1.0)
    sweep = make_sweep(book, odds * minus, minus)
    widen(graph, 16 * book.shape[1])  # The sweeps are quicker on what stays in the cache.

    def body(_: Tensor, p: Tensor, live: Tensor) -> list[Tensor]:
        # A sample that has settled stays still, so its answer does not depend on the others.
        better, change = sweep(p)
        still_live = live & (change > _TOLERANCE)
        return [still_live.any(), graph.where(live, better, p), still_live]

    p, _ = graph.loop(_MOST_SWEEPS, body, start, start.sum(0) > 0.0)
    return -(p / p.sum(0)).at_least(_LEAST_PROBABILITY).log().transposed()


def _with_row(p: Tensor, codeword: Tensor, values: Tensor) -> Tensor:
    return p.graph.op("ScatterND", p, codeword.reshape([1, 1]), values)


def _sides(book: Array, like: Tensor) -> tuple[Tensor, Tensor]:
    return like.graph.tensor((book > 0).astype(float)), like.graph.tensor((book < 0).astype(float))


def _divergence_sweep(book: Array, plus: Tensor, minus: Tensor) -> _Sweep:
    graph, (on_plus, on_minus) = plus.graph, _sides(book, plus)
    both = graph.concatenate([on_plus, on_minus])
    beliefs, opposed = graph.concatenate([plus, minus], 0), graph.concatenate([minus, plus], 0)
    opposites = np.roll(np.arange(2 * book.shape[1]), book.shape[1])

    def move(codeword: Tensor, p: Tensor, masses: Tensor, change: Tensor) -> list[Tensor | bool]:
        at = codeword.reshape([1])
        own, sides, others = p.take(at), both.take(at), masses.take(opposites)
        lightness, share = 1.0 / masses.at_least(own), 1.0 / (masses + others)
        pulls = beliefs * others.at_least(_LEAST_PROBABILITY) * lightness * share
        up, down, decline = sides @ pulls, sides @ (opposed * share), sides @ (pulls * lightness)
        step = ((up / down - 1.0) * up / decline).at_least(_LEAST_PROBABILITY - own)
        size = abs(step) / (own + abs(step)).sqrt()
        p = _with_row(p, codeword, (own + step).at_least(_LEAST_PROBABILITY))
        return [True, p, masses + sides.transposed() * step, change.at_least(size)]

    def sweep(p: Tensor) -> tuple[Tensor, Tensor]:
        total = p.sum(0)
        p = (p / total).at_least(_LEAST_PROBABILITY)
        p, _, change = graph.loop(len(book), move, p, both.transposed() @ p, total * 0.0)
        return p, change

    return sweep


def _squares_sweep(book: Array, plus: Tensor, minus: Tensor) -> _Sweep:
    graph, (on_plus, on_minus) = plus.graph, _sides(book, plus)
    curvatures = on_plus @ (minus * minus) + on_minus @ (plus * plus)

    def move(
        codeword: Tensor, p: Tensor, residuals: Tensor, total: Tensor, change: Tensor
    ) -> list[Tensor | bool]:
        at = codeword.reshape([1])
        slopes = on_plus.take(at).transposed() * minus - on_minus.take(at).transposed() * plus
        objective, slope = (residuals * residuals).sum(0), (slopes * residuals).sum(0)
        step = ((objective / total - slope) / curvatures.take(at)).at_least(-p.take(at))
        p = _with_row(p, codeword, p.take(at) + step)
        return [True, p, residuals + slopes * step, total + step, change.at_least(abs(step))]

    def sweep(p: Tensor) -> tuple[Tensor, Tensor]:
        residuals = (on_plus.transposed() @ p) * minus - (on_minus.transposed() @ p) * plus
        total = p.sum(0)
        p, _, total, change = graph.loop(len(book), move, p, residuals, total, total * 0.0)
        return p / total, change

    return sweep
