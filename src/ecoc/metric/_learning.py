"""From labelled samples to a metric, at a cost that is bounded whatever their number."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy import sparse

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, Matrix
from ecoc.metric._descent import Descent
from ecoc.metric._metric import Metric
from ecoc.metric._objective import pairwise_distances
from ecoc.metric._start import Sample, Scaling, relevance, scaling_metric

MetricKind = Literal["diagonal", "full"]

#: Of more features, only the most relevant are learned. The matrix mixes fewer still.
_MOST_LEARNED, _MOST_MIXED = 1024, 48
#: The features that are dropped make up no more than this share of a distance, together.
_NEGLIGIBLE = 0.015


def learn_metric(
    X: Matrix,
    classes: Array,
    weights: Array | None = None,
    groups: Array | None = None,
    *,
    kind: MetricKind,
    kernel: str,
    scaling: Scaling,
    numeric: Array | None,
    n_steps: int,
    seed: int,
) -> Metric:
    """Return a metric under which `kernel` with gamma = 1 predicts each sample from the others."""
    rng = np.random.default_rng(seed)
    with single_threaded_blas():
        sample = Sample.of(X, classes, weights, groups, rng)
        metric = scaling_metric(sample, scaling, numeric)
        Z = metric.transform(sample.X)
        factors = relevance(Z, sample)
        learned = np.sort(np.argsort(-factors, kind="stable")[:_MOST_LEARNED])
        warped = learned[learned < len(metric.knots)]
        Z = _dense(Z[:, learned]) * factors[learned]
        unit = _unit(Z, kernel, rng)
        levels = metric.levels[warped] * factors[warped, None] * unit

        descent = Descent(Z * unit, levels, sample, kernel, rng)
        descent.run(n_steps)
        if kind == "full" and not sparse.issparse(X):
            descent.start_mixing(_MOST_MIXED)
            descent.run(n_steps // 2)

        # The features that were not learned fare as the less useful of those that were.
        changes = np.full(len(factors), np.quantile(descent.factors, 0.25))
        changes[learned] = descent.factors
        levels = metric.levels.copy()
        rises = descent.rises / (factors[warped, None] * unit)
        levels[warped, 1:] = levels[warped, :1] + rises.cumsum(axis=1)
        metric = replace(metric, levels=levels, weights=metric.weights * factors * changes * unit)
        return _completed(
            metric, learned[descent.mixed], descent.matrix, sample, kernel, factors > 1
        )


def _dense(Z: Matrix) -> Array:
    return np.asarray(Z.toarray() if sparse.issparse(Z) else Z)


def _unit(Z: Array, kernel: str, rng: np.random.Generator) -> float:
    """Return the factor at which a typical kernel value is exp(-1/2)."""
    few = Z[rng.permutation(len(Z))[:200]]
    few = few - few.mean(axis=0)
    if not (peak := float(np.abs(few).max())):
        return 1.0
    typical = 2 * float(pairwise_distances((few / peak).astype(np.float32), kernel).mean())
    return float(typical ** (-0.5 if kernel == "rbf" else -1) / peak)


def _completed(
    metric: Metric, mixed: Array, matrix: Array, sample: Sample, kernel: str, is_relevant: Array
) -> Metric:
    """Add the matrix and the importances, and drop the features that count for next to nothing."""
    Z, gains = metric.transform(sample.X), np.ones(len(metric.features))
    gains[mixed] = np.linalg.norm(matrix, axis=1)
    # Differences between random pairs of samples show what each feature adds to a distance.
    power, other = (
        1 if kernel == "laplacian" else 2,
        np.random.default_rng(0).permutation(Z.shape[0]),
    )
    differences = abs(Z - Z[other])
    parts = differences.power(power) if sparse.issparse(Z) else differences**power
    shares = sample.weights @ parts * gains**power
    # A feature that is rarely set adds little on average, but may be all that marks a rare class.
    ranges = gains * (_dense(Z.max(axis=0)) - _dense(Z.min(axis=0))).ravel()
    is_spared = is_relevant & (ranges**power > _NEGLIGIBLE)
    is_spared[shares.argmax()] = True
    order = np.argsort(shares, kind="stable")
    order = order[~is_spared[order]]
    dropped = order[np.cumsum(shares[order]) <= _NEGLIGIBLE * shares.sum()]
    kept = np.setdiff1d(np.arange(len(shares)), dropped)

    importances = np.zeros(metric.n_features)
    importances[metric.features[kept]] = shares[kept]
    warped, stays = kept[kept < len(metric.knots)], np.isin(mixed, kept)
    return replace(
        metric,
        features=metric.features[kept],
        centre=metric.centre[kept],
        spread=metric.spread[kept],
        knots=metric.knots[warped],
        levels=metric.levels[warped],
        weights=metric.weights[kept],
        mixed=np.searchsorted(kept, mixed[stays]),
        matrix=matrix[np.ix_(stays, stays)],
        importances=importances / importances.sum() if importances.any() else metric.importances,
    )
