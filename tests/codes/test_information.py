from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale
from support.samples import blobs

from ecoc import Logistic
from ecoc.codes._helpers.information import Information, floating_search
from ecoc.engine import make_task


def information_of(X, y, weights=None, max_samples=None):
    task = make_task(X, y, Logistic(), sample_weight=weights)
    return Information(task, max_samples, np.random.default_rng(0))


def by_definition(kernel, side):
    """V_in + V_all - 2 V_btw, summed over samples."""
    n, parts = len(side), (side, ~side)
    within = sum(kernel[np.ix_(part, part)].sum() for part in parts)
    overall = sum(part.mean() ** 2 for part in parts) * kernel.sum()
    between = sum(part.mean() * kernel[part].sum() for part in parts)
    return (within + overall - 2 * between) / n**2


@given(seed=st.integers(0, 999))
def test_class_blocks_give_the_sum_over_samples(seed):
    X, y = (part[:50] for part in blobs(5, seed=seed))
    squared = cdist(scale(X), scale(X), "sqeuclidean")
    sigma = np.sqrt(squared.max()) / 2
    kernel = np.exp(-squared / (4 * sigma**2))
    node, side = np.array([0, 2, 3, 4]), np.array([1, 0, 1, 0])
    rows = np.isin(y, node)
    expected = by_definition(kernel[np.ix_(rows, rows)], np.isin(y[rows], [0, 3]))
    assert side @ information_of(X, y).form(node) @ side == pytest.approx(expected, abs=1e-9)


def test_whole_weights_are_repeated_rows():
    X, y = blobs(4)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    repeated = information_of(X.repeat(weights, axis=0), y.repeat(weights))
    classes = np.arange(4)
    np.testing.assert_allclose(information_of(X, y, weights).form(classes), repeated.form(classes))


def test_a_sample_of_the_rows_estimates_the_whole():
    X, y = blobs(3, per_class=400)
    whole, sampled = (information_of(X, y, max_samples=n).form(np.arange(3)) for n in (None, 600))
    np.testing.assert_allclose(sampled / sampled.trace(), whole / whole.trace(), atol=0.03)


def test_floating_search_nearly_always_finds_the_best_split():
    every_side = np.array(list(product([0, 1], repeat=13)))
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        form = information_of(rng.normal(size=(13, 6)), np.arange(13)).form(np.arange(13))
        found, best = (
            (s @ form * s).sum(axis=1).max() for s in (floating_search(form), every_side)
        )
        ratios.append(found / best)
    assert min(ratios) > 0.93
    assert np.median(ratios) == pytest.approx(1)


def test_floating_search_takes_back_a_greedy_mistake():
    form = np.diag([2.0, 1, 1, 0, 0])  # Member 0 is best alone, but 1 and 2 are best together.
    form[1, 2] = form[2, 1] = 3
    assert floating_search(form)[1].tolist() == [0, 1, 1, 0, 0]


@pytest.mark.parametrize("n_classes", [5, 20])
def test_classes_asked_to_be_apart_are_opposed(n_classes):
    information = information_of(np.arange(n_classes, dtype=float)[:, None], np.arange(n_classes))
    classes = np.arange(n_classes)
    free, forced = next(information.columns(classes)), next(information.columns(classes, (0, 1)))
    assert free[0] == free[1]
    assert forced[0] == -forced[1]
