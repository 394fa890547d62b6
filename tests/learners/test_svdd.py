import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.kernels import gram, overlapping

from ecoc import SVDD

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

LINE = np.array([[0.0], [1], [3], [10]])


# Weights equal repeated rows only to the solver's tolerance, so that is set under the checks' own.
@parametrize_with_checks([SVDD(tol=1e-10, nu=0.3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("nu", [0.02, 0.3, 0.9])
@pytest.mark.parametrize("form", [np.asarray, lambda X: sparse.csr_matrix(X * (X > 1))])
def test_rbf_agrees_with_one_class_svm(nu, form):
    X = form(overlapping(1200)[0])
    ours, theirs = SVDD(nu=nu).fit(X[200:]), OneClassSVM(nu=nu, tol=1e-6).fit(X[200:])
    scaled = ours.decision_function(X) * nu * 1000 / 2
    assert scaled == pytest.approx(theirs.decision_function(X), abs=5e-3)


def generic_ball(K, low, high):
    """Return squared distances from the centre that a general-purpose optimiser finds."""
    diagonal = K.diagonal() / K.max()
    result = minimize(
        lambda b: (b @ K @ b / K.max() - b @ diagonal, 2 * K @ b / K.max() - diagonal),
        high / high.sum(),
        jac=True,
        method="SLSQP",
        bounds=list(zip(low, high, strict=True)),
        constraints={"type": "eq", "fun": lambda b: b.sum() - 1},
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    b = result.x
    distances = K.diagonal() - 2 * K @ b + b @ K @ b
    return distances, distances[(b > low + 1e-6) & (b < high - 1e-6)].mean()


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear", "precomputed"])
@pytest.mark.parametrize("C", [0.13, 2.0])
@pytest.mark.parametrize("n_negative", [0, 8])
def test_every_kernel_agrees_with_a_generic_solver(kernel, C, n_negative):
    X = overlapping(40, 3)[0] + 1
    negative, weights = np.arange(40) < n_negative, np.linspace(0.5, 1.5, 40)
    K = gram(X, X, "poly" if kernel == "precomputed" else kernel, 0.3, 2, 1.0)
    distances, squared_radius = generic_ball(K, -C * weights * negative, C * weights * ~negative)
    rows = K if kernel == "precomputed" else X
    ball = SVDD(C=C, kernel=kernel, gamma=0.3, degree=2, coef0=1.0, tol=1e-8)
    ball.fit(rows, sample_weight=weights, negative=negative)
    assert -ball.score_samples(rows) == pytest.approx(distances, abs=1e-4 * K.max())
    assert ball.radius_**2 == pytest.approx(squared_radius, abs=1e-4 * K.max())
    assert ball.dual_coef_.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("C", "centre", "squared_radius"),
    [(0.2, 3.5, 0), (0.25, 3.5, 0), (0.4, 4.2, 10.24), (0.5, 5, 20.5), (1, 5, 25), (1e6, 5, 25)],
)
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-12, 0), (1e6, 0), (1, 1e9)])
def test_points_on_a_line(C, centre, squared_radius, scale, offset):
    ball = SVDD(C=C, kernel="linear").fit(LINE * scale + offset)
    assert (ball.coef_[0, 0] - offset) / scale == pytest.approx(centre, rel=1e-5)
    assert (ball.radius_ / scale) ** 2 == pytest.approx(squared_radius, rel=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_rows", [1, 7, 120, 1001])
@pytest.mark.parametrize("options", [{}, {"nu": 0.3}, {"nu": 1}, {"C": 1}, {"C": 5}])
def test_one_row_or_identical_rows_make_a_point_that_holds_them(kernel, n_rows, options):
    X = np.tile([0.1, -7.1], (n_rows, 1))
    ball = SVDD(kernel=kernel, gamma=0.5, **options).fit(X)
    assert ball.radius_ == 0
    assert list(ball.predict([X[0], X[0] + 1])) == [1, -1]


@given(
    kernel=st.sampled_from(["rbf", "poly", "linear"]),
    n_rows=st.integers(1, 400),
    nu=st.floats(0.001, 0.95),
    seed=st.integers(0, 1000),
)
def test_nu_bounds_the_rows_outside_and_the_boundary_is_inside(kernel, n_rows, nu, seed):
    X = overlapping(n_rows, seed=seed)[0]
    ball = SVDD(nu=nu, kernel=kernel).fit(X)
    assert np.sum(ball.predict(X) == -1) <= nu * n_rows <= len(ball.support_) + 1e-9
    assert np.all(SVDD(C=1, kernel=kernel).fit(X).predict(X) == 1)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_empty", [0, 40])
def test_an_offset_in_sparse_rows_changes_nothing(kernel, n_empty):
    X = overlapping(120)[0]
    moved = sparse.csr_matrix(np.hstack([X + 1e8, np.zeros((120, n_empty))]))
    ball = SVDD(kernel=kernel, gamma=0.2, nu=0.3, tol=1e-5)
    expected = ball.fit(X).decision_function(X)
    assert ball.fit(moved).decision_function(moved) == pytest.approx(expected, abs=1e-4)


def test_a_ball_lost_in_rounding_gets_a_warning_and_a_merely_large_one_does_not():
    X = overlapping(120)[0]
    SVDD(kernel="poly", nu=0.3).fit(X + 1000)
    with pytest.warns(ConvergenceWarning, match="scaling"):
        SVDD(kernel="poly", nu=0.3).fit(X + 1e8)


def test_a_negative_example_is_pushed_out():
    X = np.vstack([overlapping(80, 2)[0], [[0.1, 0.1]]])
    negative = np.arange(81) == 80
    ball = SVDD(C=50, gamma=1.0, tol=1e-8)
    assert ball.fit(X).decision_function(X)[80] > 1e-4
    assert ball.fit(X, negative=negative).decision_function(X)[80] <= 1e-6
    assert ball.dual_coef_[0, ball.support_ == 80] < 0


def test_a_precomputed_kernel_needs_a_varying_diagonal_for_new_rows():
    X = overlapping(50)[0]
    K = gram(X, X[10:], "linear")
    ball = SVDD(kernel="precomputed", tol=1e-8).fit(K[10:])
    with pytest.raises(ValueError, match="diagonal="):
        ball.predict(K)
    expected = SVDD(kernel="linear", tol=1e-8).fit(X[10:]).decision_function(X)
    scores = ball.decision_function(K, diagonal=(X**2).sum(axis=1))
    assert scores == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "fit_options", "message"),
    [
        ({"nu": 0}, {}, "nu must be"),
        ({"nu": 1.5}, {}, "nu must be"),
        ({"C": -1}, {}, "C must be"),
        ({}, {"negative": [0, 2]}, "boolean mask"),
        ({}, {"negative": [True] * 4}, "Every sample is negative"),
    ],
)
def test_bad_input_names_its_cause(options, fit_options, message):
    with pytest.raises(ValueError, match=message):
        SVDD(**options).fit(LINE, **fit_options)


@pytest.mark.parametrize("n_new", [5, 45])
def test_a_precomputed_ball_asks_for_the_diagonal_of_any_number_of_new_samples(n_new):
    X = np.random.default_rng(0).normal(size=(75, 3))
    ball = SVDD(kernel="precomputed").fit(X[:30] @ X[:30].T)
    with pytest.raises(ValueError, match="diagonal="):
        ball.predict(np.vstack([X[:30], X[30:]])[:n_new] @ X[:30].T)
