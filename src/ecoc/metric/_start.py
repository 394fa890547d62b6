"""Where learning starts: a bounded sample of the data, and a metric from each feature alone."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from scipy import sparse

from ecoc._typing import Array, Matrix, is_sparse
from ecoc.metric._metric import Metric, squashed

Scaling = Literal["none", "standard", "robust", "quantile"]

_MOST_SAMPLES, _LEAST_SAMPLES, _MOST_CELLS = 8192, 512, 2**23
_N_PIECES = 16
#: A feature starts with this share of the mean squared weight even if alone it tells nothing,
#: since it may matter together with others.
_LEAST_RELEVANCE = 0.3


@dataclass(frozen=True, eq=False)
class Sample:
    """Distinct labelled samples, in an order that depends on their values alone."""

    X: Matrix
    classes: Array
    weights: Array
    groups: Array | None

    @classmethod
    def of(
        cls,
        X: Matrix,
        classes: Array,
        weights: Array | None,
        groups: Array | None,
        rng: np.random.Generator,
    ) -> Self:
        weights = np.ones(len(classes)) if weights is None else weights
        kept = np.flatnonzero(weights)
        size = int(
            np.clip(_MOST_CELLS * X.shape[0] / max(X.size, 1), _LEAST_SAMPLES, _MOST_SAMPLES)
        )
        if len(kept) > size:
            # Each class keeps its share, and the first few of each come before all others.
            kept = rng.permutation(kept)
            kept = kept[np.argsort(classes[kept], kind="stable")]
            counts = np.bincount(classes[kept])
            ranks = np.arange(len(kept)) - np.repeat(np.cumsum(counts) - counts, counts)
            kept = kept[np.argsort((ranks - 4) / np.repeat(counts, counts), kind="stable")[:size]]
        X = X[kept].astype(np.float64)
        # A copy would predict its twin perfectly under any metric, so copies become weights.
        pairs = _fingerprints(X) + 1j * classes[kept]
        _, first, copies = np.unique(pairs, return_index=True, return_inverse=True)
        summed = np.bincount(copies, weights[kept])
        kept = kept[first]
        return cls(
            X[first],
            np.unique(classes[kept], return_inverse=True)[1],
            summed / summed.mean(),
            None if groups is None else np.unique(groups[kept], return_inverse=True)[1],
        )


def _fingerprints(X: Matrix) -> Array:
    """Return a number for each sample that only its copies share."""
    factors = np.random.default_rng(0).uniform(1, 2, X.shape[1])
    # In a plain sum, a feature of huge values would round the others away.
    mantissas, exponents = np.frexp(X.data if is_sparse(X) else X)
    values = mantissas + np.pi * exponents
    if is_sparse(X):
        return np.asarray(sparse.csr_array((values, X.indices, X.indptr), X.shape) @ factors)
    return np.asarray((values * factors).sum(axis=1))


def scaling_metric(sample: Sample, scaling: Scaling, numeric: Array | None) -> Metric:
    """Scale the `numeric` features, by default those of over two values, and leave the rest.

    "standard" gives z-scores. "robust" first takes asinh((x - median) / (2 * interquartile
    range)), which is linear for the bulk and logarithmic for outliers. "quantile" then moves the
    values halfway to their ranks.
    """
    X, n_features = sample.X, sample.X.shape[1]
    centre, spread, weights = np.zeros(n_features), np.zeros(n_features), np.ones(n_features)
    features, knots, levels = np.arange(n_features), np.empty((0, 2)), np.empty((0, 2))
    if scaling != "none" and not is_sparse(X):
        low, high = X.min(axis=0), X.max(axis=0)
        is_scaled = ((low < X) & (high > X)).any(axis=0) if numeric is None else numeric
        is_binary = ~is_scaled & (low < high) & (numeric is None)
        weights[is_binary] = 1 / (high - low)[is_binary]
        scaled = np.flatnonzero(is_scaled & (low < high))
        features = np.concatenate([scaled, np.setdiff1d(features, scaled)])
        Z, weights, n = X.take(scaled, axis=1), weights[features], len(scaled)

        quantiles, ranks = _quantiles(Z, sample.weights)
        lower, centre[:n], upper = quantiles[:, _N_PIECES // 4 : -1 : _N_PIECES // 4].T
        if scaling != "standard":
            deviation = np.average(np.abs(Z - centre[:n]), axis=0, weights=sample.weights)
            spread[:n] = 2 * np.where(upper > lower, upper - lower, deviation)
        weights[:n] = 1 / _deviations(squashed(Z, centre[:n], spread[:n]), sample.weights)
        if scaling == "quantile":
            knots = squashed(quantiles.T.copy(), centre[:n], spread[:n]).T
            levels = (knots * weights[:n, None] + (ranks - 0.5) * np.sqrt(12)) / 2
            weights[:n] = 1
    return Metric(
        n_features=n_features,
        features=features,
        centre=centre,
        spread=spread,
        knots=knots,
        levels=levels,
        weights=weights,
        mixed=np.empty(0, np.intp),
        matrix=np.empty((0, 0)),
        importances=np.full(n_features, 1 / n_features),
    )


def relevance(Z: Matrix, sample: Sample) -> Array:
    """Return a factor for each feature, from the share of its variance between the classes."""
    shares = sample.weights / sample.weights.sum()
    by_class = sparse.csr_array((shares, (sample.classes, np.arange(len(shares)))))
    sums, means = by_class @ Z, shares @ Z
    squares = sums.power(2) if is_sparse(sums) else sums**2
    between = (1 / np.bincount(sample.classes, shares)) @ squares - means**2
    total = shares @ (Z.power(2) if is_sparse(Z) else Z**2) - means**2
    by_chance = sample.classes.max() / len(shares)
    explained = np.maximum(
        between / np.where(total > 1e-12 * means**2, total, np.inf) - by_chance, 0
    )
    relative = explained / explained.mean() if explained.any() else 1 + explained
    return np.asarray(np.sqrt(_LEAST_RELEVANCE + (1 - _LEAST_RELEVANCE) * relative))


def _quantiles(Z: Array, weights: Array) -> tuple[Array, Array]:
    """Return each feature's quantiles, least and greatest value included, and their mid-ranks."""
    wanted = np.linspace(0, 1, _N_PIECES + 1)
    quantiles, ranks = np.empty((2, Z.shape[1], _N_PIECES + 1))
    for k, values in enumerate(Z.T):
        distinct, places = np.unique(values, return_inverse=True)
        shares = np.bincount(places, weights) / weights.sum()
        below = shares.cumsum()
        found = np.searchsorted(below, wanted - 1e-9)
        quantiles[k], ranks[k] = distinct[found], (below - shares / 2)[found]
    return quantiles, ranks


def _deviations(Z: Array, weights: Array) -> Array:
    unit = np.abs(Z).max(axis=0)  # Squares of huge or tiny values would overflow or vanish.
    shares, Z = weights / weights.sum(), Z / unit
    return np.asarray(unit * np.sqrt(shares @ (Z - shares @ Z) ** 2))
