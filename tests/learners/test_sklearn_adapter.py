import os

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    LogisticRegressionCV,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from support.samples import blobs

from ecoc import ECOCClassifier
from ecoc.learners import _sklearn_adapter as adapter
from ecoc.learners._base import MARGIN_SCALE

X, y = blobs(spread=0.8)


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.sparse_ = sparse.issparse(X)
        self.neighbour_ = KNeighborsClassifier(1).fit(X, y)
        return self

    def predict(self, X):
        return self.neighbour_.predict(X)


def fitted(learner, X=X, code="ova", **fit_params):
    return ECOCClassifier(learner, code=code, n_jobs=1).fit(X, y, **fit_params)


def test_margins_come_first():
    expected = OneVsRestClassifier(SVC()).fit(X, y)
    ours = fitted(SVC())
    assert_allclose(ours.column_scores(X), expected.decision_function(X))
    assert_array_equal(ours.predict(X), expected.predict(X))
    assert [one.n_support_.sum() for one in ours.estimators_] == [
        one.n_support_.sum() for one in expected.estimators_
    ]


@pytest.mark.parametrize(
    "learner", [LogisticRegression(), LinearSVC(fit_intercept=False), RidgeClassifier()]
)
def test_linear_columns_are_scored_together_and_still_refuse_nan(learner):
    model = fitted(learner, code="ovo")
    alone = np.column_stack([one.decision_function(X) for one in model.estimators_])
    assert_allclose(model.column_scores(X), alone)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X * np.nan)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_score_of_nan_is_an_error_and_no_answer():
    with pytest.raises(ValueError, match="GaussianNB gave NaN"):
        fitted(GaussianNB(), np.ones_like(X)).predict(X)


def test_probabilities_become_finite_log_odds():
    expected = GaussianNB().fit(X, y == 1).predict_proba(X)[:, 1]
    assert_allclose(expit(fitted(GaussianNB()).column_scores(X)[:, 1]), expected, atol=2e-6)
    certain = fitted(DecisionTreeClassifier()).column_scores(X)
    assert_allclose(np.abs(certain), np.log(1e6))


def test_labels_serve_last_and_sparse_rows_stay_sparse():
    rows = sparse.coo_array(X)
    model = fitted(LabelsOnly(), rows)
    assert_array_equal(model.column_scores(rows), model.code_book_[y])
    assert all(one.sparse_ for one in model.estimators_)


@pytest.mark.parametrize(
    ("learner", "scale"),
    [
        (LogisticRegression(), 1),
        (GaussianNB(), 1),
        (SGDClassifier(loss="log_loss", alpha=0.1), 1),
        (SVC(), MARGIN_SCALE),
        (SGDClassifier(loss="modified_huber", alpha=0.1), MARGIN_SCALE),
    ],
)
def test_margins_are_told_from_log_odds(learner, scale):
    assert fitted(learner).model_.scale == scale


@pytest.mark.parametrize("code", ["ovo", "hecoc"])
def test_missing_cells_reach_a_learner_that_takes_them(code):
    holes = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    assert fitted(DecisionTreeClassifier(), holes, code).score(holes, y) > 0.95


@pytest.mark.parametrize("code", ["ovo", "hecoc"])
def test_a_pipeline_can_select_columns_by_name(code):
    frame = pd.DataFrame({"noise": X[:, 0], "word": np.array(list("abcd"))[y]})
    learner = make_pipeline(
        make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["word"])),
        LogisticRegression(),
    )
    model = ECOCClassifier(learner, code=code, calibration_cv=2, n_jobs=1).fit(frame, y)
    assert model.score(frame, y) == 1


@pytest.mark.parametrize(
    "learner",
    [
        SVC(),
        make_pipeline(StandardScaler(with_mean=False, with_std=False), SVC()),
        GridSearchCV(SVC(), {"C": [1]}, cv=2),
    ],
)
def test_weights_are_cut_to_each_columns_rows(learner):
    weights = np.random.default_rng(0).uniform(0.1, 5, len(y))
    pair = y < 2
    expected = SVC().fit(X[pair], y[pair] == 0, weights[pair]).decision_function(X)
    model = fitted(learner, code="ovo", sample_weight=weights)
    assert_allclose(model.column_scores(X)[:, 0], expected)


@pytest.mark.parametrize("learner", [LabelsOnly(), make_pipeline(StandardScaler(), LabelsOnly())])
def test_a_learner_without_weights_is_named(learner):
    with pytest.raises(ValueError, match="LabelsOnly does not support sample weights"):
        fitted(learner, sample_weight=np.ones(len(y)))


@pytest.mark.parametrize("learner", [SVC, "svm", LinearRegression(), StandardScaler(), KMeans()])
def test_what_is_no_classifier_is_refused(learner):
    with pytest.raises(ValueError, match="instance of a scikit-learn classifier"):
        fitted(learner)


def test_ensembles_serve_and_take_weights():
    weights, parts = np.linspace(0.1, 3, len(y)), [("only", GaussianNB())]
    expected = fitted(GaussianNB(), sample_weight=weights)
    voting = fitted(VotingClassifier(parts, voting="soft"), sample_weight=weights)
    assert_allclose(voting.column_scores(X), expected.column_scores(X))
    stack = fitted(StackingClassifier(parts, cv=2), sample_weight=weights)
    alone = StackingClassifier(parts, cv=2).fit(X, y == 0, sample_weight=weights)
    assert_allclose(stack.column_scores(X)[:, 0], alone.decision_function(X))


def test_an_unseeded_learner_follows_random_state():
    model = ECOCClassifier(ExtraTreeClassifier(), code="ova")
    first, again, other = (
        clone(model).set_params(random_state=seed).fit(X, y).column_scores(X + 0.3)
        for seed in (None, None, 1)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_columns_at_the_iteration_cap_are_flagged():
    with pytest.warns(ConvergenceWarning):
        assert not fitted(LogisticRegression(max_iter=1)).model_.converged.any()
    assert fitted(LogisticRegression()).model_.converged.all()


def test_slow_columns_move_to_worker_processes(monkeypatch):
    monkeypatch.setattr(adapter, "thread_count", lambda n_jobs: 2)
    monkeypatch.setattr(adapter.multiprocessing, "parent_process", lambda: None)
    monkeypatch.setattr(adapter, "_SECONDS_WORTH_PROCESSES", 0)
    here, *elsewhere = adapter._run(os.getpid, iter([()] * 4), 4, "auto", threads=False)
    assert here == os.getpid()
    assert len(elsewhere) == 3
    assert here not in elsewhere


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_learner_may_count_its_iterations_in_an_array():
    X, y = blobs()
    clf = ECOCClassifier(LogisticRegressionCV(Cs=2, cv=2), code="ova").fit(X, y)
    assert clf.model_.n_iter.tolist() == [one.n_iter_.max() for one in clf.estimators_]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_trees_still_refuse_values_too_large_for_them():
    X, y = blobs()
    with pytest.raises(ValueError, match="too large"):
        ECOCClassifier(DecisionTreeClassifier(), code="ova").fit(X, y).predict(X * 1e100)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_trees_score_as_they_do_alone(n_jobs):
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    weights = np.linspace(1, 3, len(y))
    model = ECOCClassifier(tree, code="ova", n_jobs=n_jobs).fit(X, y, weights)
    for label, scores in enumerate(model.column_scores(X + 0.1).T):
        alone = clone(tree).fit(X, y == label, weights).predict_proba(X + 0.1)
        assert_allclose(expit(scores), alone[:, 1], atol=2e-6)
