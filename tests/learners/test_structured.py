import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import LinearConstraint, minimize
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.samples import blobs

from ecoc import SVM, ECOCClassifier, StructuredSVM

CODE = np.array([[1, 1, 0], [1, -1, 1], [-1, 1, -1], [-1, -1, 0]], dtype=np.int8)


def expected_failures(estimator):
    if estimator.assumption == "cluster":
        return {}
    reason = "A repeated row is its own nearest neighbour; a row of double weight is not."
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(
    [StructuredSVM(tol=1e-10), StructuredSVM(assumption="manifold")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def structure(X, weights, assumption):
    """One class's part of S, by the book."""
    if assumption == "cluster":
        return np.cov(X.T, aweights=weights, bias=True)
    linked = cdist(X, X).argsort(axis=1).argsort(axis=1) <= 2
    edges = (linked | linked.T) * (1 - np.eye(len(X))) * np.outer(weights, weights)
    return X.T @ (np.diag(edges.sum(axis=1)) - edges) @ X / edges.sum()


def solve_primal(X, signs, costs, quadratic):
    """Minimise over (w, b, slacks) with a general solver, and return w."""
    n, d = X.shape
    margins = np.hstack([signs[:, None] * X, signs[:, None], np.eye(n)])
    result = minimize(
        lambda v: v[:d] @ quadratic @ v[:d] / 2 + costs @ v[d + 1 :],
        np.r_[np.zeros(d + 1), np.ones(n)],
        jac=lambda v: np.r_[quadratic @ v[:d], 0, costs],
        bounds=[(None, None)] * (d + 1) + [(0, None)] * n,
        constraints=LinearConstraint(margins, lb=1),
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    return result.x[:d], result.x[d]


@pytest.mark.parametrize("assumption", ["cluster", "manifold"])
@pytest.mark.parametrize("n_features", [3, 20])
def test_each_column_solves_the_stated_quadratic_program(assumption, n_features):
    X, y = blobs(4, 7, n_features, spread=1.0)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    learner = StructuredSVM(C=2, assumption=assumption, strength=3, n_neighbors=2, tol=1e-8)
    model = ECOCClassifier(learner, code=CODE).fit(X, y, weights).model_
    for j, column in enumerate(CODE.T):
        S = sum(structure(X[y == k], weights[y == k], assumption) for k in np.flatnonzero(column))
        used = column[y] != 0
        w, b = solve_primal(X[used], column[y[used]], 2 * weights[used], np.eye(n_features) + 3 * S)
        assert_allclose(model.coef[:, j], w, atol=1e-4)
        assert_allclose(model.intercept[j], b, atol=1e-3)


def test_no_strength_is_the_plain_linear_svm():
    X, y = blobs(2, spread=1.0)
    plain = SVM(kernel="linear", tol=1e-8).fit(X, y)
    assert_allclose(StructuredSVM(strength=0, tol=1e-8).fit(X, y).coef_, plain.coef_, atol=1e-6)


@pytest.mark.parametrize("assumption", ["cluster", "manifold"])
def test_it_helps_where_classes_are_long_and_thin(assumption):
    """A few rows of a long class make its long directions look useful to a plain SVM."""

    def draw(per_class, rng):
        y = np.arange(4 * per_class) % 4
        thin = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])[y] + 0.2 * rng.normal(
            size=(len(y), 2)
        )
        return np.hstack([thin, 8 * rng.normal(size=(len(y), 14))]), y

    def accuracy(learner, seed):
        rng = np.random.default_rng(seed)
        return ECOCClassifier(learner, code=CODE[:, :2]).fit(*draw(5, rng)).score(*draw(200, rng))

    learners = SVM(kernel="linear", C=100), StructuredSVM(C=100, assumption=assumption, strength=10)
    plain, aware = (np.mean([accuracy(one, seed) for seed in range(8)]) for one in learners)
    assert aware > plain + 0.05


@pytest.mark.parametrize("assumption", ["cluster", "manifold"])
def test_held_out_rows_do_not_shape_the_structure(assumption):
    X, y = blobs(spread=1.0)
    learner = StructuredSVM(assumption=assumption, tol=1e-8)
    rows = np.where(np.arange(len(y)) < 60, y, -1)
    path = learner.prepare(X, y, None, 1).fit_path(CODE, rows, [0.1, 1.0])
    alone = learner.prepare(X[:60], y[:60], None, 1).fit(CODE, y[:60])
    assert_allclose(path[1].coef, alone.coef, atol=1e-6)


@pytest.mark.parametrize("assumption", ["cluster", "manifold"])
def test_classes_of_one_row(assumption):
    clf = ECOCClassifier(StructuredSVM(C=10, assumption=assumption), code="ovo")
    assert clf.fit(np.eye(3), [0, 1, 2]).predict(np.eye(3)).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "option", [{"C": 0}, {"strength": -1}, {"assumption": "ball"}, {"n_neighbors": 0}]
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        StructuredSVM(**option).fit(*blobs(2))


def test_sparse_input_too_big_to_make_dense_is_refused():
    with pytest.raises(ValueError, match="TruncatedSVD"):
        StructuredSVM().fit(sparse.csr_array((1000, 10**6)), np.arange(1000) % 2)


def test_a_failed_refit_leaves_the_old_model_whole():
    model = StructuredSVM().fit([[0.0], [1]], [0, 1])
    with pytest.raises(ValueError, match="strength"):
        model.set_params(strength=-1).fit([[0.0, 1], [1, 0]], ["a", "b"])
    assert model.predict([[0.0], [1]]).tolist() == [0, 1]
