import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_sample_weight_equivalence_on_dense_data,
    check_sample_weight_equivalence_on_sparse_data,
    parametrize_with_checks,
)
from support.samples import blobs

from ecoc import SVM, ECOCClassifier, ECOCClassifierCV, Logistic, design_code
from ecoc.engine import _chunks, calibrate_losses

X, y = blobs()
X_NEW, Y_NEW = blobs(seed=1)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(y))
WEIGHT_CHECKS = [
    check_sample_weight_equivalence_on_dense_data,
    check_sample_weight_equivalence_on_sparse_data,
]


def expected_failures(estimator):
    reason = "Equal to the solver's tolerance only; these pass below with a tighter one."
    names = [check.__name__ for check in WEIGHT_CHECKS]
    return dict.fromkeys(names, reason) if estimator.estimator is None else {}


@parametrize_with_checks(
    [
        ECOCClassifier(),
        ECOCClassifier(Logistic(), code="ovo", decoder="hamming"),
        ECOCClassifier(GaussianNB(), code="ova"),
    ],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("check", WEIGHT_CHECKS)
def test_whole_weights_equal_repeated_rows(check):
    check("ECOCClassifier", ECOCClassifier(SVM(tol=1e-10)))


def test_column_names_are_checked():
    check_dataframe_column_names_consistency("ECOCClassifier", ECOCClassifier(code="ova"))


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["d", "NA", "1.10", "b"])[y],
        np.array([7, -3, 10**12, 0])[y],
        np.array([1.0, 2.0, 5.0, 9.0])[y],
        pd.Series(np.array(list("dcba"))[y], dtype="category"),
        pd.Series(np.array(list("dcba"))[y], dtype="string"),
        pd.Series(y, dtype="Int64"),
        pd.Series(y, dtype=object),
        (y == 0).tolist(),
    ],
)
def test_any_label_type_comes_back(labels):
    model = ECOCClassifier(SVM(C=1e4, gamma=10), code="ovo").fit(X, labels)
    assert model.predict(X).tolist() == list(labels)
    assert model.row_classes_.tolist() == sorted(set(labels))


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ({}, (np.where(X > 1, np.nan, X), y), "NaN"),
        ({}, (np.where(X > 1, np.inf, X), y), "infinity"),
        ({}, (X, np.zeros(len(y))), "only one class"),
        ({}, (X, y, y == 0), "only one class among the rows of non-zero weight"),
        ({}, (X, y[1:]), "80 rows and 79 labels"),
        ({}, (X, X[:, 0]), "Unknown label type"),
        ({}, (X, [None, *map(str, y[1:])]), "missing labels"),
        ({}, (X, pd.Series([np.nan, *map(str, y[1:])])), "missing labels"),
        ({"code": [[1, 1], [1, -1], [-1, 1], [-1, 1]]}, (X, y), "equal rows"),
        ({"code": np.c_[design_code("ova", 4), np.ones(4)]}, (X, y), "one-sided"),
        ({"estimator": SVM(kernel="precomputed")}, (X, y), "square"),
        ({"class_weight": {"0": 2}}, (X, y), "key '0', which is not a label"),
        ({"class_weight": {0: -1}}, (X, y), "zero or more"),
        ({"class_weight": "even"}, (X, y), "class_weight must be"),
        ({"n_jobs": 0}, (X, y), "n_jobs"),
        ({"calibration_cv": 1}, (X, y), "2 or more"),
    ],
)
def test_bad_input_is_named(options, data, message):
    model = ECOCClassifier(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(*data)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_failed_refit_keeps_the_old_model():
    model = ECOCClassifier(code="ovo").fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="equal rows"):
        model.set_params(code=[[1], [1], [-1], [-1]]).fit(X[:, :2], y)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("code", ["hecoc", "ovo"])
def test_a_zero_weight_drops_the_row_or_the_class(code):
    kept = (y != 1) & (np.arange(len(y)) % 7 > 0)
    model = ECOCClassifier(code=code, calibration_cv=3)
    weighted = clone(model).fit(X, y, WEIGHTS * kept)
    dropped = clone(model).fit(X[kept], y[kept], WEIGHTS[kept])
    assert weighted.classes_.tolist() == [0, 2, 3]
    assert_array_equal(weighted.predict_proba(X_NEW), dropped.predict_proba(X_NEW))


