"""Byte arithmetic on features of a few evenly spaced values, against SciPy's distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.svm import SVC
from support.kernels import gram
from support.solver_kernels import training_kernel

from ecoc import SVM
from ecoc._native.simd import HAS_BYTE_PRODUCTS
from ecoc.solver import Expansion, Kernel
from ecoc.solver._samples import Preprocessing


def expansion_of(kernel, vectors):
    n = len(vectors)
    coef = sparse.random(n, 3, 0.7, format="csc", random_state=0)
    return Expansion(
        kernel=kernel,
        vectors=vectors,
        support=np.arange(n),
        coef=coef,
        intercept=np.zeros(3),
        use_float32=True,
    )


@given(
    name=st.sampled_from(["rbf", "exponential"]),
    shape=st.tuples(st.integers(40, 90), st.integers(48, 200)),
    n_levels=st.sampled_from([2, 3, 17, 256]),
    low=st.sampled_from([0, -1, 0.25]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_bytes_give_the_kernels_values(name, shape, n_levels, low, dtype):
    levels = np.random.default_rng(0).integers(n_levels, size=shape)
    X = (low + levels / (n_levels - 1)).astype(dtype)
    kernel = Kernel(name, 4 / shape[1])
    assert bool(Preprocessing(kernel, X, np.float32).lattice) == HAS_BYTE_PRODUCTS
    expected, values = (
        gram(X.astype(float), X.astype(float), name, kernel.gamma),
        training_kernel(kernel, X),
    )
    rounding = 2e-6 if HAS_BYTE_PRODUCTS else 2e-5  # Floats also round the distances.
    assert_allclose(values, expected, atol=rounding)
    assert_array_equal(values, values.T)
    assert_allclose(expansion_of(kernel, X).kernel_values(X[:7]), expected[:7], atol=rounding)


@pytest.mark.parametrize("stray", [0.5, 1 + 1e-5, -1, 256, 1e30])
def test_a_stray_value_is_not_rounded_to_a_level(stray):
    X = np.random.default_rng(0).integers(2, size=(300, 60)).astype(float)
    new, kernel = X[:200].copy(), Kernel("rbf", 0.02)
    new[[3, 131], [59, 0]] = stray
    assert not Preprocessing(kernel, np.vstack([X, new[3], X]), np.float32).lattice
    expansion, expected = expansion_of(kernel, X), gram(new, X, "rbf", 0.02)
    assert_allclose(expansion.kernel_values(new), expected, atol=1e-6)
    scores = expansion.evaluate(new, 2)
    assert_allclose(scores, expected @ expansion.coef, rtol=1e-6, atol=1e-9)
    for row in (2, 3):
        assert_array_equal(expansion.evaluate(new[[row]]), scores[[row]])


@pytest.mark.parametrize("n_features", [33_000, 34_000])
def test_the_longest_distances_do_not_overflow(n_features):
    X = np.repeat([[0.0], [255.0]], n_features, axis=1)
    X[0, 0] = 1
    assert_allclose(training_kernel(Kernel("rbf", 1e-9), X), gram(X, X, "rbf", 1e-9), rtol=1e-2)


@pytest.mark.parametrize("gamma", [0, 1e-40, 1e40])
def test_any_gamma_leaves_a_sample_like_itself(gamma):
    X = np.random.default_rng(0).integers(2, size=(20, 60)).astype(float)
    assert_allclose(training_kernel(Kernel("rbf", gamma), X), gram(X, X, "rbf", gamma), atol=1e-6)


def test_an_svm_on_binary_features_agrees_with_svc():
    X = np.random.default_rng(0).integers(2, size=(900, 70)).astype(float)
    y = X[:, :9].sum(axis=1) > 4
    theirs = SVC(C=3, gamma=0.02, tol=1e-6).fit(X[:700], y[:700]).decision_function(X)
    ours = SVM(C=3, gamma=0.02).fit(X[:700], y[:700])
    assert ours.decision_function(X) == pytest.approx(theirs, abs=5e-3)
    assert_array_equal(ours.decision_function(sparse.csr_array(X)), ours.decision_function(X))
