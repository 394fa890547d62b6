import _thread
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.samples import blobs

from ecoc import ECOCClassifier, Logistic, design_code
from ecoc.learners._logistic import learner, solvers

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


class SparseNewtonCGSolver(solvers.NewtonCGSolver):
    """The same solver, which `fit_with` gives sparse rows."""


DENSE_SOLVERS = [solvers.NewtonSolver, solvers.NewtonCGSolver]
SOLVERS = [*DENSE_SOLVERS, SparseNewtonCGSolver]
ONE_COLUMN = np.array([[-1], [1]], dtype=np.int8)


def fit_with(solver, X, rows, matrix=ONE_COLUMN, weights=None, Cs=None, n_jobs=1, **options):
    """Fit with the given solver, whichever the shape of the data would have chosen."""
    X = X if solver in DENSE_SOLVERS else sparse.csr_array(X)
    trainer = Logistic(**options).prepare(X, rows, weights, n_jobs)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner, "best_solver", lambda *_: solver)
        return trainer.fit(matrix, rows) if Cs is None else trainer.fit_path(matrix, rows, Cs)


def reference(X, y, weights=None, C=1.0):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-10).fit(X, y, weights)


def assert_column_equals(model, column, expected, tolerance):
    size = np.abs(expected.coef_).max()
    assert_allclose(model.coef[:, column], expected.coef_[0], atol=tolerance * size)
    assert_allclose(model.intercept[column], expected.intercept_[0], atol=10 * tolerance * size)


@parametrize_with_checks([Logistic()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_binary_classifier_matches_logistic_regression():
    X, y = blobs(2, 60, spread=1.5)
    labels = np.array(["yes", "no"])[y]
    ours, theirs = Logistic(C=3).fit(X, labels), reference(X, labels, C=3)
    assert_allclose(ours.coef_, theirs.coef_, rtol=1e-4)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-4)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@given(
    seed=st.integers(0, 999),
    n_features=st.integers(1, 14),
    per_class=st.integers(2, 90),
    C=st.sampled_from([0.01, 1.0, 100.0]),
    code=st.sampled_from(["ovo", "ova", "ordinal"]),
)
def test_columns_match_scikit_learn_with_weights_and_held_out_rows(
    solver, seed, n_features, per_class, C, code
):
    X, y = blobs(4, per_class, n_features, spread=1.0, seed=seed)
    rng = np.random.default_rng(seed)
    X[rng.random(X.shape) < 0.3] = 0
    weights, rows = rng.uniform(0.1, 3, len(y)), y.copy()
    rows[np.unique(y, return_index=True)[1]] = -1
    matrix = design_code(code, 4)
    model = fit_with(solver, X, rows, matrix, weights, C=C, tol=1e-9)
    column = seed % matrix.shape[1]
    used = (rows >= 0) & (matrix[y, column] != 0)
    expected = reference(X[used], matrix[y[used], column], weights[used], C)
    assert_allclose(model.scores(X)[:, column], expected.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix, np.float32])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_wide_rows_match_scikit_learn_at_the_default_tolerance(form, n_jobs):
    X, y = blobs(9, 15, 200, spread=4.0)
    X[np.abs(X) < 4] = 0
    clf = ECOCClassifier(Logistic(), code="ovo", n_jobs=n_jobs).fit(form(X), y)
    for column in (0, 17, 35):
        signs = clf.code_book_[y, column]
        assert_column_equals(clf.model_, column, reference(X[signs != 0], signs[signs != 0]), 2e-3)


