import _thread
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_info, threadpool_limits

from ecoc import SVM, ECOCClassifier, LearnedMetric, LocalClassifier
from ecoc.estimators import MetricEnsemble
from ecoc.estimators._partition import Partition

RANDOM_SPLITS = "Regions and held-out samples are drawn from the rows, whatever their weights."


@parametrize_with_checks(
    [
        LocalClassifier(ECOCClassifier(SVM(tol=1e-10)), calibrate=False),
        LocalClassifier(LogisticRegression(tol=1e-10), region_size=20),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": RANDOM_SPLITS
        for kind in ("dense", "sparse")
        if _.calibrate
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def waves(n, seed=0, noise=0.0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, size=(n, 2))
    y = np.digitize(X[:, 1] + 2 * np.sin(X[:, 0]), [3.5, 6.5])
    return X, np.where(rng.random(n) < noise, rng.integers(3, size=n), y)


@pytest.mark.parametrize(
    "estimator",
    [RidgeClassifier(), make_pipeline(StandardScaler(), LogisticRegression(C=100))],
    ids=["scores", "pipeline"],
)
def test_linear_pieces_follow_a_curve(estimator):
    local = LocalClassifier(estimator, region_size=60).fit(*waves(2400), np.ones(2400))
    assert local.score(*waves(1000, 1)) > max(
        0.9, estimator.fit(*waves(2400)).score(*waves(1000, 1))
    )


def test_regions_are_fitted_with_one_blas_thread_each():
    seen = set()

    class Watching(RidgeClassifier):
        def fit(self, X, y):
            seen.update(
                one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"
            )
            return super().fit(X, y)

    with threadpool_limits(2, "blas"):
        LocalClassifier(Watching(), region_size=100, n_jobs=2).fit(*waves(400))
    assert seen == {1}


@pytest.mark.usefixtures("without_collector")
def test_ctrl_c_starts_no_further_region():
    started = []

    class Interrupting(RidgeClassifier):
        def fit(self, X, y):
            started.append(None)
            if len(started) == 3:
                _thread.interrupt_main()
            time.sleep(0.05)
            return super().fit(X, y)

    local = LocalClassifier(Interrupting(), region_size=20, n_jobs=2)
    with pytest.raises(KeyboardInterrupt):
        local.fit(*waves(2000))
    time.sleep(0.3)
    assert len(started) < 12
    assert not hasattr(local, "regions_")


def test_an_overconfident_classifier_is_calibrated():
    local = LocalClassifier(DecisionTreeClassifier(random_state=0), region_size=300)
    X, y = waves(2000, 1, noise=0.3)
    probabilities = local.fit(*waves(3000, noise=0.3)).predict_proba(X)
    assert probabilities.max(axis=1).mean() == pytest.approx(local.score(X, y), abs=0.05)
    assert log_loss(y, probabilities) < np.log(3)


def test_a_class_of_one_sample_is_answered_and_never_impossible():
    X, y = waves(1500)
    X, y = np.vstack([X, [14, 14]]), np.append(y, 3)
    local = LocalClassifier(ECOCClassifier(SVM(C=10)), region_size=100).fit(X, y)
    assert local.predict(X[-1:]) == [3]
    assert local.predict_proba(X).min() > 0


@given(st.integers(0, 99), st.integers(2, 60), st.booleans())
def test_each_sample_trains_its_nearest_region_which_has_two_classes(seed, size, is_coarse):
    X, y = waves(200, seed)
    X = X.round(-1) if is_coarse else X
    partition = Partition.of(X, y, max(size, 25 * is_coarse), 0.5, seed)
    distances = cdist(X, partition.centres)
    np.testing.assert_allclose(distances[np.arange(200), partition.owners], distances.min(axis=1))
    for region, samples in enumerate(partition.samples):
        assert np.isin(np.flatnonzero(partition.owners == region), samples).all()
        assert len(set(y[samples])) > 1


def test_threads_batches_and_sparse_storage_change_no_answer():
    (X, y), new = waves(900), waves(200, 1)[0].round()
    estimator = ECOCClassifier(SVM(gamma=0.5, tol=1e-8))
    expected = LocalClassifier(estimator, region_size=150, n_jobs=1).fit(X, y).predict_proba(new)
    local = LocalClassifier(estimator, region_size=150, n_jobs=2).fit(X, y)
    assert np.array_equal(local.predict_proba(new), expected)
    np.testing.assert_allclose(
        [local.predict_proba(row[None])[0] for row in new], expected, atol=1e-12
    )
    stored = local.fit(sparse.csr_matrix(X), y).predict_proba(sparse.csr_matrix(new))
    np.testing.assert_allclose(stored, expected, atol=1e-3)


def test_an_update_refits_only_the_regions_near_its_samples():
    estimator = MetricEnsemble([(LearnedMetric(n_steps=0), ECOCClassifier(SVM(C=10)))])
    local = LocalClassifier(estimator, region_size=100).fit(*waves(1500))
    before, corner = local.regions_.classifiers, waves(20, 1)[0] / 20 + 11
    local.partial_fit(corner, np.full(20, -1))
    n_refitted = sum(
        old is not new for old, new in zip(before, local.regions_.classifiers, strict=True)
    )
    assert 1 <= n_refitted <= 4
    assert (local.predict(corner) == -1).all()
    assert local.score(*waves(500, 2)) > 0.9


def test_weights_for_a_classifier_that_takes_none_are_refused():
    from sklearn.neighbors import KNeighborsClassifier

    with pytest.raises(ValueError, match="KNeighborsClassifier takes no sample_weight"):
        LocalClassifier(KNeighborsClassifier()).fit(*waves(50), np.ones(50))


@pytest.mark.parametrize("outlier", [1e7, 1e30])
def test_one_outlier_does_not_merge_the_regions(outlier):
    X, y = waves(1500)
    X[0] = outlier
    assert np.bincount(Partition.of(X, y, 100, 0.5, 0).owners).max() < 300


@pytest.mark.parametrize("weights", [[1], [2, -1], [0, 0], [1, np.nan]])
def test_weights_that_make_no_average_are_refused(weights):
    with pytest.raises(ValueError, match="one non-negative number for each"):
        MetricEnsemble([(None, LogisticRegression())] * 2, weights=weights).fit(*waves(50))
