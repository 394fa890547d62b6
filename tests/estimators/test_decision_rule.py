import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.samples import blobs

from ecoc import SVM, DecisionRule, ECOCClassifier, Logistic, load, save

X, y = blobs(per_class=150)
X_NEW, Y_NEW = blobs(per_class=500, seed=1)
LINEAR = ECOCClassifier(Logistic(), code="ova")


@parametrize_with_checks([DecisionRule(GaussianNB())])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_answer_has_the_least_expected_cost():
    cost = np.random.default_rng(0).uniform(1, 9, (4, 4)) * (1 - np.eye(4))
    rule = DecisionRule(LINEAR, cost=cost).fit(X, y)
    expected = [
        min(range(4), key=lambda answer: sum(p[true] * cost[true, answer] for true in range(4)))
        for p in rule.predict_proba(X_NEW)
    ]
    assert rule.predict(X_NEW).tolist() == expected
    assert cost[Y_NEW, expected].mean() < cost[Y_NEW, rule.estimator_.predict(X_NEW)].mean()

    shuffled = pd.DataFrame(cost).iloc[[2, 0, 3, 1], ::-1]
    assert DecisionRule(rule.estimator_, cost=shuffled).predict(X_NEW).tolist() == expected


@pytest.mark.parametrize(
    ("classifier", "form"),
    [
        (ECOCClassifier(calibration_cv=3), np.asarray),
        (LINEAR, sparse.csr_array),
        (make_pipeline(StandardScaler(), LINEAR), pd.DataFrame),
        (FrozenEstimator(GaussianNB().fit(*blobs(seed=2))), np.asarray),
    ],
)
def test_about_the_asked_share_is_rejected_and_far_rows_always(classifier, form):
    rule = DecisionRule(classifier, reject=0.1, cv=3).fit(form(X), y)
    answers = rule.predict(form(X_NEW))
    assert np.mean(answers == -1) == pytest.approx(0.1, abs=0.035)
    assert_array_equal(answers == -1, rule.rejected(form(X_NEW)))
    assert_array_equal(answers[answers >= 0], rule.estimator_.predict(form(X_NEW))[answers >= 0])
    assert rule.rejected(form(X_NEW + 6)).all()


def test_kernels_and_text_are_judged_by_probability_alone():
    kernel = ECOCClassifier(SVM(kernel="precomputed"), code="ovo", calibration_cv=3)
    rule = DecisionRule(kernel, reject=0.1, cv=3).fit(X @ X.T, y, np.arange(len(y)) % 9 > 0)
    assert rule.rejected(X_NEW @ X.T).mean() == pytest.approx(0.1, abs=0.035)

    words = pd.DataFrame({"word": np.array(list("abcd"))[y]})
    learner = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    rule = DecisionRule(ECOCClassifier(learner, code="ova"), reject=0.1, cv=2).fit(words, y)
    assert rule.predict(pd.DataFrame({"word": ["b", "z"]})).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("labels", "given", "expected"),
    [
        (["a", "b"], None, "unknown"),
        ([-1, 1], None, -2),
        ([False, True], None, -1),
        ([0, 1], "other", "other"),
    ],
)
def test_labels_keep_their_type_beside_the_unknown_one(labels, given, expected):
    rule = DecisionRule(LINEAR, reject=0.1, unknown_label=given, cv=2)
    rule.fit(X[y < 2], np.array(labels)[y[y < 2]])
    answers = rule.predict([X[y == 1].mean(axis=0), [50, 50, 50]]).tolist()
    assert [(one, type(one)) for one in answers] == [(x, type(x)) for x in (labels[1], expected)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (DecisionRule(ECOCClassifier()), "calibration_cv=5"),
        (DecisionRule(LINEAR, cost=np.ones((3, 3))), "there are 4 classes"),
        (DecisionRule(LINEAR, cost=np.full((4, 4), np.nan)), "cost contains NaN"),
        (DecisionRule(LINEAR, cost=pd.DataFrame(np.ones((3, 3)))), "for the class 3"),
        (DecisionRule(LINEAR, reject=5), "between 0 and 1"),
        (DecisionRule(LINEAR, reject=0.1, unknown_label=2), "one of the classes"),
    ],
)
def test_bad_options_are_named(rule, message):
    with pytest.raises(ValueError, match=message):
        rule.fit(X, y)


def test_rejecting_needs_a_fit():
    with pytest.raises(NotFittedError, match="call fit"):
        DecisionRule(GaussianNB().fit(X, y), reject=0.1).predict(X)


def test_a_rule_survives_saving(tmp_path):
    rule = DecisionRule(ECOCClassifier(calibration_cv=2), reject=0.1, cv=2).fit(X, y)
    save(rule, tmp_path / "rule.ecoc")
    assert_array_equal(load(tmp_path / "rule.ecoc").predict(X_NEW), rule.predict(X_NEW))