@pytest.mark.parametrize("solver", SOLVERS[1:])
@given(
    seed=st.integers(0, 999),
    n_features=st.integers(1, 50),
    size=st.sampled_from([0.01, 1.0, 30.0]),
)
def test_the_gradient_meets_the_default_tolerance_in_float64(solver, seed, n_features, size):
    X, y = blobs(3, 11, n_features, spread=3.0, seed=seed)
    rng, matrix, Cs = np.random.default_rng(seed), design_code("ovo", 3), [0.1, 10.0, 1e6]
    X *= size * (rng.random(X.shape) < 0.3)
    centred = X - solvers._centre(X, np.ones(len(y))) * (solver in DENSE_SOLVERS)
    for C, model in zip(Cs, fit_with(solver, X, y, matrix, Cs=Cs), strict=True):
        pulls = matrix[y] * expit(-matrix[y] * model.scores(X))
        gradient = np.vstack([model.coef / C - centred.T @ pulls, pulls.sum(axis=0)])
        assert np.abs(gradient).max() <= 1e-4 * 22


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_path_matches_separate_fits_in_fewer_iterations(solver):
    X, y = blobs(2, 100, 8, spread=1.5)
    Cs = [0.1, 1.0, 10.0, 100.0]
    path = fit_with(solver, X, y, Cs=Cs, tol=1e-8)
    for C, model in zip(Cs, path, strict=True):
        assert_column_equals(model, 0, reference(X, y, C=C), 1e-5)
    assert path[-1].n_iter < fit_with(solver, X, y, C=Cs[-1], tol=1e-8).n_iter


