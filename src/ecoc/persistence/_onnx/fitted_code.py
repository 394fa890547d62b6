"""From column scores to answers and probabilities, as `ecoc.engine.DecodingStage` has them."""

from functools import cached_property

import numpy as np

from ecoc.decoding import Likelihood
from ecoc.engine import Calibration, FittedCode
from ecoc.persistence._onnx import coupling  # noqa: F401  It registers two decoders.
from ecoc.persistence._onnx.arithmetic import log1p, widen
from ecoc.persistence._onnx.columns import column_scores
from ecoc.persistence._onnx.decoders import codeword_losses, likelihood
from ecoc.persistence._onnx.graph import Tensor

_TIE = 1e-7
_EXACT_TIE = 1e-14


class Decoding:
    """The results of a fitted code for the features x. Each is traced when first asked for."""

    def __init__(self, code: FittedCode, x: Tensor) -> None:
        self._code, self._graph, self.scores = code, x.graph, column_scores(code.columns, x)
        self._couples = code.decoder.probabilistic and not isinstance(code.decoder, Likelihood)
        follows = code.calibration is not None and (code.calibration.decides or self._couples)
        self._deciding = code.calibration if follows else None
        codeword_losses.require(code.decoder)

    @cached_property
    def losses(self) -> Tensor:
        """One for each class, with ties settled; least is best."""
        log_losses = self._log_losses(self._deciding)
        if self._code.decoder.probabilistic:
            return self._ranked(log_losses)
        losses = self._per_class(codeword_losses(self._code.decoder, self.scores))
        excess, size = log_losses - log_losses.min(), abs(losses).max()
        size = self._graph.where(size.equals(0.0), 1.0, size.at_most(1.0))
        return self._ranked(losses + _TIE * size * (excess + 1.0) / (excess + 2.0))

    @cached_property
    def probabilities(self) -> Tensor:
        """Where the winner is not the most probable class, it shares with those that are."""
        code, graph = self._code, self._graph
        if code.decoder.probabilistic and self._deciding is code.calibration:
            return (-self.losses).softmax()
        shares = (-self._ranked(self._log_losses(code.calibration))).softmax()
        # The map of the losses is monotone, so alone it changes no winner.
        if code.decoder.probabilistic and code.calibration and code.calibration.slopes is None:
            return shares
        winners = self.losses.argmin().unsqueeze(1)
        is_pooled = shares >= graph.op("GatherElements", shares, winners, axis=1)
        weights = is_pooled.astype(np.float64)
        pooled = graph.where(is_pooled, (shares * weights).sum() / weights.sum(), shares)
        return graph.where(winners.equals(np.arange(code.n_classes)), pooled * (1 + 1e-12), pooled)

    def _log_losses(self, calibration: Calibration | None) -> Tensor:
        code, scores = self._code, self.scores
        if calibration is not None and calibration.slopes is not None:
            assert calibration.offsets is not None
            log_odds = scores * calibration.slopes + calibration.offsets
            if self._couples:
                scores = log_odds / float(code.decoder.scale)
                return self._per_class(codeword_losses(code.decoder, scores))
            losses = self._likelihood(log_odds, float(calibration.inverse_temperature))
        elif self._couples:
            losses = self._per_class(codeword_losses(code.decoder, scores))
        else:
            losses = self._likelihood(scores * code.scales, float(code.inverse_temperature))
        return losses if calibration is None else mapped_losses(calibration, losses)

    def _likelihood(self, log_odds: Tensor, inverse_temperature: float) -> Tensor:
        losses = likelihood(self._code.code_book, log_odds * inverse_temperature)
        return self._per_class(losses) / inverse_temperature

    def _per_class(self, losses: Tensor) -> Tensor:
        """A class has the loss of its best codeword."""
        classes = self._code.codeword_classes
        if np.array_equal(classes, np.arange(self._code.n_classes)):
            return losses
        own = [np.flatnonzero(classes == one) for one in range(self._code.n_classes)]
        padded = np.array([np.resize(codewords, max(map(len, own))) for codewords in own])
        widen(self._graph, padded.size)
        return losses.take(padded, axis=1).min(2, keepdims=False)

    def _ranked(self, losses: Tensor) -> Tensor:
        return losses + abs(losses) * (self._code.tie_ranks * _EXACT_TIE)


def mapped_losses(calibration: Calibration, losses: Tensor) -> Tensor:
    logarithms = log1p(losses.at_least(0.0))
    return float(calibration.linear) * losses + float(calibration.logarithmic) * logarithms
