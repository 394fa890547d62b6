import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.kernels import gram

from ecoc import KernelLogistic


@parametrize_with_checks(
    [KernelLogistic()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "A repeated sample is a second landmark."
        for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def noisy(n, seed=0, signal=1.0):
    """Also return the true probabilities."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    truth = softmax(signal * np.column_stack([np.sin(2 * X[:, 0]), X[:, 1], 0 * X[:, 0]]), axis=1)
    return X, (rng.random((n, 1)) > truth.cumsum(axis=1)).sum(axis=1), truth


@given(st.sampled_from(["rbf", "exponential", "laplacian"]), st.booleans(), st.integers(0, 99))
def test_it_is_logistic_regression_on_nystroem_features(kernel, is_sparse, seed):
    X, y, _ = noisy(300, seed)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    options = {"C": 0.5, "class_weight": {0: 2, 1: 1, 2: 1}}
    given = sparse.csr_array(X) if is_sparse else X
    model = KernelLogistic(kernel=kernel, gamma=0.7, n_landmarks=20, **options)
    probabilities = model.fit(given, y, weights).predict_proba(given)
    landmarks = sparse.csr_array(model.model_.logits.vectors).toarray()
    factor = np.linalg.cholesky(gram(landmarks, landmarks, kernel, 0.7))
    features = np.linalg.solve(factor, gram(landmarks, X, kernel, 0.7)).T
    expected = LogisticRegression(tol=1e-8, **options).fit(features, y, weights)
    np.testing.assert_allclose(probabilities, expected.predict_proba(features), atol=0.01)


@pytest.mark.parametrize("signal", [0.3, 1, 4])
def test_the_estimated_penalty_is_nearly_the_best(signal):
    (X, y, _), (new, _, truth) = noisy(2000, 0, signal), noisy(2000, 1, signal)

    def loss(C):
        model = KernelLogistic(C=C, n_landmarks=100).fit(X, y)
        return -(truth * np.log(model.predict_proba(new))).sum(axis=1).mean()

    losses = [loss(C) for C in (0.01, 0.1, 1, 10, 100, 1000)]
    assert loss("auto") < min(losses) + 0.01 < max(losses)


def test_batches_end_near_one_fit_with_few_more_landmarks():
    (X, y, _), (new, labels, _) = noisy(6000, 0, 2), noisy(4000, 1, 2)
    whole, grown = KernelLogistic(n_landmarks=60).fit(X, y), KernelLogistic(n_landmarks=60)
    losses = [
        log_loss(labels, grown.partial_fit(X[batch], y[batch]).predict_proba(new))
        for batch in np.split(np.arange(6000), 20)
    ]
    assert losses[-1] < log_loss(labels, whole.predict_proba(new)) + 0.01 < losses[0]
    assert len(grown.model_.logits.support) < 4 * 60


def test_one_more_sample_barely_moves_the_model():
    X, y, _ = noisy(2000)
    model = KernelLogistic(n_landmarks=60).fit(X, y)
    before = model.predict_proba(X)
    assert np.abs(model.partial_fit(X[:1], y[:1]).predict_proba(X) - before).max() < 0.03


def test_a_new_class_is_learned_and_the_old_ones_stay():
    X, y, _ = noisy(2000)
    names, far = np.array(["b", "c", "d"]), noisy(120, 1)[0] + 7
    model = KernelLogistic(n_landmarks=60, class_weight="balanced").fit(X, names[y])
    before = model.predict(X)
    model.partial_fit(far[:60], ["a"] * 60)
    assert (model.predict(far[60:]) == "a").mean() > 0.95
    assert (model.predict(X) == before).mean() > 0.95


def test_a_stray_label_leaves_the_model_able_to_learn():
    X, y, _ = noisy(2000)
    model, pocket = KernelLogistic(n_landmarks=60).fit(X, y), 2 + noisy(60, 1)[0] / 4
    before = model.C_
    model.partial_fit(X[:200], np.append(y[:199], 8)).partial_fit(pocket[:30], [9] * 30)
    assert (model.predict(pocket[30:]) == 9).mean() > 0.8
    assert pytest.approx(before) == model.C_


@pytest.mark.parametrize("unit", [1e-30, 1 / 1000, 100, 1e40])
def test_the_estimated_penalty_follows_the_unit_of_the_weights(unit):
    X, y, _ = noisy(1000)
    weights, model = np.random.default_rng(0).lognormal(size=1000), KernelLogistic(n_landmarks=40)
    expected = model.fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(
        model.fit(X, y, unit * weights).predict_proba(X), expected, atol=1e-3
    )


def test_a_class_of_no_weight_is_never_answered():
    X, y = noisy(600)[0], np.arange(600) % 3
    model = KernelLogistic(n_landmarks=25, class_weight={0: 0}, gamma="auto").fit(X, y)
    assert model.predict_proba(X)[:, 0].max() < 0.01


def test_a_class_of_two_samples_apart_from_the_rest_is_answered():
    X, y, _ = noisy(3000, signal=3)
    X[:2], y[:2] = [[6, 6, 6], [6, 6, 6.2]], 3
    assert KernelLogistic(n_landmarks=30).fit(X, y).predict(X[:2]).tolist() == [3, 3]


@pytest.mark.parametrize("kernel", ["rbf", "exponential", "laplacian"])
def test_copies_and_outliers_do_no_harm(kernel):
    X, y, truth = noisy(1000)
    X = np.vstack([X.round(), np.full((1, 3), 1e25)])
    model = KernelLogistic(kernel=kernel, gamma=0.3).fit(X, np.append(y, 0))
    assert np.isfinite(model.predict_proba(X)).all()
    assert log_loss(y, model.predict_proba(X[:-1])) < log_loss(y, truth) + 0.04


@pytest.mark.parametrize(
    "options", [{"C": 0}, {"C": "best"}, {"kernel": "poly"}, {"n_landmarks": 0}, {"gamma": -1}]
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        KernelLogistic(**options).fit(*noisy(50)[:2])