def test_class_weight_is_keyed_by_label_and_multiplies_sample_weight():
    def scores(class_weight, sample_weight):
        model = ECOCClassifier(Logistic(), code="ova", class_weight=class_weight)
        return model.fit(X, np.array(list("dcba"))[y], sample_weight).column_scores(X)

    assert_allclose(scores({"c": 9}, WEIGHTS), scores(None, WEIGHTS * np.where(y == 1, 9, 1)))
    totals = np.bincount(y, WEIGHTS)
    assert_allclose(scores("balanced", WEIGHTS), scores(None, WEIGHTS * totals.mean() / totals[y]))


@pytest.mark.parametrize("learner", [Logistic, LogisticRegression])
@pytest.mark.parametrize(
    ("request_", "name"), [(None, "sample_weight"), (True, "sample_weight"), ("w", "w")]
)
def test_weights_with_metadata_routing(learner, request_, name):
    everything = [(np.arange(len(y)),) * 2]
    expected = ECOCClassifier(learner(), code="ovo").fit(X, y, WEIGHTS).column_scores(X)
    with config_context(enable_metadata_routing=True):
        model = ECOCClassifier(learner().set_fit_request(sample_weight=request_), code="ovo")
        model.set_score_request(sample_weight=False)
        run = cross_validate(
            model, X, y, cv=everything, params={name: WEIGHTS}, return_estimator=True
        )
    assert_allclose(run["estimator"][0].column_scores(X), expected)


def test_other_metadata_needs_routing():
    model = ECOCClassifier(Logistic(), code="ova", calibration_cv=GroupKFold(2))
    groups = np.arange(len(y)) % 5
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, groups=groups)
    with config_context(enable_metadata_routing=True):
        model.fit(X, y, groups=groups)
    listed = clone(model).set_params(calibration_cv=list(GroupKFold(2).split(X, y, groups)))
    assert_allclose(model.predict_proba(X), listed.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("learner", [SVM, SVC])
def test_precomputed_kernels_under_cross_validation_with_zero_weights(learner):
    def probabilities(rows, **kernel):
        model = ECOCClassifier(learner(tol=1e-7, **kernel), code="ovo", calibration_cv=2)
        params = {"sample_weight": np.arange(len(y)) % 5}
        return cross_val_predict(model, rows, y, cv=2, params=params, method="predict_proba")

    precomputed = probabilities(rbf_kernel(X, gamma=0.5), kernel="precomputed")
    assert_allclose(precomputed, probabilities(X, gamma=0.5), atol=1e-3)


def test_pipeline_search_and_pickle():
    grid = {"ecocclassifier__code": ["hecoc", "ova"], "ecocclassifier__estimator__C": [1, 10]}
    search = GridSearchCV(make_pipeline(StandardScaler(), ECOCClassifier(SVM())), grid, cv=2)
    search.fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) > 1
    revived = pickle.loads(pickle.dumps(search))
    assert_array_equal(revived.decision_function(X_NEW), search.decision_function(X_NEW))


@pytest.mark.parametrize("decoder", ["hamming", "qp", "performance-weighted", "learned"])
def test_with_decoder_equals_a_fit_with_that_decoder(decoder):
    model = ECOCClassifier(code="ovo").fit(X, y)
    before = model.decision_function(X_NEW)
    twin = model.with_decoder(decoder, X, y)
    assert twin.model_ is model.model_
    assert_allclose(twin.decision_function(X_NEW), clone(twin).fit(X, y).decision_function(X_NEW))
    assert_array_equal(twin.predict_from_scores(model.column_scores(X_NEW)), twin.predict(X_NEW))
    assert_array_equal(model.decision_function(X_NEW), before)


def test_a_decoder_that_learns_needs_rows_of_known_classes():
    model = ECOCClassifier(code="ovo").fit(X, y)
    with pytest.raises(ValueError, match=r"with_decoder\(decoder, X, y\)"):
        model.with_decoder("recoded")
    with pytest.raises(ValueError, match="4, which is not one of classes_"):
        model.with_decoder("recoded", X, y + 1)
    taught = model.with_decoder("learned", X_NEW, Y_NEW)
    assert taught.score(X_NEW, Y_NEW) >= model.score(X_NEW, Y_NEW) - 0.05


def test_what_is_offered_depends_on_the_learner():
    assert not hasattr(ECOCClassifier(), "predict_proba")
    assert hasattr(ECOCClassifier(calibration_cv=3), "predict_proba")
    assert hasattr(ECOCClassifier(Logistic()), "predict_proba")
    assert not hasattr(ECOCClassifier(code="ova").fit(X, y), "estimators_")


