"""A metric as plain data: a map of the features, after which plain distances suit the classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from ecoc._native.compiling import compiled_loop, plain
from ecoc._typing import Array, Matrix, is_sparse


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric:
    """Each output starts as one input x, and goes through these steps in turn.

    1. ``x - centre``, or ``asinh((x - centre) / spread)`` where the spread is above 0.
    2. For the first ``len(knots)`` outputs, the piecewise-linear map from `knots` to `levels`,
       which is level beyond the outer knots.
    3. Times the weight.
    4. The outputs in `mixed` are multiplied by `matrix`.
    """

    n_features: int
    #: The input of each output. Inputs of negligible weight have none.
    features: Array
    centre: Array
    spread: Array
    #: Of one shape. A row of `knots` never falls, and repeats its last value if it has too few.
    knots: Array
    levels: Array
    weights: Array
    mixed: Array
    matrix: Array
    #: Per input, its share of the distances among the training samples.
    importances: Array

    def __post_init__(self) -> None:
        if len(self.knots) > len(self.features) or self.knots.shape[1] < 2:
            raise ValueError("The knots do not match the metric's outputs.")

    def transform(self, X: Matrix) -> Matrix:
        """Map samples, each on its own. Sparse ones stay sparse if the metric only weighs."""
        if is_sparse(X):
            if self._only_weighs:
                return sparse.csr_matrix(
                    X[:, self.features] @ sparse.diags(self.weights), dtype=X.dtype
                )
            Z = X[:, self.features].toarray()
        else:
            Z = X.take(self.features, axis=1)
        Z = squashed(plain(Z), self.centre, self.spread)
        _map_rows(Z, *self._arrays, np.empty(len(self.mixed)))
        return Z.astype(X.dtype, copy=False) if X.dtype.kind == "f" else Z

    def with_features(self, like: Array) -> Self:
        """Append a 0/1 input for each entry of `like`, weighted as that existing 0/1 input is."""
        weights = np.zeros(self.n_features)
        weights[self.features] = self.weights
        added = np.arange(len(like))
        return replace(
            self,
            n_features=self.n_features + len(like),
            features=np.append(self.features, self.n_features + added),
            centre=np.append(self.centre, 0 * added),
            spread=np.append(self.spread, 0 * added),
            weights=np.append(self.weights, weights[like]),
            importances=np.append(self.importances, 0 * added),
        )

    def among(self, places: Array, n_features: int) -> Self:
        """Return the same map for wider samples, which hold its inputs at these places."""
        importances = np.zeros(n_features)
        importances[places] = self.importances
        features = places[self.features]
        return replace(self, n_features=n_features, features=features, importances=importances)

    def outputs_like(self, like: Array) -> Array:
        """Return the output of each of these inputs, or any output for one that has none."""
        return np.asarray((self.features == np.asarray(like)[:, None]).argmax(axis=1))

    @cached_property
    def _only_weighs(self) -> bool:
        return not (self.centre.any() or self.spread.any() or len(self.knots) or len(self.mixed))

    @cached_property
    def _arrays(self) -> tuple[Array, ...]:
        numbers = map(plain, (self.knots, self.levels, self.weights, self.matrix))
        return (*numbers, np.array(self.mixed, dtype=np.intp))


def squashed(Z: Array, centre: Array, spread: Array) -> Array:
    """Take the first step of a `Metric`, in place."""
    Z -= centre
    if spread.any():
        Z /= np.where(spread > 0, spread, 1)
        np.arcsinh(Z, out=Z, where=spread > 0)
    return Z


@compiled_loop
def _map_rows(
    Z: Array, knots: Array, levels: Array, weights: Array, matrix: Array, mixed: Array, sums: Array
) -> None:
    # Unlike BLAS, this gives a sample the same digits in any batch.
    for i in range(Z.shape[0]):
        for k in range(knots.shape[0]):
            value, piece = Z[i, k], 0
            for inner in range(1, knots.shape[1] - 1):
                piece += value > knots[k, inner]
            width = knots[k, piece + 1] - knots[k, piece]
            share = min(max((value - knots[k, piece]) / width, 0.0), 1.0) if width > 0 else 0.0
            Z[i, k] = levels[k, piece] + share * (levels[k, piece + 1] - levels[k, piece])
        for k in range(Z.shape[1]):
            Z[i, k] *= weights[k]
        for m in range(len(mixed)):
            sums[m] = 0.0
        for k in range(len(mixed)):
            value = Z[i, mixed[k]]
            for m in range(len(mixed)):
                sums[m] += value * matrix[k, m]
        for m in range(len(mixed)):
            Z[i, mixed[m]] = sums[m]
