import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.samples import blobs

from ecoc import SVM, ECOCClassifier, ECOCClassifierCV, Logistic, design_code
from ecoc.codes import Design
from ecoc.engine import Code, make_task
from ecoc.estimators import DesignedFold, best_per_decoder
from ecoc.estimators._paths import map_held_out

X, y = blobs(4, 24, spread=0.9)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
CS = [10.0, 0.1, 1.0]


@parametrize_with_checks(
    [
        ECOCClassifierCV(SVM(tol=1e-10), Cs=[1, 10], gammas=[0.1], codes=["ovo"], cv=2),
        ECOCClassifierCV(Logistic(), Cs=[1, 10], codes=["ova"], cv=2),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def assert_same_as_grid_search(learner, X, y, *, gammas=None, codes=("ovo",), prefix="", **options):
    """Compare with the plain search, which designs and fits every candidate from nothing."""
    search_options = {"cv": options.pop("cv", FOLDS), "scoring": options.pop("scoring", None)}
    ours = ECOCClassifierCV(learner, Cs=CS, gammas=gammas, codes=codes, **search_options, **options)
    grid = [
        {f"estimator__{prefix}C": [C], "code": [code]}
        | ({f"estimator__{prefix}gamma": gammas} if gammas else {})
        for C in CS
        for code in codes
    ]
    theirs = GridSearchCV(ECOCClassifier(learner, **options), grid, **search_options)
    ours.fit(X, y)
    theirs.fit(X, y)
    for name in ("split0_test_score", "mean_test_score", "std_test_score", "rank_test_score"):
        assert_allclose(ours.cv_results_[name], theirs.cv_results_[name], atol=1e-4)
    assert ours.best_index_ == theirs.best_index_
    assert ours.best_params_["C"] == theirs.best_params_[f"estimator__{prefix}C"]
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-6)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


def test_svm_over_c_gamma_and_codes():
    assert_same_as_grid_search(SVM(tol=1e-7), X, y, gammas=[0.1, 2.0], codes=["hecoc", "ova"])


def test_sparse_rows_and_text_labels():
    labels = np.array(list("dcba"))[y]
    assert_same_as_grid_search(Logistic(tol=1e-9), sparse.csr_array(X), labels, scoring="f1_macro")


def test_a_score_of_probabilities():
    assert_same_as_grid_search(Logistic(tol=1e-9), X, y, scoring="neg_log_loss")


@pytest.mark.parametrize("decoder", ["hamming", "performance-weighted"])
def test_other_decoders_and_class_weights(decoder):
    assert_same_as_grid_search(Logistic(tol=1e-9), X, y, decoder=decoder, class_weight={0: 5})


@pytest.mark.parametrize("code", ["confusion", "subspace"])
def test_codes_that_train_columns_or_mask_features(code):
    assert_same_as_grid_search(Logistic(tol=1e-9), X, y, codes=[code])


@pytest.mark.parametrize(
    "learner", [SVM(kernel="precomputed", tol=1e-7), SVC(kernel="precomputed")]
)
def test_a_precomputed_kernel(learner):
    assert_same_as_grid_search(learner, rbf_kernel(X), y)


def test_a_pipeline_that_picks_columns_by_name():
    learner = make_pipeline(make_column_transformer((StandardScaler(), ["a", "c"])), SVC())
    frame = pd.DataFrame(X, columns=list("abc"))
    assert_same_as_grid_search(learner, frame, y % 2, prefix="svc__", cv=KFold(2))


def test_folds_that_train_without_some_class():
    order = np.argsort(y)
    assert_same_as_grid_search(Logistic(tol=1e-9), X[order], y[order], codes=["hecoc"], cv=KFold(3))


def test_one_cache_per_gamma_and_one_design_per_fold(monkeypatch):
    prepared, seen = [], []
    prepare = SVM.prepare
    monkeypatch.setattr(SVM, "prepare", lambda s, *a: prepared.append(s.gamma) or prepare(s, *a))

    def code(X, y):
        seen.append(X)
        return design_code("ova", 4)

    ECOCClassifierCV(Cs=CS, gammas=[0.1, 1], codes=[code], cv=FOLDS, refit=False).fit(X, y)
    assert sorted(prepared) == [0.1, 1]
    for rows, (train, _) in zip(seen, FOLDS.split(X, y), strict=True):
        assert_array_equal(rows, X[train])


def test_a_design_that_trains_gets_each_candidate_and_only_training_rows():
    seen = []

    class Trains(Design):
        def design(self, task):
            code = Code.of_classes(design_code("ova", task.n_classes), task.y)
            task.fit(code)
            seen.append((task.learner.C, len(task.y)))
            return code

    ECOCClassifierCV(Logistic(), Cs=[1, 2], codes=Trains(), cv=2, refit=False).fit(X, y)
    assert seen[1:] == [(1, 48), (2, 48)] * 2


def test_each_decoder_gets_what_its_own_search_would_choose():
    def contrary(code_book, scores):  # It does best where the columns do worst.
        return scores @ code_book.T

    def broken(code_book, scores):
        raise RuntimeError

    for decoders in ["likelihood", contrary], ["performance-weighted", contrary]:
        *found, error = best_per_decoder(make_task(X, y), None, "ova", [*decoders, broken], FOLDS)
        assert isinstance(error, RuntimeError)
        assert found[0] != found[1]
        for decoder, best in zip(decoders, found, strict=True):
            alone = ECOCClassifierCV(codes=["ova"], cv=FOLDS, decoder=decoder, refit=False)
            assert best | {"code": "ova"} == alone.fit(X, y).best_params_


def test_the_default_grid_goes_on_past_an_edge_and_a_given_one_does_not():
    rows = np.random.default_rng(0).uniform(size=(300, 1))
    stripes = (rows[:, 0] * 16).astype(int) % 2
    search = ECOCClassifierCV(cv=3).fit(rows, stripes)
    edge = 4 / rows.var()
    assert search.best_params_["gamma"] > 2 * edge
    given = ECOCClassifierCV(gammas=[edge / 4, edge], cv=3).fit(rows, stripes)
    assert set(given.cv_results_["param_gamma"]) == {edge / 4, edge}
    assert search.best_score_ > given.best_score_ + 0.02


@pytest.mark.parametrize("kernel", ["exponential", "laplacian", "sigmoid"])
def test_every_kernel_with_a_width_gets_gammas_that_follow_the_data(kernel):
    search = ECOCClassifierCV(SVM(kernel=kernel), Cs=[1], cv=2)
    plain, magnified = (search.fit(unit * X, y).cv_results_ for unit in (1, 64))
    assert len(set(plain["param_gamma"])) > 1
    assert_allclose(plain["mean_test_score"], magnified["mean_test_score"], atol=0.02)


def test_folds_fitted_together_give_the_losses_of_separate_fits():
    task, splits = make_task(X, y, SVM(gamma=0.5, tol=1e-7)), list(KFold(3).split(X))
    splits.append((np.flatnonzero(y != 1), np.flatnonzero(y < 2)))
    folds = [DesignedFold.of(task, "hecoc", train) for train, _ in splits]
    tests = [test for _, test in splits]
    found = list(map_held_out(task, folds, tests, [1, 10], lambda f, s, x: f.stage(s).losses(x)))
    for (train, test), by_C in zip(splits, found, strict=True):
        for C, losses in zip([1, 10], by_C, strict=True):
            alone = ECOCClassifier(SVM(C=C, gamma=0.5, tol=1e-7)).fit(X[train], y[train])
            assert_allclose(losses, -alone.decision_function(X[test]), atol=1e-3)
    assert found[-1].shape == (2, len(tests[-1]), task.n_classes - 1)


def test_gammas_on_joblib_workers_score_the_same():
    search = ECOCClassifierCV(Cs=CS, gammas=[0.1, 1], cv=FOLDS, n_jobs=1)
    local = search.fit(X, y).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert_array_equal(search.fit(X, y).cv_results_["mean_test_score"], local)


@pytest.mark.parametrize(
    ("learner", "names"),
    [
        (None, {"C", "gamma", "code"}),
        (SVM(kernel="linear"), {"C", "code"}),
        (Logistic(), {"C", "code"}),
        (GaussianNB(), {"code"}),
    ],
)
def test_the_default_grid_has_the_options_that_matter(learner, names):
    assert set(ECOCClassifierCV(learner, cv=2).fit(X, y).best_params_) == names


def test_default_gammas_follow_the_scale_of_the_data():
    results = ECOCClassifierCV(Cs=[1], cv=2).fit(1000 * X, y).cv_results_
    assert_allclose(results["param_gamma"][:4], np.array([1 / 16, 1 / 4, 1, 4]) / (3e6 * X.var()))


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "neg_log_loss"])
def test_whole_weights_equal_repeated_rows(scoring):
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    repeats = np.repeat(np.arange(len(y)), counts)
    folds = list(FOLDS.split(X, y))
    repeated_folds = [[np.flatnonzero(np.isin(repeats, part)) for part in fold] for fold in folds]
    search = ECOCClassifierCV(Logistic(), Cs=CS, codes=["ovo"], scoring=scoring)
    weighted = search.set_params(cv=folds).fit(X, y, counts).cv_results_
    repeated = search.set_params(cv=repeated_folds).fit(X[repeats], y[repeats]).cv_results_
    assert_allclose(weighted["mean_test_score"], repeated["mean_test_score"], rtol=1e-6)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_rare_classes_and_calibration(scoring):
    labels = np.r_[4, 5, 5, y[3:]]
    search = ECOCClassifierCV(Cs=[1, 10], gammas=[0.5], scoring=scoring, calibration_cv=3)
    search = pickle.loads(pickle.dumps(search.fit(X, labels)))
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    plain = ECOCClassifier(SVM(C=search.best_params_["C"], gamma=0.5), calibration_cv=3)
    assert_allclose(search.predict_proba(X), plain.fit(X, labels).predict_proba(X))


