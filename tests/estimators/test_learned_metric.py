import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from ecoc import LearnedMetric


@parametrize_with_checks(
    [
        LearnedMetric("full", n_steps=4),
        LearnedMetric(kernel="laplacian", scaling="quantile", n_steps=4),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def xor_among_noise(n=600, n_features=12, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, n_features))
    return X, (X[:, 3] * X[:, 7] > 0).astype(int)


@pytest.mark.parametrize("kernel", ["rbf", "exponential", "laplacian"])
def test_it_finds_features_that_matter_only_together(kernel):
    metric = LearnedMetric(kernel=kernel).fit(*xor_among_noise())
    assert metric.feature_importances_[[3, 7]].sum() > 0.8
    assert metric.feature_importances_.sum() == pytest.approx(1)


def test_it_lifts_scikit_learns_svm():
    train, test = xor_among_noise(), xor_among_noise(seed=1)
    learned = make_pipeline(LearnedMetric(), SVC(C=10, gamma=1)).fit(*train).score(*test)
    assert learned > max(0.95, SVC(C=10).fit(*train).score(*test) + 0.08)


def test_a_full_metric_finds_a_direction_across_correlated_features():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = 10 * rng.normal(size=(600, 1)) + rng.normal(size=(600, 4)) / 4 + y[:, None] * [1, -1, 1, -1]
    shares = {}
    for kind in "diagonal", "full":
        Z = LearnedMetric(kind).fit_transform(X, y)
        shares[kind] = ((Z[y == 0].mean(0) - Z[y == 1].mean(0)) ** 2).sum() / Z.var(0).sum()
    assert shares["full"] > 2 * shares["diagonal"]


def test_quantile_scaling_stretches_a_feature_where_the_class_changes():
    X = np.random.default_rng(0).uniform(size=(2000, 1))
    metric = LearnedMetric(kernel="laplacian", scaling="quantile").fit(X, X[:, 0] > 0.72)
    rises = np.diff(metric.transform(np.linspace(0, 1, 11)[:, None])[:, 0])
    assert rises.argmax() in (6, 7)
    assert rises.max() > 2 * np.median(rises)


@pytest.mark.parametrize("scaling", ["robust", "quantile", "none"])
def test_an_absurd_outlier_does_not_hide_a_feature(scaling):
    X, y = xor_among_noise(n_features=8)
    X[0, 3] = 1e30
    model = make_pipeline(LearnedMetric(scaling=scaling), SVC(C=10, gamma=1)).fit(X, y)
    assert model.score(*xor_among_noise(n_features=8, seed=1)) > 0.9


@pytest.mark.parametrize("n_groups", [150, 300])
def test_a_feature_that_only_names_the_group_counts_for_little(n_groups):
    rng = np.random.default_rng(0)
    groups = np.arange(6 * n_groups) // 6
    y = rng.integers(2, size=n_groups)[groups]
    X = np.column_stack([y / 2 + rng.normal(size=len(y)), rng.normal(size=(n_groups, 6))[groups]])
    assert LearnedMetric().fit(X, y, groups=groups).feature_importances_[0] > 0.3
    assert LearnedMetric().fit(X, y).feature_importances_[0] < 0.1


@pytest.mark.parametrize("n_groups", [1, 2, 10])
def test_it_learns_from_only_a_few_groups(n_groups):
    X, y = xor_among_noise()
    plain = LearnedMetric().fit(X, y).feature_importances_
    grouped = LearnedMetric().fit(X, y, groups=np.arange(len(y)) % n_groups).feature_importances_
    assert grouped[np.argsort(plain)[-2:]].sum() > 0.9


def test_a_feature_of_huge_values_does_not_make_samples_look_like_copies():
    X, y = xor_among_noise(n_features=8)
    nanoseconds = 1.7e18 + 8.64e13 * (np.arange(len(y)) % 3)
    metric = LearnedMetric().fit(np.column_stack([X, nanoseconds]), y)
    assert metric.feature_importances_[-1] < 0.05
    assert np.sort(metric.feature_importances_)[-2:].sum() > 0.9


def test_very_uneven_weights_give_a_finite_metric():
    X, y = xor_among_noise()
    weights = np.where(np.arange(len(y)) < 2, 1, 1e-60)
    assert np.isfinite(LearnedMetric(n_steps=8).fit(X, y, weights).transform(X)).all()


def test_features_are_positions_or_a_mask():
    X, y = xor_among_noise(40)
    for features in [4, -1], np.isin(np.arange(12), [4, 11]):
        importances = LearnedMetric(features=features, n_steps=0).fit(X, y).feature_importances_
        assert np.flatnonzero(importances).tolist() == [4, 11]
    for features in [], [12], ["age"], [True]:
        with pytest.raises(ValueError, match=r"^features (must|selects)"):
            LearnedMetric(features=features).fit(X, y)


def test_wide_sparse_samples_stay_sparse():
    y = np.arange(300) % 3
    X = sparse.hstack([sparse.random(300, 5000, 0.002, random_state=0), np.eye(3)[y]], "csr")
    metric = LearnedMetric("full", n_steps=10).fit(X, y)
    assert sparse.issparse(metric.transform(X))
    assert set(np.argsort(metric.feature_importances_)[-3:]) == {5000, 5001, 5002}


@given(st.integers(0, 99), st.sampled_from(["robust", "quantile", "standard"]))
def test_units_order_and_batches_change_nothing(seed, scaling):
    X, y = xor_among_noise(40, 8, seed)
    metric = LearnedMetric("full", scaling=scaling, n_steps=2)
    Z = metric.fit_transform(X, y)
    assert np.array_equal(metric.transform(X[5:6]), Z[5:6])
    assert np.array_equal(metric.fit(X[::-1], y[::-1]).transform(X), Z)
    np.testing.assert_allclose(metric.fit_transform(1e6 * X + 7, y), Z, atol=1e-3)


@pytest.mark.parametrize("option", [{"kind": "low-rank"}, {"kernel": "poly"}, {"scaling": "log"}])
def test_an_unknown_option_is_refused_with_the_choices(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be one of"):
        LearnedMetric(**option).fit(*xor_among_noise(20))
