import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.kernels import gram, kkt_violation, overlapping

from ecoc import SVM, ECOCClassifier, Logistic, design_code, load_dataset

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "poly", "degree": 3, "coef0": 1.0},
    {"kernel": "poly", "degree": 2},
    {"kernel": "linear"},
]


def thinned(X):
    return sparse.csr_matrix(X * (np.random.default_rng(1).random(X.shape) < 0.15))


FORMS = {
    "narrow": lambda: overlapping(700, 4),
    "wide": lambda: overlapping(400, 130),
    "float32": lambda: (overlapping(300)[0].astype(np.float32), overlapping(300)[1]),
    "fortran": lambda: (np.asfortranarray(overlapping(100)[0]), overlapping(100)[1]),
    "sparse": lambda: (thinned(overlapping(500, 60)[0]), overlapping(500, 60)[1]),
    "wide sparse": lambda: (thinned(overlapping(430, 900)[0]), overlapping(430, 900)[1]),
    "full sparse": lambda: (sparse.csr_matrix(overlapping(200)[0]), overlapping(200)[1]),
}


# Weights equal repeated rows only to the solver's tolerance, so that is set under the checks' own.
@parametrize_with_checks([SVM(tol=1e-10), SVM(kernel="linear", tol=1e-10)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("options", KERNELS, ids=str)
@pytest.mark.parametrize(("tol", "agreement"), [(1e-3, 2e-2), (1e-7, 2e-4)])
def test_scores_agree_with_svc(form, options, tol, agreement):
    X, y = FORMS[form]()
    weights = np.random.default_rng(0).uniform(0.2, 2, len(y) - 30)
    ours = SVM(tol=tol, **options).fit(X[30:], y[30:], weights)
    gamma = ours.model_.expansion.kernel.gamma if options["kernel"] != "linear" else 1.0
    theirs = SVC(tol=1e-7, gamma=gamma, **options).fit(X[30:], y[30:], weights)
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X), abs=agreement)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_precomputed_agrees_with_svc(dtype):
    X, y = overlapping(400)
    K = gram(X, X[50:], gamma=0.3).astype(dtype)
    ours = SVM(kernel="precomputed").fit(K[50:], y[50:]).decision_function(K)
    theirs = SVC(kernel="precomputed").fit(K[50:], y[50:]).decision_function(K)
    assert ours == pytest.approx(theirs, abs=5e-3)


@pytest.mark.parametrize("form", ["narrow", "sparse"])
def test_gamma_scale_is_svcs_and_counts_weights_as_repeats(form):
    X, y = FORMS[form]()
    counts = np.arange(len(y)) % 3
    rows = np.repeat(np.arange(len(y)), counts)
    dense = X[rows].toarray() if sparse.issparse(X) else X[rows]
    gamma = SVM().fit(X, y, counts).model_.expansion.kernel.gamma
    assert gamma == pytest.approx(1 / (X.shape[1] * dense.var()))


def test_gamma_scale_survives_an_offset_in_sparse_rows():
    X, y = overlapping(100)
    gamma = SVM().fit(sparse.csr_matrix(X + 1e8), y).model_.expansion.kernel.gamma
    assert gamma == pytest.approx(1 / (X.shape[1] * X.var()))


@pytest.mark.filterwarnings("error")
def test_a_model_without_support_vectors_answers_with_its_bias():
    X, y = overlapping(100)
    svm = SVM(tol=3).fit(X, y)
    assert len(svm.support_) == 0
    assert np.all(svm.decision_function(X) == svm.decision_function(X[:1]))


@pytest.mark.parametrize("code", ["ovo", "ova", "dense", "hecoc"])
def test_every_column_of_a_code_agrees_with_svc(code):
    X, y = overlapping(900, 6, n_classes=5)
    clf = ECOCClassifier(SVM(C=3, gamma=0.2), code=code).fit(X, y)
    for signs, scores in zip(clf.code_book_[y].T, clf.column_scores(X).T, strict=True):
        theirs = SVC(C=3, gamma=0.2).fit(X[signs != 0], signs[signs != 0])
        assert scores == pytest.approx(theirs.decision_function(X), abs=1e-2)


def far_apart(X):
    return X + 1e5 * (np.arange(len(X)) % 3)[:, None]


def with_timestamps(X):
    return sparse.hstack([thinned(np.tile(X, 8)), 1e9 + X[:, :1]], format="csr")