def test_groups_reach_the_splitter():
    groups = np.arange(len(y)) // 8
    search = ECOCClassifierCV(Logistic(), Cs=CS, cv=list(GroupKFold(3).split(X, y, groups)))
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with config_context(enable_metadata_routing=True):
        search.set_params(cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert_array_equal(search.cv_results_["mean_test_score"], expected)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_progress_counts_up_to_its_total(n_jobs):
    calls = []
    search = ECOCClassifierCV(Cs=CS, gammas=[0.1, 1], cv=3, refit=False, n_jobs=n_jobs)
    search.fit(X, y, progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert (calls[0], calls[-1]) == (("Tuning", 0, 2), ("Tuning", 2, 2))


def test_without_a_refit_no_old_model_answers():
    search = ECOCClassifierCV(Logistic(), Cs=CS).fit(X, y)
    with pytest.raises(NotFittedError, match="refit=True"):
        search.set_params(refit=False).fit(X, y).predict(X)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"Cs": []}, "Cs must be a list"),
        ({"Cs": 10}, "Cs must be a list"),
        ({"Cs": [1, -1]}, "Cs must be a list"),
        ({"gammas": ["wide"]}, "gammas must be a list"),
        ({"estimator": Logistic(), "gammas": [1]}, "Logistic has no gamma"),
        ({"codes": []}, "codes is empty"),
        ({"codes": ["ovo", "nope"]}, "Unknown code"),
        ({"scoring": ["accuracy"]}, "one scorer"),
        ({"estimator": Logistic(), "scoring": lambda *_: np.nan}, "undefined"),
    ],
)
def test_bad_options_are_explained(options, message):
    with pytest.raises(ValueError, match=message):
        ECOCClassifierCV(**options).fit(X, y)


def test_classes_of_one_row_each_leave_nothing_to_validate():
    with pytest.raises(ValueError, match="nothing to validate"):
        ECOCClassifierCV().fit(np.eye(3), [0, 1, 2])
