import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score
from support.layouts import spots

from ecoc.codes._helpers.kmeans import kmeans


@given(seed=st.integers(0, 999), n_clusters=st.integers(1, 5))
def test_each_point_is_nearest_to_its_own_weighted_mean(seed, n_clusters):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(30, 3)), rng.uniform(0.1, 5, 30)
    clusters = kmeans(X, weights, n_clusters, rng)
    members = [clusters == cluster for cluster in range(clusters.max() + 1)]
    means = [np.average(X[rows], axis=0, weights=weights[rows]) for rows in members]
    np.testing.assert_array_equal(cdist(X, means).argmin(axis=1), clusters)


@given(seed=st.integers(0, 999), container=st.sampled_from([np.asarray, sparse.csr_matrix]))
def test_distant_spots_are_found(seed, container):
    X, truth = spots(10 * np.eye(4), range(4))
    clusters = kmeans(container(X), np.ones(len(X)), 4, np.random.default_rng(seed))
    assert adjusted_rand_score(truth, clusters) == 1


def test_equal_points_share_a_cluster():
    X = np.repeat([[0.1, 0.7], [0.3, 0.2]], 5, axis=0)
    clusters = kmeans(X, np.ones(10), 4, np.random.default_rng(0))
    assert sorted(np.bincount(clusters)) == [5, 5]
