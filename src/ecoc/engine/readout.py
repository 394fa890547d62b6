"""From column scores to class losses, answers and probabilities."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from ecoc._typing import Array
from ecoc.decoding import Decoder, get_decoder
from ecoc.decoding.likelihood import Likelihood
from ecoc.decoding.shapes import is_tree
from ecoc.engine.calibration import Calibration
from ecoc.engine.sharpening import likelihood_scale, pair_emphasis

# Losses this close are tied, and the margins decide. Closer still, the order of precedence does.
_TIE = 1e-7
_EXACT_TIE = 1e-14


@dataclass(frozen=True, eq=False, kw_only=True)
class Readout:
    """A decoder, with all else that turns its row losses into one consistent answer.

    Ties never depend on the classes' names: they go to the class whose margins are better, and
    where those tie too, to the class with the lower `precedence`.
    """

    #: Bound to the code book and, if it learns, fitted.
    decoder: Decoder
    row_classes: Array
    #: A rank for each class.
    precedence: Array
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        n_rows, n_columns = self.decoder.code_book.shape
        classes = set(self.row_classes.tolist())
        if len(self.row_classes) != n_rows or classes != set(range(len(self.precedence))):
            raise ValueError("The code book's rows do not match the classes.")
        if self.calibration is not None and len(self.calibration.slopes) != n_columns:
            raise ValueError("The calibration does not match the code book's columns.")

    def with_decoder(self, decoder: object) -> Self:
        """Swap the decoder. One that learns must then be fitted, by `learn`."""
        bound = get_decoder(decoder).bind(self.decoder.code_book, self.decoder.scale)
        return replace(self, decoder=bound)

    def learn(self, scores: Array, rows: Array, weights: Array | None) -> Self:
        """Fit the decoder on samples' scores and their true code-book rows."""
        return replace(self, decoder=self.decoder.fit(scores, rows, weights))

    def losses(self, scores: Array) -> Array:
        """Return one loss per sample and class, with ties settled; least is best."""
        if self.decoder.probabilistic:
            return self._ranked(self._log_losses(scores, self._deciding))
        return self._settled(self._per_class(self.decoder.losses(scores)), scores)

    def classify(self, scores: Array) -> Array:
        """Return the index of the class of least loss, without settling ties that cannot matter."""
        if self._is_plain_likelihood:
            winners = self._likelihood(self._sharpening).clear_winners(scores)
            if winners is not None:
                return winners if self._rows_are_classes else self.row_classes[winners]
        if self.decoder.probabilistic:
            losses = self._log_losses(scores, self._deciding, least_only=True)
            return np.asarray(self._ranked(losses).argmin(axis=1))
        losses = self._per_class(self.decoder.losses(scores))
        least = losses.min(axis=1, keepdims=True)
        tied = (losses <= least + _TIE * (2 + np.abs(least))).sum(axis=1) > 1
        if tied.any():
            losses[tied] = self._settled(losses[tied], scores[tied])
        return np.asarray(losses.argmin(axis=1))

    def probabilities(self, scores: Array) -> Array:
        """Return class probabilities whose largest is that of the class `classify` gives."""
        losses = self._ranked(self._log_losses(scores, self.calibration))
        same = self.decoder.probabilistic and self._deciding is self.calibration
        winners = losses.argmin(axis=1) if same else self.classify(scores)
        return _with_winners_on_top(softmax(-losses, axis=1), winners)

    def likelihood(self, scores: Array, sharpening: float, *, least_only: bool = False) -> Array:
        """Return ``likelihood(sharpening * scores) / sharpening`` for each class.

        With `least_only`, the losses of classes that cannot win may be mere lower bounds.
        """
        decoder = self._likelihood(sharpening)
        losses = self._per_class((decoder.least_losses if least_only else decoder.losses)(scores))
        return np.divide(losses, sharpening, out=losses) if sharpening > 1 else losses

    def tree_scale(self) -> float | None:
        """Return the scale of the scores, if answers go by the plain likelihood of a tree."""
        plain = self._is_plain_likelihood and self._rows_are_classes
        if not (plain and is_tree(self.decoder.code_book)):
            return None
        return self.decoder.scale * self._sharpening

    def likeliest_rows(self, scores: Array, classes: Array) -> Array:
        """Place each sample of a known class in the subclass that suits its scores best."""
        if self._rows_are_classes:
            return classes
        own = self.row_classes == classes[:, None]
        return np.asarray(
            np.where(own, self._likelihood(1.0).losses(scores), np.inf).argmin(axis=1)
        )

    def _log_losses(
        self, scores: Array, calibration: Calibration | None, *, least_only: bool = False
    ) -> Array:
        """Return minus the classes' log-probabilities, up to a constant per sample."""
        if calibration is not None:
            scores = calibration.apply(scores)
        if self._couples:
            return self._per_class(self.decoder.losses(scores))
        if calibration is None and self._emphasis is not None:
            scores = scores * self._emphasis
        sharpening = self._sharpening if calibration is None else calibration.sharpening
        losses = self.likelihood(scores, sharpening, least_only=least_only)
        return losses if calibration is None else calibration.temper(losses)

    def _likelihood(self, sharpening: float) -> Likelihood:
        if sharpening not in self._likelihoods:
            scale = self.decoder.scale * sharpening
            self._likelihoods[sharpening] = Likelihood().bind(self.decoder.code_book, scale)
        return self._likelihoods[sharpening]

    def _per_class(self, row_losses: Array) -> Array:
        if self._rows_are_classes:
            return row_losses
        order, starts = self._rows_by_class
        return np.minimum.reduceat(row_losses.take(order, axis=1), starts, axis=1)

    def _settled(self, losses: Array, scores: Array) -> Array:
        doubt = self._log_losses(scores, self._deciding)
        doubt -= doubt.min(axis=1, keepdims=True)
        # A user's decoder may give tiny losses, whose differences are still not ties.
        size = np.abs(losses).max(axis=1, keepdims=True)
        size[(size == 0) | (size > 1)] = 1
        return self._ranked(losses + _TIE * size * (1 + doubt) / (2 + doubt))

    def _ranked(self, losses: Array) -> Array:
        losses += np.abs(losses) * self._handicaps
        return losses

    @property
    def _is_plain_likelihood(self) -> bool:
        return isinstance(self.decoder, Likelihood) and self._deciding is None

    @cached_property
    def _handicaps(self) -> Array:
        return self.precedence * _EXACT_TIE

    @cached_property
    def _likelihoods(self) -> dict[float, Likelihood]:
        return {}

    @cached_property
    def _sharpening(self) -> float:
        return likelihood_scale(self.decoder.code_book, self.decoder.scale) / self.decoder.scale

    @cached_property
    def _emphasis(self) -> Array | None:
        return pair_emphasis(self.decoder.code_book, self.decoder.scale)

    @cached_property
    def _couples(self) -> bool:
        """Whether the decoder makes class probabilities in a way of its own."""
        return self.decoder.probabilistic and not isinstance(self.decoder, Likelihood)

    @cached_property
    def _deciding(self) -> Calibration | None:
        """The calibration, if answers follow it."""
        follows = self.calibration is not None and (self.calibration.decides or self._couples)
        return self.calibration if follows else None

    @cached_property
    def _rows_are_classes(self) -> bool:
        return self.row_classes.tolist() == list(range(len(self.precedence)))

    @cached_property
    def _rows_by_class(self) -> tuple[Array, Array]:
        order = np.argsort(self.row_classes, kind="stable")
        return order, np.searchsorted(self.row_classes[order], np.arange(len(self.precedence)))


def _with_winners_on_top(probabilities: Array, winners: Array) -> Array:
    """Where a winner is not the most probable class, let it share with those that are."""
    beaten = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    if len(beaten):
        rows, own = probabilities[beaten], (np.arange(len(beaten)), winners[beaten])
        pooled = rows >= rows[own][:, None]
        rows = np.where(pooled, rows.mean(axis=1, where=pooled, keepdims=True), rows)
        rows[own] *= 1 + 1e-12
        probabilities[beaten] = rows
    return probabilities
