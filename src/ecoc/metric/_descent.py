"""Stochastic gradient descent on a metric's parameters, a small batch of samples at a time."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ecoc._typing import Array
from ecoc.metric._objective import loo_gradient
from ecoc.metric._start import Sample

_BATCH_SIZE = 256
#: A random batch holds no more classes, so that each has several samples in it.
_BATCH_CLASSES = 32
#: Learning rates. All but the matrix are learned as logarithms.
_WEIGHT_RATE, _SLOPE_RATE, _MATRIX_RATE = 0.25, 0.2, 0.05
#: Precisions of Gaussian priors. They count for less the more samples there are.
_SLOPE_PRIOR, _MATRIX_PRIOR = 2.0, 10.0
#: It keeps the batch's kernel matrix well conditioned in float32.
_LEAST_RIDGE = 5e-3
#: The positions by which neighbours are found are refreshed after so many steps.
_STALE_STEPS = 8
#: Features are dropped if the error on so many batches rises by no more than this share.
_TRIAL_BATCHES, _TOLERATED_ERROR = 6, 0.003


class _Adam:
    """One block of parameters under Adam (Kingma and Ba, 2015).

    The denominator has a floor in proportion to the block's mean, so that a parameter with a
    faint gradient moves little.
    """

    def __init__(self, values: Array, floor: float = 0.1) -> None:
        self.values, self.floor, self.n_steps = values, floor, 0
        self.mean, self.square = np.zeros_like(values), np.zeros_like(values)

    def step(self, gradient: Array, rate: float) -> None:
        self.n_steps += 1
        self.mean += 0.3 * (gradient - self.mean)
        self.square += 0.05 * (gradient**2 - self.square)
        size = np.sqrt(self.square / (1 - 0.95**self.n_steps))
        size += self.floor * size.mean() + 1e-12
        self.values -= rate / (1 - 0.7**self.n_steps) * self.mean / size


class Descent:
    """Learns factors for the features Z, slopes for the pieces of the first few, and a matrix.

    `levels` are the values that those first features take at their knots.
    """

    def __init__(
        self, Z: Array, levels: Array, sample: Sample, kernel: str, rng: np.random.Generator
    ) -> None:
        self._sample, self._kernel, self._rng = sample, kernel, rng
        # Group mates would give each other's class away. A batch takes one sample of a group or,
        # if the groups are too few to fill it that way, the error leaves out whole groups.
        self._one_per_batch = self._left_out_whole = None
        if sample.groups is not None and (n_groups := sample.groups.max() + 1) < len(Z):
            if n_groups >= _BATCH_SIZE:
                self._one_per_batch = sample.groups
            elif n_groups > 1:
                self._left_out_whole = sample.groups
        self._rises = np.diff(levels)
        n_warped, n_pieces = self._rises.shape
        self._pieces = np.zeros((len(Z), n_warped), np.intp)
        for k in range(n_warped):
            self._pieces[:, k] = np.searchsorted(levels[k, 1:-1], Z[:, k]) + k * n_pieces
        self._along = (Z[:, :n_warped] - levels[:, :-1].ravel()[self._pieces]).astype(np.float32)
        self._Z = np.ascontiguousarray(Z - Z.mean(axis=0), np.float32)
        self._log_factors = _Adam(np.zeros(Z.shape[1]))
        self._log_slopes = _Adam(np.zeros(self._rises.shape))
        self._log_ridge = _Adam(np.log([0.15]))
        self._mixing = _Adam(np.zeros((0, 0)))
        self.mixed = np.empty(0, np.intp)
        self._error = 0.0

    @property
    def factors(self) -> Array:
        return np.asarray(np.exp(self._log_factors.values))

    @property
    def rises(self) -> Array:
        """How much each piece rises, before the factors."""
        return np.asarray(self._rises * np.exp(self._log_slopes.values))

    @property
    def matrix(self) -> Array:
        return np.asarray(np.eye(len(self.mixed)) + self._mixing.values)

    def start_mixing(self, most_features: int) -> None:
        """From now on, also learn a matrix over the features that vary most."""
        spreads = self._weighted(slice(None)).var(axis=0)
        self.mixed = np.sort(np.argsort(-spreads, kind="stable")[:most_features])
        self._mixing = _Adam(np.zeros((len(self.mixed),) * 2), floor=1.0)

    def run(self, n_steps: int) -> None:
        """Take so many steps, at a rate that falls over their second half."""
        is_mixing = bool(len(self.mixed))
        for step, batch in enumerate(self._batches(n_steps, 0 if is_mixing else n_steps // 4)):
            with suppress(np.linalg.LinAlgError):  # Rounding spoilt this batch's kernel matrix.
                self._step(batch, min(1.0, 2 * (1 - (step + 1) / n_steps) + 0.1), is_mixing)

    def fewest_features(self, subsets: list[Array]) -> Array | None:
        """Return the first of these masks of features that does as well as all features do."""
        batches = list(self._batches(_TRIAL_BATCHES, 0))

        def error(mask: Array | bool) -> float:
            return sum(self._gradient(one, self._weighted(one) * mask)[0] for one in batches)

        with suppress(np.linalg.LinAlgError):
            if limit := error(True) * (1 + _TOLERATED_ERROR):
                return next((mask for mask in subsets if error(mask) <= limit), None)
        return None

    def _batches(self, n_batches: int, first_local: int) -> Iterator[Array]:
        """Alternate random batches with batches of neighbours, and skip those of one class.

        A random batch is far sparser than the data, and alone would miss all fine structure.
        """
        n_samples = len(self._Z)
        for step in range(-first_local, n_batches - first_local):
            if n_samples > 2 * _BATCH_SIZE and step >= 0 and step % 2 == 0:
                if step % _STALE_STEPS == 0:
                    positions = self._mixed(self._weighted(slice(None)))
                offsets = positions - positions[self._rng.integers(n_samples)]
                other = np.sign(offsets) if self._kernel == "laplacian" else offsets
                batch = self._batch(np.einsum("ij,ij->i", offsets, other))
            else:
                batch = self._batch(self._random_priority())
            if np.ptp(self._sample.classes[batch]):
                yield batch

    def _random_priority(self) -> Array:
        """Return a random order which, given many classes, starts with the samples of a few."""
        classes = self._sample.classes
        priority = self._rng.random(len(classes))
        turns = self._rng.permutation(classes.max() + 1) // _BATCH_CLASSES
        return priority + turns[classes] if len(turns) > 2 * _BATCH_CLASSES else priority

    def _batch(self, priority: Array) -> Array:
        """Return the samples of the lowest `priority`."""
        if (groups := self._one_per_batch) is None:
            return np.argpartition(priority, min(_BATCH_SIZE, len(priority) - 1))[:_BATCH_SIZE]
        order = np.argsort(priority)
        return order[np.sort(np.unique(groups[order], return_index=True)[1])[:_BATCH_SIZE]]

    def _weighted(self, samples: Array | slice) -> Array:
        Z = self._Z[samples].copy()
        if n_warped := len(self._rises):
            pieces, rises = self._pieces[samples], self.rises
            starts, slopes = rises.cumsum(axis=1) - rises, np.exp(self._log_slopes.values)
            Z[:, :n_warped] = starts.take(pieces) + slopes.take(pieces) * self._along[samples]
        Z -= Z.mean(axis=0)
        Z *= self.factors.astype(np.float32)
        return Z

    def _mixed(self, Z: Array) -> Array:
        if len(self.mixed):
            Z = Z.copy()
            Z[:, self.mixed] = Z[:, self.mixed] @ self.matrix.astype(np.float32)
        return Z

    def _gradient(self, batch: Array, Z: Array) -> tuple[float, Array, float]:
        present, classes = np.unique(self._sample.classes[batch], return_inverse=True)
        Y = (classes[:, None] == np.arange(len(present))).astype(np.float32)
        weights = self._sample.weights[batch]
        weights = (weights / weights.max()).astype(np.float32)  # Or all might round to zero.
        ridge = float(np.exp(self._log_ridge.values[0])) + _LEAST_RIDGE
        groups = None if self._left_out_whole is None else self._left_out_whole[batch]
        Y -= Y.mean(axis=0)
        return loo_gradient(self._mixed(Z), Y, weights, ridge, self._kernel, groups)

    def _step(self, batch: Array, rate: float, is_mixing: bool) -> None:
        Z = self._weighted(batch)
        error, by_sample, by_ridge = self._gradient(batch, Z)

        # Descending on the error's logarithm lets clean data outweigh the priors sooner.
        self._error += (0.2 if self._error else 1.0) * (error - self._error)
        by_sample /= self._error + 1e-6
        if is_mixing:
            by_matrix = Z[:, self.mixed].T @ by_sample[:, self.mixed]
            by_sample[:, self.mixed] = by_sample[:, self.mixed] @ self.matrix.T.astype(np.float32)
            prior = _MATRIX_PRIOR / len(self._Z) * self._mixing.values
            self._mixing.step(by_matrix + prior, rate * _MATRIX_RATE)
            rate /= 2
        elif len(self._rises):
            prior = _SLOPE_PRIOR / len(self._Z) * self._log_slopes.values
            self._log_slopes.step(self._by_slopes(batch, by_sample) + prior, rate * _SLOPE_RATE)
        self._log_factors.step(np.einsum("ij,ij->j", by_sample, Z), rate * _WEIGHT_RATE)
        self._log_ridge.step(np.array([by_ridge / (self._error + 1e-6)]), rate * _WEIGHT_RATE)

    def _by_slopes(self, batch: Array, by_sample: Array) -> Array:
        """A steeper piece lifts the samples beyond it by its rise, and those on it by a part."""
        shape, pieces = self._rises.shape, self._pieces[batch].ravel()
        pulls = by_sample[:, : shape[0]] * self.factors[: shape[0]]
        on = np.bincount(pieces, pulls.ravel(), self._rises.size).reshape(shape)
        partly = np.bincount(pieces, (pulls * self._along[batch]).ravel(), self._rises.size)
        beyond = on.sum(axis=1, keepdims=True) - on.cumsum(axis=1)
        slopes = np.exp(self._log_slopes.values)
        return np.asarray(slopes * (beyond * self._rises + partly.reshape(shape)))