@pytest.mark.parametrize("solver", SOLVERS)
def test_features_of_very_different_sizes(solver):
    X, y = blobs(2, 100, 6, spread=2.0)
    X *= [1e-3, 1, 1e2, 1e4, 1e6, 0]
    scores = fit_with(solver, X, y).scores(X)[:, 0]
    assert_allclose(scores, reference(X, y).decision_function(X), atol=5e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("size", [1e-8, 1e8])
def test_rescaling_the_features_against_c_changes_nothing(solver, size):
    X, y = blobs(2, 100, 6, spread=2.0)
    scores = fit_with(solver, X * size, y, C=size**-2).scores(X * size)[:, 0]
    assert_allclose(scores, reference(X, y).decision_function(X), atol=5e-3)


def test_float32_does_not_wait_for_a_gradient_that_it_cannot_resolve():
    X, y = blobs(3, 200, 100, spread=8.0)
    X, matrix = X * 1e4, design_code("ovo", 3)
    model = fit_with(solvers.NewtonCGSolver, X, y, matrix, C=1e-8, tol=1e-5)
    assert model.n_iter.max() < 20


@pytest.mark.parametrize("solver", DENSE_SOLVERS)
def test_a_large_offset_changes_nothing(solver):
    X, y = blobs(2, 100, 6, spread=2.0)
    scores = fit_with(solver, X + 1e9, y).scores(X + 1e9)[:, 0]
    assert_allclose(scores, reference(X, y).decision_function(X), atol=5e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("size", "C"), [(1e9, 1.0), (1.0, np.inf)])
def test_collinear_features_that_the_penalty_cannot_separate(solver, size, C):
    X, y = blobs(2, 100, 3, spread=2.0)
    repeated = size * np.column_stack([X, X, X.sum(axis=1)])
    scores = fit_with(solver, repeated, y, C=C).scores(repeated)[:, 0]
    assert_allclose(scores, reference(X, y, C=1e12).decision_function(X), atol=5e-3)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("size", [1e6, 1e12, 1e20])
def test_one_far_value_on_its_own_side_changes_nothing(solver, size):
    X, y = blobs(2, 100, 3, spread=2.0)
    expected = reference(X, y)
    far = [size * np.sign(expected.coef_[0, 0]), 0, 0]
    assert_column_equals(fit_with(solver, np.vstack([X, far]), np.append(y, 1)), 0, expected, 1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_separable_classes(solver):
    X, y = blobs(2, 40, 4, spread=0.1)
    assert_column_equals(fit_with(solver, X, y, C=1e5), 0, reference(X, y, C=1e5), 1e-3)
    unpenalised = fit_with(solver, X, y, C=np.inf)
    assert_array_equal(unpenalised.scores(X)[:, 0] > 0, y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_constant_features_leave_the_log_odds_of_the_classes(solver):
    model = fit_with(solver, np.zeros((8, 3)), np.array([0, 0, 1, 1, 1, 1, 1, 1]))
    assert_allclose(model.scores(np.zeros((1, 3))), np.log(3), atol=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("size", "max_iter"), [(1.0, 1), (1e200, 100)])
def test_a_fit_that_stops_short_warns_once_and_stays_finite(solver, size, max_iter):
    X, y = blobs(3)
    with pytest.warns(ConvergenceWarning, match="3 of 3 columns. Scale") as caught:
        model = fit_with(solver, X * [1, size, 1], y, design_code("ovo", 3), max_iter=max_iter)
    assert len(caught) == 1
    assert not model.converged.any()
    assert np.isfinite(model.coef).all()


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.usefixtures("without_collector")
def test_ctrl_c_abandons_the_running_columns(solver, monkeypatch):
    X, y = blobs(2, 2000, 10)
    solve, left, iterations = solver.solve, threading.Event(), []

    def interrupted_solve(self, problem, columns, solution):
        _thread.interrupt_main()
        for _ in range(1000):
            if problem.stop[0] or left.wait(0.01):
                break
        solve(self, problem, columns, solution)
        iterations.extend(solution.n_iter[0])
        left.set()

    monkeypatch.setattr(solver, "solve", interrupted_solve)
    with pytest.raises(KeyboardInterrupt):
        fit_with(solver, X, y)
    assert left.wait(60)
    assert iterations == [0]


def test_a_model_too_big_to_hold_is_refused():
    with pytest.raises(ValueError, match="4,950 logistic models of 1,000,000 features"):
        ECOCClassifier(Logistic(), code="ovo").fit(sparse.csr_array((100, 10**6)), np.arange(100))


def test_progress_ends_at_the_number_of_columns():
    calls = []
    ECOCClassifier(Logistic(), code="ovo").fit(*blobs(), progress=lambda *call: calls.append(call))
    assert calls[-1] == ("Fitting columns", 6, 6)


@pytest.mark.parametrize(
    "option", [{"C": 0}, {"C": np.nan}, {"C": "1"}, {"tol": -1}, {"tol": np.nan}, {"max_iter": 0}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Logistic(**option).fit(*blobs(2))


@pytest.mark.parametrize("n_features", [20, 150])
def test_a_large_code_is_the_same_on_any_number_of_threads(n_features):
    X, y = blobs(12, 250, n_features, spread=3.0)
    one, three = (ECOCClassifier(Logistic(), code="ovo", n_jobs=n).fit(X, y) for n in (1, 3))
    assert_array_equal(one.model_.coef, three.model_.coef)
    for column in (0, 65):
        signs = one.code_book_[y, column]
        assert_column_equals(one.model_, column, reference(X[signs != 0], signs[signs != 0]), 2e-3)


def test_long_columns_match_scikit_learn():
    X, y = blobs(2, 20_000, 3, spread=0.8)
    for C, model in zip([1, 10], fit_with(solvers.NewtonSolver, X, y, Cs=[1.0, 10.0]), strict=True):
        assert_column_equals(model, 0, reference(X, y, C=C), 1e-4)


@pytest.mark.parametrize("form", [np.float32, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [3, 8, 19])
def test_a_large_batch_is_scored_as_by_one_product(form, n_classes):
    X, y = blobs(n_classes, 7, 5)
    model = fit_with(solvers.NewtonSolver, X, y, design_code("ova", n_classes))
    X = np.float64(np.random.default_rng(0).normal(size=(60_000, 5)).clip(0).astype(np.float32))
    assert_allclose(model.scores(form(X), 2), X @ model.coef + model.intercept, atol=1e-12)
    with pytest.raises(ValueError, match="mismatch"):
        model.scores(form(np.hstack([X, X])), 2)
