import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from support.samples import blobs
from support.tables import points

from ecoc import SVM, DecisionRule, ECOCClassifier, Logistic, StructuredSVM, load, save
from ecoc.engine import Task
from ecoc.estimators._updating import retained_by

X, y = blobs(n_classes=5, per_class=200, spread=0.4)
X_NEW, Y_NEW = blobs(n_classes=5, per_class=200, spread=0.4, seed=1)
BATCHES = np.array_split(np.random.default_rng(0).permutation(len(y)), 4)
RBF = SVM(C=10, gamma=0.3)


def streamed(model, batches=BATCHES, X=X, y=y):
    for batch in batches:
        model.partial_fit(X[batch], y[batch])
    return model


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (RBF, {"code": "ovo"}),
        (RBF, {"code": "hecoc", "class_weight": "balanced"}),
        (RBF, {"code": "ova", "decoder": "learned"}),
        (RBF, {"code": "subclass-pairs", "decoder": "performance-weighted"}),
        (RBF, {"code": "subspace"}),
        (SVM(kernel="linear"), {"code": "ovo"}),
        (Logistic(), {"code": "ovo"}),
        (StructuredSVM(), {"code": "ova"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("late_classes", [False, True])
def test_batches_do_about_as_well_as_one_fit(learner, options, late_classes):
    model = ECOCClassifier(learner, max_retained=100, **options)
    batches = np.array_split(np.argsort(-y, kind="stable"), 4) if late_classes else BATCHES
    expected = clone(model).fit(X, y).score(X_NEW, Y_NEW)
    assert streamed(model, batches).score(X_NEW, Y_NEW) > expected - 0.03
    assert (model.n_samples_fit_, model.classes_.tolist()) == (len(y), [0, 1, 2, 3, 4])
    assert model.retained_.others.shape[0] < 150 or options["code"] == "subspace"


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_with_everything_retained_the_columns_are_those_of_one_fit(form):
    weights, labels = np.random.default_rng(0).uniform(0.5, 2, len(y)), np.array(list("dbeac"))[y]
    model = ECOCClassifier(SVM(gamma=0.3, tol=1e-5), code="ovo", class_weight="balanced")
    expected = clone(model).fit(X, labels, weights).column_scores(X_NEW)
    for batch in BATCHES:
        model.partial_fit(form(X[batch]), labels[batch], sample_weight=weights[batch])
    assert_allclose(model.column_scores(X_NEW), expected, atol=2e-3)


def test_only_columns_whose_margin_is_entered_are_fitted_and_from_the_old_solution(monkeypatch):
    model = ECOCClassifier(RBF, code="ovo").fit(X, y)
    before, starts, fit_from = model.column_scores(X), [], Task.fit_from
    monkeypatch.setattr(Task, "fit_from", lambda *a: starts.append(a[2]) or fit_from(*a))
    signs = model.code_book_[y]
    safe = ((signs * before > 1.01) | (signs == 0)).all(axis=1)
    assert_array_equal(model.partial_fit(X[safe], y[safe]).column_scores(X), before)
    assert not starts

    model.partial_fit(X[y == 1][:5], [0] * 5)
    untouched = model.code_book_[0] == 0
    assert 0 < starts[0].shape[1] <= 4 <= starts[0].nnz
    assert_allclose(model.column_scores(X)[:, untouched], before[:, untouched], atol=1e-3)


def test_a_few_samples_do_not_make_a_linear_model_forget():
    model = ECOCClassifier(Logistic(), code="ovo", max_retained=100).fit(X, y)
    before = model.coef_
    after = model.partial_fit(X_NEW[:5], Y_NEW[:5]).coef_
    assert np.linalg.norm(after - before) < 0.1 * np.linalg.norm(before)


def test_a_lower_c_and_scale_gamma_are_handled():
    model = ECOCClassifier(SVM(C=100)).fit(X[BATCHES[0]], y[BATCHES[0]])
    gamma = model.model_.expansion.kernel.gamma
    streamed(model.set_params(estimator__C=0.5), BATCHES[1:])
    assert model.model_.expansion.kernel.gamma == gamma
    assert abs(model.model_.expansion.coef).max() <= 0.5


@pytest.mark.parametrize("cv", [3, KFold(3, shuffle=True, random_state=0)])
def test_probabilities_stay_calibrated_as_classes_arrive(cv):
    model = ECOCClassifier(RBF, calibration_cv=cv, max_retained=300)
    expected = log_loss(Y_NEW, clone(model).fit(X, y).predict_proba(X_NEW))
    streamed(model, [np.flatnonzero(y < 4)[::2], np.flatnonzero(y < 4)[1::2], y == 4])
    assert log_loss(Y_NEW, model.predict_proba(X_NEW)) < 1.25 * expected


@pytest.mark.parametrize("learner", [RBF, Logistic()])
def test_saving_between_batches_changes_nothing(learner, tmp_path):
    model = streamed(ECOCClassifier(learner, max_retained=100), BATCHES[:2])
    save(model, tmp_path / "model.ecoc")
    loaded = streamed(load(tmp_path / "model.ecoc"), BATCHES[2:])
    assert_array_equal(loaded.column_scores(X), streamed(model, BATCHES[2:]).column_scores(X))


@pytest.mark.parametrize("code", ["ovo", "hecoc"])
def test_support_vectors_alone_are_enough(code):
    model = ECOCClassifier(RBF, code=code).fit(X[y < 4], y[y < 4])
    classes = model.retained_.classes[: len(model.model_.expansion.support)]
    model.retained_ = None
    assert np.mean(retained_by(model).classes == classes) > (0.999 if code == "ovo" else 0.9)
    expected = clone(model).fit(X, y).score(X_NEW, Y_NEW)
    assert model.partial_fit(X[y == 4], y[y == 4]).score(X_NEW, Y_NEW) > expected - 0.05


def test_a_file_of_format_1_is_updated_or_says_why_not():
    folder, (rows, labels) = Path(__file__).parents[1] / "persistence/saved/version-1", points()
    model = load(folder / "custom.ecoc").partial_fit(rows + 9, np.full(len(rows), 7))
    assert set(model.predict(rows + 9)) == {7}
    assert model.score(rows, labels) > 0.8
    with pytest.raises(ValueError, match="Fit it again"):
        load(folder / "code-ova.ecoc").partial_fit(rows, labels)


def test_a_failed_update_changes_nothing(monkeypatch):
    frame = pd.DataFrame(X, columns=list("abc"))
    model = ECOCClassifier(RBF).fit(frame[y < 4], y[y < 4])
    before = pickle.dumps(model.code_), model.fitted_code_, model.retained_
    for arguments, message in [
        ((frame[list("cba")], y), "feature names"),
        ((frame, y.astype(str)), "all text, or all numbers"),
        ((frame, y, [0, 1, 2, 3]), "4, which is not among classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(*arguments)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Task, "fit_from", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.partial_fit(frame, y)
    assert (pickle.dumps(model.code_), model.fitted_code_, model.retained_) == before


@pytest.mark.parametrize("learner", [GaussianNB(), SVM(kernel="precomputed")])
def test_other_learners_say_what_to_do(learner):
    with pytest.raises(AttributeError, match="add_classes or fit"):
        ECOCClassifier(learner).partial_fit(X, y)


@pytest.mark.parametrize("learner", [RBF, Logistic()])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_rule_comes_to_know_a_new_class_with_a_new_feature(learner, form):
    rule = DecisionRule(ECOCClassifier(learner, calibration_cv=2), reject=0.1, cv=2)
    rule.fit(form(X[::2]), y[::2])
    before, wide = rule.familiarity(form(X_NEW)), np.pad(X_NEW, [(0, 0), (0, 1)])
    assert_allclose(rule.add_features([0]).familiarity(form(wide)), before, atol=0.01)
    strangers = wide[Y_NEW == 0] + [0, 0, 0, 8]
    assert rule.rejected(form(strangers)).mean() > 0.9
    rule.partial_fit(form(strangers[::2]), np.full(100, 9))
    assert np.mean(rule.predict(form(strangers[1::2])) == 9) > 0.85
    assert rule.rejected(form(wide)).mean() < 0.2


def test_class_weight_may_name_classes_that_are_still_to_come():
    model = ECOCClassifier(SVM(gamma=0.3), code="ovo", class_weight={3: 0.01, 4: 5})
    model.partial_fit(X[y < 3], y[y < 3], classes=range(5)).partial_fit(X[y == 3], y[y == 3])
    coef = model.model_.expansion.coef.toarray()
    assert np.abs(coef[model.retained_.classes[: len(coef)] == 3]).max() == pytest.approx(0.01)


@pytest.mark.parametrize(("first", "second"), [(RBF, Logistic()), (Logistic(), RBF)])
def test_another_kind_of_learner_needs_a_fit(first, second):
    model = ECOCClassifier(first).fit(X[::9], y[::9]).set_params(estimator=second)
    with pytest.raises(ValueError, match="Call fit"):
        model.partial_fit(X, y)
