"""From column scores to class losses, answers and probabilities."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ecoc._typing import Array
from ecoc.decoding import Decoder, DecoderLike, Likelihood, get_decoder
from ecoc.engine._calibration import Calibration, probabilities_of

# Losses this close are tied, and the likelihood decides. Closer still, `tie_ranks` do.
_TIE = 1e-7
_EXACT_TIE = 1e-14


@dataclass(frozen=True, eq=False, kw_only=True)
class DecodingStage:
    """All of a fitted code but its columns. Its methods take scores of shape (n, n_columns).

    A codeword's likelihood loss is the sum, over its non-zero entries m, of
    ``log(1 + exp(-b * m * log_odds)) / b``, where b is the inverse temperature. A class has the
    loss of its best codeword. Whatever the decoder, this loss settles ties, and it gives the
    probabilities unless the decoder has its own.
    """

    #: int8 entries -1, 0 and +1, of shape (n_codewords, n_columns).
    code_book: Array
    #: The class index of each codeword. A class has several if it was split into subclasses.
    codeword_classes: Array
    #: Of classes that tie exactly, that of the lowest rank wins. Their names play no part.
    tie_ranks: Array
    #: Per column, the log-odds that one unit of uncalibrated score is worth.
    scales: Array
    inverse_temperature: float
    #: Bound to the code book and, if it learns, fitted.
    decoder: Decoder
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        n_codewords, n_columns = self.code_book.shape
        classes = self.codeword_classes.tolist()
        if len(classes) != n_codewords or set(classes) != set(range(self.n_classes)):
            raise ValueError("The codewords do not match the classes.")
        if self.decoder.code_book.shape != self.code_book.shape:
            raise ValueError("The decoder does not match the code book.")
        slopes = None if self.calibration is None else self.calibration.slopes
        if self.scales.shape != (n_columns,) or (slopes is not None and len(slopes) != n_columns):
            raise ValueError("The scales or the calibration do not match the code book's columns.")

    @property
    def n_classes(self) -> int:
        return len(self.tie_ranks)

    def with_decoder(self, decoder: DecoderLike) -> Self:
        """Swap the decoder. One that learns then needs `with_fitted_decoder`."""
        bound = get_decoder(decoder).bind(self.code_book, self.decoder.scale)
        return replace(self, decoder=bound)

    def with_fitted_decoder(self, scores: Array, codewords: Array, weights: Array | None) -> Self:
        """Fit the decoder on samples' scores and the indices of their true codewords."""
        return replace(self, decoder=self.decoder.fit(scores, codewords, weights))

    def with_calibration(self, calibration: Calibration | None) -> Self:
        return replace(self, calibration=calibration)

    def losses(self, scores: Array) -> Array:
        """Return the decoder's loss for each sample and class, ties settled; least is best."""
        if self.decoder.probabilistic:
            return self._ranked(self.log_losses(scores, self._deciding))
        return self._settled(self._per_class(self.decoder.losses(scores)), scores)

    def classify(self, scores: Array) -> Array:
        """Return ``losses(scores).argmin(axis=1)``, doing only what could change that."""
        if isinstance(self.decoder, Likelihood):
            winners = self._clear_winners(scores)
            classes, unclear = self.codeword_classes[winners], winners < 0
        elif self.decoder.probabilistic:
            return np.asarray(self.losses(scores).argmin(axis=1))
        else:
            losses = self._per_class(self.decoder.losses(scores))
            classes, least = losses.argmin(axis=1), losses.min(axis=1, keepdims=True)
            unclear = (losses <= least + _TIE * (2 + np.abs(least))).sum(axis=1) > 1
        if unclear.any():
            classes[unclear] = self.losses(scores[unclear]).argmin(axis=1)
        return np.asarray(classes)

    def probabilities(self, scores: Array) -> Array:
        """Return class probabilities whose largest is that of the class `classify` gives."""
        losses = self._ranked(self.log_losses(scores, self.calibration))
        same = self.decoder.probabilistic and self._deciding is self.calibration
        winners = losses.argmin(axis=1) if same else self.classify(scores)
        return _with_winners_on_top(probabilities_of(losses), winners)

    def log_losses(self, scores: Array, calibration: Calibration | None = None) -> Array:
        """Return minus the classes' log-probabilities, up to a constant per sample."""
        if calibration is not None and calibration.slopes is not None:
            log_odds = calibration.log_odds(scores)
            if self._couples:
                return self._per_class(self.decoder.losses(log_odds / self.decoder.scale))
            losses = self.likelihood_losses(log_odds, calibration.inverse_temperature)
        elif self._couples:
            losses = self._per_class(self.decoder.losses(scores))
        else:
            losses = self.likelihood_losses(scores, self.inverse_temperature, self.scales)
        return losses if calibration is None else calibration.map_losses(losses)

    def likelihood_losses(
        self, scores: Array, inverse_temperature: float, scales: Array | float = 1.0
    ) -> Array:
        """Return each class's likelihood loss for the log-odds ``scores * scales``."""
        losses = self._per_class(self._likelihood.losses(scores * (scales * inverse_temperature)))
        return np.divide(losses, inverse_temperature, out=losses)

    def likeliest_codewords(self, scores: Array, classes: Array) -> Array:
        """Place each sample of a known class in the subclass that suits its scores best."""
        if self._codewords_are_classes:
            return classes
        own = self.codeword_classes == classes[:, None]
        losses = self._likelihood.losses(scores * self.decoder.scale)
        return np.asarray(np.where(own, losses, np.inf).argmin(axis=1))

    def _clear_winners(self, scores: Array) -> Array:
        calibration = self._deciding
        if calibration is None or calibration.slopes is None:
            return self._likelihood.clear_winners(scores, self.scales * self.inverse_temperature)
        factors = np.full(len(self.scales), calibration.inverse_temperature)
        return self._likelihood.clear_winners(calibration.log_odds(scores), factors)

    def _per_class(self, codeword_losses: Array) -> Array:
        if self._codewords_are_classes:
            return codeword_losses
        order, starts = self._codewords_by_class
        return np.minimum.reduceat(codeword_losses.take(order, axis=1), starts, axis=1)

    def _settled(self, losses: Array, scores: Array) -> Array:
        excess = self.log_losses(scores, self._deciding)
        excess -= excess.min(axis=1, keepdims=True)
        # A user's decoder may give tiny losses, whose differences are still not ties.
        size = np.abs(losses).max(axis=1, keepdims=True)
        size[(size == 0) | (size > 1)] = 1
        return self._ranked(losses + _TIE * size * (1 + excess) / (2 + excess))

    def _ranked(self, losses: Array) -> Array:
        losses += np.abs(losses) * (self.tie_ranks * _EXACT_TIE)
        return losses

    @cached_property
    def _likelihood(self) -> Likelihood:
        return Likelihood(code_book=self.code_book)

    @property
    def _couples(self) -> bool:
        """Whether the decoder makes class probabilities in a way of its own."""
        return self.decoder.probabilistic and not isinstance(self.decoder, Likelihood)

    @property
    def _deciding(self) -> Calibration | None:
        """The calibration, if answers follow it."""
        follows = self.calibration is not None and (self.calibration.decides or self._couples)
        return self.calibration if follows else None

    @cached_property
    def _codewords_are_classes(self) -> bool:
        return self.codeword_classes.tolist() == list(range(self.n_classes))

    @cached_property
    def _codewords_by_class(self) -> tuple[Array, Array]:
        order = np.argsort(self.codeword_classes, kind="stable")
        return order, np.searchsorted(self.codeword_classes[order], np.arange(self.n_classes))


def _with_winners_on_top(probabilities: Array, winners: Array) -> Array:
    """Where a winner is not the most probable class, let it share with those that are."""
    beaten = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    if len(beaten):
        shares, own = probabilities[beaten], (np.arange(len(beaten)), winners[beaten])
        pooled = shares >= shares[own][:, None]
        shares = np.where(pooled, shares.mean(axis=1, where=pooled, keepdims=True), shares)
        shares[own] *= 1 + 1e-12
        probabilities[beaten] = shares
    return probabilities