def test_two_class_probabilities_are_the_learners():
    model = ECOCClassifier(LogisticRegression(), code="ovo").fit(X, y < 2)
    assert_allclose(model.predict_proba(X), LogisticRegression().fit(X, y < 2).predict_proba(X))


def test_progress_goes_to_the_callback_or_to_standard_error(capsys):
    calls = []
    ECOCClassifier(SVC(), code="ovo").fit(X, y, progress=lambda *call: calls.append(call[1:]))
    assert calls == [(done, 6) for done in range(1, 7)]
    assert capsys.readouterr().err == ""
    ECOCClassifier(SVC(), code="ovo", verbose=True).fit(X, y)
    assert capsys.readouterr().err.endswith("6 of 6\n")


def test_predict_never_holds_all_scores(monkeypatch):
    monkeypatch.setattr(_chunks, "_CHUNK_CELLS", 2**15)
    model = ECOCClassifier(Logistic(), code="ovo").fit(*blobs(n_classes=20, per_class=3))
    rows = np.tile(X, (100, 1))
    tracemalloc.start()
    model.predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(rows) * 190 * 8 / 3


def test_nullable_integer_labels_stay_exact():
    labels = pd.Series(y + 2**60, dtype="Int64")
    answers = ECOCClassifier().fit(X, labels).predict(X_NEW)
    assert_array_equal(answers - 2**60, ECOCClassifier().fit(X, y).predict(X_NEW))
    with pytest.raises(ValueError, match=r"NaN|missing"):
        ECOCClassifier().fit(X, labels.mask(y == 0))


def test_class_weights_leave_gamma_alone_and_sample_weights_do_not():
    def gamma(class_weight=None, sample_weight=None):
        model = ECOCClassifier(class_weight=class_weight).fit(X, y, sample_weight)
        return model.model_.expansion.kernel.gamma

    assert gamma({0: 50}) == gamma("balanced") == pytest.approx(1 / (3 * X.var()))
    assert gamma({0: 50}, WEIGHTS) == gamma(None, WEIGHTS) != gamma()


@pytest.mark.parametrize("code", ["ovo", "subspace"])
@pytest.mark.parametrize("learner", [Logistic(), SVM(kernel="linear"), LogisticRegression()])
def test_linear_learners_have_coefficients_that_select_features(learner, code):
    noisy = np.c_[np.random.default_rng(0).normal(size=(len(y), 2)) / 10, X]
    model = ECOCClassifier(learner, code=code).fit(noisy, y)
    assert_allclose(noisy @ model.coef_.T + model.intercept_, model.column_scores(noisy), atol=1e-9)
    for selector in RFE(model, n_features_to_select=2), SelectFromModel(model):
        assert not selector.fit(noisy, y).get_support()[:2].any()
    assert not hasattr(ECOCClassifier().fit(X, y), "coef_")


def test_options_of_the_default_learner_and_of_a_named_code_can_be_searched():
    model = ECOCClassifier()
    search = GridSearchCV(model, {"estimator__C": [1e-3, 10], "code__n_trees": [2]}, cv=2)
    best = search.fit(X, y).best_estimator_
    assert (best.estimator.C, best.code_.n_trees) == (search.best_params_["estimator__C"], 2)
    assert (model.estimator, model.code) == (None, "hecoc")
    with pytest.raises(ValueError, match="'n_trees' for estimator OneVsOne"):
        model.set_params(code="ovo", code__n_trees=2)


def test_a_missing_predict_proba_names_its_remedy():
    for model in ECOCClassifier().fit(X, y), ECOCClassifierCV():
        with pytest.raises(AttributeError, match="calibration_cv=5"):
            model.predict_proba(X)


def test_a_calibration_of_held_out_losses_carries_over_and_moves_no_answer():
    rows, labels = blobs(per_class=150, spread=1.0, seed=2)
    losses = -ECOCClassifier(SVM(C=100), code="ovo").fit(X, y).decision_function(rows)
    calibration = calibrate_losses(np.c_[losses, np.full(len(rows), np.inf)], labels)
    plain = ECOCClassifier(SVM(C=100), code="ovo").fit(X_NEW, Y_NEW)
    probabilities = plain.with_calibration(calibration).predict_proba(rows)
    assert_array_equal(probabilities.argmax(axis=1), plain.predict(rows))
    raw = softmax(plain.decision_function(rows), axis=1)
    assert log_loss(labels, probabilities) < 0.8 * log_loss(labels, raw)
    assert not hasattr(plain, "predict_proba")
