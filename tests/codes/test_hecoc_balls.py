import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ecoc import SVDD
from ecoc.codes._designs.hecoc.space import FeatureSpace
from ecoc.solver import Kernel

POINTS = np.array([[0.0], [1], [3], [10]])


def ball_of(X, kernel, weights=None, *, nu=0.5, C=None):
    space = FeatureSpace(X, weights, kernel, nu=nu, C=C, n_threads=1)
    return space.group(1, np.arange(len(X))).as_ball()


@pytest.mark.parametrize("unit", [1, 1e-20])
@pytest.mark.parametrize(
    ("C", "centre", "squared_radius"),
    [(0.2, 3.5, 0), (0.4, 4.2, 10.24), (0.5, 5, 20.5), (2, 5, 25)],
)
def test_balls_on_a_line(C, centre, squared_radius, unit):
    gram = POINTS @ POINTS.T * unit
    ball = ball_of(gram, Kernel("precomputed"), C=C)
    assert ball.coef @ POINTS[ball.support, 0] == pytest.approx(centre, rel=1e-5)
    assert ball.radius**2 / unit == pytest.approx(squared_radius, rel=1e-5)
    distances = -ball.as_svdd(nu=0.5, C=C).score_samples(gram, diagonal=gram.diagonal()) / unit
    assert_allclose(distances, (POINTS[:, 0] - centre) ** 2, rtol=1e-4)


@given(n_rows=st.integers(1, 70), nu=st.sampled_from([0.01, 0.31, 0.5, 1]), seed=st.integers(0, 99))
def test_a_small_ball_is_the_estimators_ball(n_rows, nu, seed):
    rng = np.random.default_rng(seed)
    X, weights, probes = rng.normal(size=(n_rows, 3)), rng.integers(1, 4, n_rows), np.eye(3)
    ball = ball_of(X, Kernel("rbf", 0.1), weights, nu=nu).as_svdd(nu=nu, C=None)
    expected = SVDD(nu=nu, gamma=0.1, tol=1e-5).fit(X, sample_weight=weights)
    assert_allclose(ball.decision_function(probes), expected.decision_function(probes), atol=2e-4)
    assert np.average(ball.predict(X) < 0, weights=weights) <= nu


def test_a_large_ball_is_fitted_by_the_estimator_and_gives_it_back():
    X = np.random.default_rng(0).normal(size=(500, 2))
    svdd = SVDD(nu=0.3, gamma=0.5).fit(X)
    copy = ball_of(X, Kernel("rbf", 0.5), nu=0.3).as_svdd(nu=0.3, C=None)
    assert copy.get_params() == svdd.get_params()
    assert_allclose(copy.decision_function(X), svdd.decision_function(X), atol=1e-5)
    assert_array_equal(copy.support_vectors_, X[copy.support_])
