import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from ecoc.codes._helpers.features import design_features
from ecoc.engine import Task

X = np.random.default_rng(0).normal(size=(12, 3)) * [1, 100, 0.01] + [0, 5, -3]


def features(X, samples=None, *, weights=None, pairwise=False, **options):
    y = np.arange(X.shape[0]) % 2
    task = Task(X=X, y=y, labels=np.arange(2), weights=weights, learner=None, pairwise=pairwise)
    return design_features(task, samples, **options)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array, sparse.csc_matrix])
def test_weighted_standardising_matches_scikit_learn_and_leaves_the_input_alone(container):
    weights, given = np.arange(1.0, 13), container(X.copy())
    is_sparse = sparse.issparse(given)
    expected = StandardScaler(with_mean=not is_sparse).fit(X, sample_weight=weights).transform(X)
    result = features(given, weights=weights)
    assert sparse.issparse(result) == is_sparse
    assert_allclose(result.toarray() if is_sparse else result, expected, atol=1e-8)
    assert_array_equal(given.toarray() if is_sparse else given, X)


@pytest.mark.parametrize("changed", [X * 1e200, X * 1e-200, X + 1e6])
def test_units_and_offsets_do_not_matter(changed):
    assert_allclose(features(changed), features(X), atol=1e-6)


def test_constant_features_become_zero():
    constant = np.full((12, 2), [0.1, 0])
    assert not features(constant, weights=np.arange(1.0, 13)).any()
    assert features(sparse.csr_array(constant), weights=np.arange(1.0, 13)).nnz == 0


def test_missing_and_infinite_cells_take_the_mean():
    holed = np.array([[1, np.nan], [np.inf, np.nan], [3, np.nan], [np.nan, np.nan]])
    assert_array_equal(features(holed, standardize=False), [[1, 0], [2, 0], [3, 0], [2, 0]])


@pytest.mark.parametrize("container", [pd.DataFrame, lambda frame: frame.to_numpy()])
def test_text_becomes_indicators(container):
    frame = pd.DataFrame({"size": pd.array([1, None, 3], "Int64"), "kind": ["b", "a", "b"]})
    result = features(container(frame), standardize=False)
    assert_array_equal(result, [[1, 1, 0], [2, 0, 1], [3, 1, 0]])


def test_a_precomputed_kernel_is_cut_both_ways_and_not_scaled():
    rows = np.array([7, 2, 3])
    assert_allclose(features(X @ X.T, rows, pairwise=True), X[rows] @ X[rows].T)
