"""Every kernel of the table against its formula, worked out by SciPy in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.svm import SVC
from support.kernels import gram, overlapping
from support.solver_kernels import prediction_kernel, training_kernel

from ecoc import SVDD, SVM
from ecoc.solver import KERNELS, Kernel, SmallBlocks, scale_gamma

NAMES = [name for name in KERNELS if name != "precomputed"]


def samples(n_samples, n_features, density, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, n_features)) * (rng.random((n_samples, n_features)) < density)
    return sparse.csr_array(X) if density < 1 else X


@pytest.mark.parametrize("name", NAMES)
@given(
    shape=st.tuples(st.integers(1, 130), st.integers(1, 60), st.sampled_from([1, 3, 40, 300])),
    density=st.sampled_from([0.05, 1.0]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_matrices_and_blocks_hold_the_kernels_values(name, shape, density, dtype):
    n, m, n_features = shape
    X, Y = samples(n, n_features, density), samples(m, n_features, density, seed=1)
    options = (name, 0.5 / (1 + density * n_features), 2, -0.3)
    kernel, expected = Kernel(*options), gram(X, X, *options)
    close = {"atol": 30 * np.finfo(dtype).eps * max(1, abs(expected).max()), "rtol": 0}
    np.testing.assert_allclose(training_kernel(kernel, X, dtype=dtype), expected, **close)
    np.testing.assert_allclose(kernel.diagonal(X), expected.diagonal(), **close)
    between = prediction_kernel(kernel, Y, X, dtype=dtype)
    np.testing.assert_allclose(between, gram(Y, X, *options), **close)
    rows, columns = np.random.default_rng(0).choice(n, (2, 9))
    block, coef = expected[rows][:, columns], np.linspace(-0.2, 0.2, 9)
    if dtype is np.float32:
        sums = SmallBlocks(kernel, X, 16).dot(rows, columns, coef)
        np.testing.assert_allclose(sums, block @ coef, **close)


@pytest.mark.parametrize("density", [0.1, 1.0])
def test_the_exponential_kernel_keeps_its_digits_near_zero_distance(density):
    X = samples(40, 200, density)
    near = [X, X * (1 + 1e-4), X + samples(40, 200, density / 20, seed=1) * 1e-3]
    Y = sparse.vstack(near, "csr") if density < 1 else np.vstack(near)
    values = prediction_kernel(Kernel("exponential", 0.3), Y, X)
    assert np.all(values.diagonal() == 1)
    np.testing.assert_allclose(values, gram(Y, X, "exponential", 0.3), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "metric"), [("exponential", "euclidean"), ("laplacian", "cityblock")]
)
@pytest.mark.parametrize("density", [0.2, 1.0])
def test_gamma_scale_is_about_one_over_the_mean_distance(name, metric, density):
    X = samples(200, 30, density)
    dense = X.toarray() if density < 1 else X
    assert 0.9 < scale_gamma(X, None, name) * pdist(dense, metric).mean() < 2
    counts = np.arange(200) % 3
    moved = np.repeat(dense, counts, axis=0) + 1e3 * np.arange(30)
    assert scale_gamma(X, counts, name) == pytest.approx(scale_gamma(moved, None, name))


@pytest.mark.parametrize("name", ["exponential", "laplacian", "sigmoid"])
@pytest.mark.parametrize("density", [0.1, 1.0])
def test_an_svm_agrees_with_svc_on_the_same_kernel(name, density):
    X = samples(700, 40, density)
    # With coef0 = 0 the sigmoid kernel's dual is not convex, and has several local optima.
    y, K = X @ np.linspace(-1, 1, 40) > 0, gram(X, X[:600], name, 0.01, coef0=-1)
    theirs = SVC(C=3, kernel="precomputed", tol=1e-6).fit(K[:600], y[:600]).decision_function(K)
    ours = SVM(C=3, kernel=name, gamma=0.01, coef0=-1).fit(X[:600], y[:600])
    assert ours.decision_function(X) == pytest.approx(theirs, abs=2e-2)


@pytest.mark.parametrize("estimator", [SVM, SVDD])
def test_a_function_serves_as_a_kernel(estimator):
    X, y = overlapping(200)
    ours = estimator(kernel=lambda A, B: gram(A, B, "poly", 0.2, 2, 1.0)).fit(X, y)
    named = estimator(kernel="poly", gamma=0.2, degree=2, coef0=1.0).fit(X, y)
    assert ours.decision_function(X) == pytest.approx(named.decision_function(X), abs=2e-2)


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda A, B: A, "each pair"), (lambda A, B: A @ B.T * np.nan, "NaN")],
)
def test_a_faulty_kernel_function_is_named(function, message):
    with pytest.raises(ValueError, match=message):
        SVM(kernel=function).fit(*overlapping(20))