TRAPS = {
    "unscaled": (lambda X: X * [1, 30, 1e3, 0.01, 5] + 500, {"gamma": 1e-6, "C": 100}),
    "offset": (lambda X: X + 1e9, {"gamma": 0.2}),
    "far apart": (far_apart, {"gamma": 0.2, "C": 10}),
    "far apart and wide": (lambda X: far_apart(np.tile(X, 8)), {"gamma": 0.02, "C": 10}),
    "sparse with an offset": (with_timestamps, {"gamma": 0.2}),
    "a fill value": (lambda X: np.vstack([X[:1] * 0 + 3e38, X[1:]]), {"gamma": 0.2}),
    "large C": (lambda X: X, {"gamma": 0.2, "C": 1e5}),
    "tight tol": (lambda X: X, {"gamma": 0.2, "tol": 1e-6}),
    "repeated rows": (np.round, {"gamma": 0.2, "C": 1000}),
    "polynomial": (lambda X: X + 4, {"kernel": "poly", "gamma": 0.2, "coef0": 1.0}),
    "beyond float32": (lambda X: X * 1e25, {"gamma": 2e-51}),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_optimal_where_float32_goes_wrong(trap):
    transform, options = TRAPS[trap]
    X, y = overlapping(600)
    X, svm = transform(X), SVM(**options)
    svm.fit(X, y)
    coefs = np.zeros(len(y))
    coefs[svm.support_] = svm.dual_coef_[0]
    K = gram(X, X, svm.kernel, svm.gamma, svm.degree, svm.coef0)
    assert kkt_violation(K, 2 * y - 1, coefs, svm.C) <= 1.5 * svm.tol
    assert svm.decision_function(X) == pytest.approx(K @ coefs + svm.intercept_, abs=svm.tol)


def test_a_linear_kernel_is_one_weight_matrix_whatever_the_offset():
    X, y = overlapping(300)
    svm, theirs = SVM(kernel="linear", tol=1e-6).fit(X + 1e6, y), SVC(kernel="linear", tol=1e-6)
    assert svm.coef_ == pytest.approx(theirs.fit(X, y).coef_, abs=1e-4)
    assert svm.decision_function(X + 1e6) == pytest.approx(theirs.decision_function(X), abs=1e-3)


@given(
    n_rows=st.integers(2, 700),
    n_features=st.integers(1, 120),
    C=st.sampled_from([0.01, 1, 100]),
    gamma=st.sampled_from([0.01, 1, 30]),
    cache_size=st.sampled_from([0.01, 1.0, 200]),
    seed=st.integers(0, 1000),
)
def test_any_fit_is_feasible_and_optimal(n_rows, n_features, C, gamma, cache_size, seed):
    X, y = overlapping(n_rows, n_features, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.1, 3, n_rows)
    svm = SVM(C=C, gamma=gamma / n_features, cache_size=cache_size).fit(X, y, weights)
    coefs = np.zeros(n_rows)
    coefs[svm.support_] = svm.dual_coef_[0]
    assert kkt_violation(gram(X, X, gamma=svm.gamma), 2 * y - 1, coefs, C * weights) <= 1.5e-3


@pytest.mark.parametrize(("n_rows", "n_features"), [(90, 2), (900, 3), (700, 150), (2500, 8)])
@pytest.mark.parametrize("Cs", [[0.01, 1, 1, 30], [10, 0.1], [0.5, 3000]])
def test_every_fit_of_a_path_is_feasible_and_optimal(n_rows, n_features, Cs):
    X, y = overlapping(n_rows, n_features, n_classes=3)
    book, weights = np.array([[1, 1], [-1, 0], [1, -1]]), np.linspace(0.5, 2, n_rows)
    path = SVM(gamma=1 / n_features).prepare(X, y, weights, 2).fit_path(book, y, Cs)
    K = gram(X, X, gamma=1 / n_features)
    for C, model in zip(Cs, path, strict=True):
        coefs = np.zeros((n_rows, 2))
        coefs[model.expansion.support] = model.expansion.coef.toarray()
        for own, signs in zip(coefs.T, book[y].T, strict=True):
            assert kkt_violation(K, signs, own, C * weights) <= 1.5e-3


def test_a_path_of_warm_starts_and_held_out_rows_equals_separate_fits():
    X, y = overlapping(600, n_classes=3)
    book, rows = design_code("ovo", n_classes=3), np.where(np.arange(600) % 5, y, -1)
    path = SVM(gamma=0.2).prepare(X, y, None, 2).fit_path(book, rows, [0.1, 3, 100])
    for C, model in zip([0.1, 3, 100], path, strict=True):
        alone = ECOCClassifier(SVM(C=C, gamma=0.2), code="ovo").fit(X[rows >= 0], y[rows >= 0])
        assert model.scores(X) == pytest.approx(alone.column_scores(X), abs=2e-2)


@pytest.mark.parametrize("options", KERNELS[:2], ids=str)
@pytest.mark.parametrize("form", ["wide", "narrow", "sparse"])
def test_a_rows_score_does_not_depend_on_its_batch(form, options):
    X, y = FORMS[form]()
    svm = pickle.loads(pickle.dumps(SVM(**options).fit(X, y)))
    alone = np.concatenate([svm.decision_function(X[row : row + 1]) for row in range(0, 400, 37)])
    assert np.array_equal(svm.decision_function(X)[:400:37], alone)


@pytest.mark.parametrize("options", KERNELS[:2], ids=str)
@pytest.mark.parametrize("n_features", [5, 40])
def test_rows_far_beyond_the_training_data_score_right(options, n_features):
    X, y = overlapping(100, n_features)
    far = X[:4] * [[1e3], [1e15], [1e30], [1e50]]
    ours, theirs = SVM(**options).fit(X, y), SVC(**options).fit(X, y)
    assert ours.decision_function(far) == pytest.approx(
        theirs.decision_function(far), rel=0.1, abs=1e-2
    )


@pytest.mark.parametrize(
    ("name", "C", "gamma", "error"), [("letter", 4, 2**-1, 2.75), ("optdigits", 2, 2**-5, 2.73)]
)
def test_one_vs_all_matches_rifkin_and_klautau(name, C, gamma, error):
    data = load_dataset(name)
    n, y = data.n_train, np.asarray(data.y)
    X = StandardScaler().fit(data.X[:n]).transform(data.X)
    clf = ECOCClassifier(SVM(C=C, gamma=gamma), code="ova").fit(X[:n], y[:n])
    assert 100 * (1 - clf.score(X[n:], y[n:])) == pytest.approx(error, abs=0.1)


def test_an_unscaled_polynomial_kernel_ends():
    X = [[1, 99999], [2, 99999]]
    assert list(SVM(kernel="poly", gamma="auto").fit(X, [0, 1]).predict(X)) == [0, 1]


def test_a_fit_that_float64_cannot_settle_ends_with_advice():
    X, y = overlapping(60)
    with pytest.warns(ConvergenceWarning, match="scaling"):
        SVM(kernel="poly", gamma="auto").fit(X + 99999, y)


def test_the_iteration_cap_warns():
    with pytest.warns(ConvergenceWarning, match="scaling"):
        svm = SVM(max_iter=5).fit(*overlapping(300))
    assert svm.n_iter_[0] == 5


def test_a_tolerance_under_float64s_reach_still_gives_the_answer():
    X, y = overlapping(300)
    with warnings.catch_warnings(action="ignore"):
        scores = SVM(tol=1e-300).fit(X, y).decision_function(X)
    assert scores == pytest.approx(SVC(tol=1e-8).fit(X, y).decision_function(X), abs=1e-5)


@pytest.mark.parametrize("X", [np.zeros((4, 2)), sparse.csr_matrix((4, 2))])
@pytest.mark.parametrize("kernel", ["rbf", "poly", "linear"])
def test_identical_rows_go_to_the_heavier_side(X, kernel):
    assert list(SVM(kernel=kernel).fit(X, [0, 1, 1, 1]).predict(X)) == [1] * 4


def test_support_indexes_x_when_some_weights_are_zero():
    X, y = overlapping(200)
    weights = np.arange(200) % 3
    svm = SVM(gamma=0.2).fit(X, y, weights)
    assert np.all(weights[svm.support_] > 0)
    rebuilt = gram(X, X[svm.support_], gamma=0.2) @ svm.dual_coef_[0] + svm.intercept_
    assert svm.decision_function(X) == pytest.approx(rebuilt, abs=1e-4)


@pytest.mark.parametrize("learner", [SVM, Logistic])
def test_a_failed_refit_leaves_the_old_model_whole(learner):
    X, y = overlapping(100)
    model = learner().fit(X, y)
    expected = model.predict(X)
    with pytest.raises(ValueError, match="C must be"):
        model.set_params(C=-1).fit(X[:, :2], np.array(["a", "b"])[y])
    assert np.array_equal(model.predict(X), expected)


@pytest.mark.parametrize("kernel", ["poly", "sigmoid"])
def test_a_kernel_that_overflows_in_prediction_is_an_error(kernel):
    X, y = overlapping(100)
    svm = SVM(kernel=kernel, gamma=3).fit(X, y)
    with pytest.raises(ValueError, match="overflows"):
        svm.predict(np.array([[1e308, 0, 0, 0, 0]]))


def test_a_precomputed_kernel_with_a_zero_diagonal_is_solved_to_tolerance():
    X, y = overlapping(300, 2)
    K = -cdist(*[np.round(X, 1)] * 2)
    svm = SVM(kernel="precomputed", C=1e6).fit(K, y)
    coefs = np.zeros(len(y))
    coefs[svm.support_] = svm.dual_coef_[0]
    assert kkt_violation(K, 2 * y - 1, coefs, 1e6) <= 1.5e-3


def test_a_very_long_rows_score_does_not_depend_on_its_batch():
    X = np.random.default_rng(0).normal(size=(40, 9000))
    svm = SVM().fit(X, np.arange(40) % 2)
    alone = [svm.decision_function(row[None])[0] for row in X]
    assert np.array_equal(svm.decision_function(X), alone)


def test_class_weights_leave_gamma_scale_alone():
    X, y = overlapping(300, n_classes=3)
    X[y == 2] *= 20
    clf = ECOCClassifier(SVM(), class_weight={0: 1, 1: 1, 2: 50}).fit(X, y)
    assert clf.model_.expansion.kernel.gamma == pytest.approx(1 / (5 * X.var()))


def test_many_linear_columns_on_wide_sparse_samples_keep_support_vectors_not_weights():
    X = sparse.hstack(
        [sparse.random(400, 30_000, 0.002, random_state=0), 1e3 + overlapping(400, 1)[0]], "csr"
    )
    y = np.arange(400) % 20
    clf = ECOCClassifier(SVM(kernel="linear"), code="ovo").fit(X, y)
    assert len(pickle.dumps(clf)) < 2**21  # The weights would take 45 MB.
    signs = clf.code_book_[y, 7]
    theirs = SVC(kernel="linear", tol=1e-6).fit(X[signs != 0], signs[signs != 0])
    assert clf.column_scores(X)[:, 7] == pytest.approx(theirs.decision_function(X), abs=2e-2)


def test_a_start_of_more_coefficients_than_a_working_set_holds_reaches_the_optimum():
    X, y = overlapping(2000, 2, seed=3)
    trainer = SVM(gamma=0.5, cache_size=0.5).prepare(X + 3 * np.sin(9 * X), y, None, 2)
    book = np.array([[-1], [1]])
    warm = trainer.fit_path(book, y, [0.3, 1.0])[1]
    assert len(warm.expansion.support) > 1000
    assert warm.scores(X) == pytest.approx(trainer.fit(book, y).scores(X), abs=1e-2)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0], [np.nan]], "NaN"),
        ({}, [[0], [np.inf]], "infinity"),
        ({}, [[0], [1], [2]], "inconsistent numbers"),
        ({"C": 0}, [[0], [1]], "C must be"),
        ({"gamma": "wide"}, [[0], [1]], "gamma must be"),
        ({"gamma": -1}, [[0], [1]], "gamma must be"),
        ({"kernel": "cosine"}, [[0], [1]], "precomputed"),
        ({"kernel": "precomputed"}, [[0], [1]], "square"),
        ({"degree": 1.5}, [[0], [1]], "degree must be"),
        ({"max_iter": 0}, [[0], [1]], "max_iter must be"),
        ({"cache_size": 0}, [[0], [1]], "cache_size must be"),
        ({}, [[0], [1e200]], "Scale the features"),
        ({"kernel": "poly", "gamma": 1, "degree": 9}, [[0], [1e40]], "Scale the features"),
    ],
)
def test_bad_input_names_its_cause(options, X, message):
    with pytest.raises(ValueError, match=message):
        SVM(**options).fit(X, [0, 1])
