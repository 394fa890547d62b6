import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from ecoc.metric import METRIC_KERNELS
from ecoc.metric._objective import loo_gradient

DISTANCES = {"rbf": "sqeuclidean", "exponential": "euclidean", "laplacian": "cityblock"}


def brute_force(Z, Y, weights, ridge, kernel, groups):
    K, errors = np.exp(-cdist(Z, Z, DISTANCES[kernel])), []
    for i in range(len(Z)):
        rest = np.arange(len(Z)) != i if groups is None else groups != groups[i]
        coef = np.linalg.solve(K[np.ix_(rest, rest)] + ridge * np.eye(rest.sum()), Y[rest])
        errors.append(((K[i, rest] @ coef - Y[i]) ** 2).sum())
    return np.average(errors, weights=weights)


@given(
    st.sampled_from(METRIC_KERNELS), st.sampled_from([5, 30, 70]), st.integers(0, 99), st.booleans()
)
def test_the_error_and_its_gradient_match_leaving_each_sample_or_group_out(
    kernel, n, seed, grouped
):
    rng = np.random.default_rng(seed)
    Z, Y = rng.normal(size=(n, 3)) / 2, np.eye(3)[rng.integers(3, size=n)] - 1 / 3
    weights, direction, step = rng.uniform(0.5, 2, n), rng.normal(size=Z.shape), 1e-7
    groups = rng.permutation(n) % 3 if grouped else None
    error, by_sample, by_ridge = loo_gradient(
        *map(np.float32, (Z, Y, weights)), 0.2, kernel, groups
    )

    expected = brute_force(Z, Y, weights, 0.2, kernel, groups)
    moved = brute_force(Z + step * direction, Y, weights, 0.2, kernel, groups)
    stiffer = brute_force(Z, Y, weights, 0.2 * np.exp(step), kernel, groups)
    assert error == pytest.approx(expected, rel=1e-4)
    assert (by_sample * direction).sum() == pytest.approx((moved - expected) / step, abs=2e-3)
    assert by_ridge == pytest.approx((stiffer - expected) / step, abs=2e-4)
