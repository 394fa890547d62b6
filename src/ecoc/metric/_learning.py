"""From labelled samples to a metric, at a cost that is bounded whatever their number."""

from dataclasses import replace
from typing import Literal

import numpy as np

from ecoc._threads import single_threaded_blas
from ecoc._typing import Array, Matrix, as_dense, is_sparse
from ecoc.metric._descent import Descent
from ecoc.metric._metric import Metric
from ecoc.metric._objective import pairwise_distances
from ecoc.metric._start import Sample, Scaling, relevance, scaling_metric

MetricKind = Literal["diagonal", "full"]

#: Of more features, only the most relevant are learned. The matrix mixes fewer still.
_MOST_LEARNED, _MOST_MIXED = 1024, 48
#: Fewer features than this are no faster to work with.
_FEW_FEATURES = 24
#: The `relevance` of a feature that alone explains several times as much as the average one.
_RELEVANT = 1.5
#: Learning sees no value further out than so many times what 99% of the samples stay within.
_FURTHEST = 30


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
        varies = (as_dense(Z.max(axis=0)) > as_dense(Z.min(axis=0))).ravel()
        factors = relevance(Z, sample) * np.where(varies, 1, 0.5)
        learned = np.sort(np.argsort(-factors, kind="stable")[:_MOST_LEARNED])
        warped = learned[learned < len(metric.knots)]
        points = _without_extremes(as_dense(Z[:, learned]) * factors[learned])
        unit = _unit(points, kernel, rng)
        levels = metric.levels[warped] * factors[warped, None] * unit

        descent = Descent(points * unit, levels, sample, kernel, rng)
        descent.run(n_steps)
        if kind == "full" and not is_sparse(X):
            descent.start_mixing(_MOST_MIXED)
            descent.run(n_steps // 2)

        # The features that were not learned fare as the less useful of those that were.
        changes = np.full(len(factors), np.quantile(descent.factors, 0.25))
        changes[learned] = descent.factors
        levels = metric.levels.copy()
        rises = descent.rises / (factors[warped, None] * unit)
        levels[warped, 1:] = levels[warped, :1] + rises.cumsum(axis=1)
        metric = replace(metric, levels=levels, weights=metric.weights * factors * changes * unit)
        metric = replace(metric, mixed=learned[descent.mixed], matrix=descent.matrix)
        shares = _shares_of_distance(metric, sample, kernel)
        is_kept = varies
        if not is_sparse(X):  # Sparse samples cost by their non-zeros alone.
            # A feature that is rarely set adds little on average, yet may mark a rare class.
            subsets = _subsets(shares[learned], always=factors[learned] > _RELEVANT)
            if subsets and (mask := descent.fewest_features(subsets)) is not None:
                is_kept = np.isin(np.arange(len(shares)), learned[mask]) & varies
        return _reduced(metric, np.flatnonzero(is_kept) if is_kept.any() else learned[:1], shares)


def _without_extremes(Z: Array) -> Array:
    """Clip outliers in place. In float32 they would round away the other samples' distances."""
    middle = np.median(Z[:: len(Z) // 64 + 1], axis=0)
    reaches = np.abs(Z - middle).max(axis=1)
    limit = _FURTHEST * np.quantile(reaches, 0.99, method="lower")
    return np.clip(Z, middle - limit, middle + limit, out=Z) if limit else Z


def _unit(Z: Array, kernel: str, rng: np.random.Generator) -> float:
    """Return the factor at which a typical kernel value is exp(-1/2)."""
    few = Z[rng.permutation(len(Z))[:200]]
    few = few - few.mean(axis=0)
    if not (peak := float(np.abs(few).max())):
        return 1.0
    typical = 2 * float(pairwise_distances((few / peak).astype(np.float32), kernel).mean())
    return float(typical ** (-0.5 if kernel == "rbf" else -1) / peak)


def _shares_of_distance(metric: Metric, sample: Sample, kernel: str) -> Array:
    """Return what each output adds, before the matrix, to the distances of random pairs."""
    Z = replace(metric, mixed=metric.mixed[:0], matrix=metric.matrix[:0, :0]).transform(sample.X)
    gains, power = np.ones(Z.shape[1]), 1 if kernel == "laplacian" else 2
    gains[metric.mixed] = np.linalg.norm(metric.matrix, axis=1)
    differences = abs(Z - Z[np.random.default_rng(0).permutation(Z.shape[0])])
    parts = differences.power(power) if is_sparse(differences) else differences**power
    return np.asarray(sample.weights @ parts * gains**power)


def _subsets(shares: Array, always: Array) -> list[Array]:
    """Return masks of ever more of the features with the largest shares, but not of nearly all."""
    ranks, masks, size = np.argsort(np.argsort(-shares, kind="stable")), [], _FEW_FEATURES
    while (mask := (ranks < size) | always).mean() < 0.7:
        masks.append(mask)
        size *= 2
    return masks


def _reduced(metric: Metric, kept: Array, shares: Array) -> Metric:
    """Keep only these outputs, and record their importances."""
    importances = np.zeros(metric.n_features)
    importances[metric.features[kept]] = shares[kept]
    warped, stays = kept[kept < len(metric.knots)], np.isin(metric.mixed, kept)
    return replace(
        metric,
        features=metric.features[kept],
        centre=metric.centre[kept],
        spread=metric.spread[kept],
        knots=metric.knots[warped],
        levels=metric.levels[warped],
        weights=metric.weights[kept],
        mixed=np.searchsorted(kept, metric.mixed[stays]),
        matrix=metric.matrix[np.ix_(stays, stays)],
        importances=importances / importances.sum() if importances.any() else metric.importances,
    )
