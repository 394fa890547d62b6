import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict
from sklearn.svm import SVC
from support.samples import blobs

from ecoc import SVM, ECOCClassifier
from ecoc.engine import Calibration, _fitting, in_float64
from ecoc.engine._calibration import calibrate_columns, fit_loss_map

X, y = blobs(n_classes=5, per_class=60, spread=1.0)
X_NEW, Y_NEW = blobs(n_classes=5, per_class=200, spread=1.0, seed=1)


@pytest.mark.parametrize("unit", [1e-3, 1, 1e3])
def test_sigmoids_are_recovered_on_any_scale(unit):
    rng = np.random.default_rng(0)
    scores, slopes, offsets = rng.normal(size=(20_000, 2)), [0.5, 4], [1, -2]
    signs = np.where(rng.random(scores.shape) < expit(scores * slopes + offsets), 1, -1)
    found = calibrate_columns(signs, scores * unit, np.ones(len(scores)))
    assert_allclose(unit * found.slopes, slopes, rtol=0.1)
    assert_allclose(found.offsets, offsets, rtol=0.1)


@pytest.mark.parametrize("code", ["ova", "hecoc"])
def test_holding_out_under_one_sample_a_class_rules_no_class_out(code):
    rng, labels = np.random.default_rng(0), np.arange(2000) % 100
    samples = rng.normal(size=(100, 12))[labels] + 0.7 * rng.normal(size=(2000, 12))
    known, new = (samples[:1000], labels[:1000]), (samples[1000:], labels[1000:])
    folds = [(np.arange(70, 1000), np.arange(70))]
    model = ECOCClassifier(code=code, calibration_cv=folds).fit(*known)
    assert model.score(*new) >= ECOCClassifier(code=code).fit(*known).score(*new) - 0.005
    if code == "ova":
        chances = model.predict_proba(new[0])[np.arange(1000), new[1]]
        assert chances[new[1] >= 70].mean() > 0.85 * chances[new[1] < 70].mean()


def test_tempering_is_recovered():
    rng = np.random.default_rng(0)
    losses = rng.exponential(4, size=(20_000, 4))
    chances = softmax(-0.2 * losses - 1.5 * np.log1p(losses), axis=1)
    classes = rng.multinomial(1, chances).argmax(axis=1)
    assert_allclose(fit_loss_map(losses, classes, np.ones(20_000))[1:], [0.2, 1.5], rtol=0.15)


@pytest.mark.parametrize("code", ["ovo", "hecoc"])
def test_probabilities_match_a_calibrated_svc_and_leave_answers_alone(code):
    peer = CalibratedClassifierCV(SVC(C=10), ensemble=False).fit(X, y)
    model = ECOCClassifier(SVM(C=10), code=code, calibration_cv=5).fit(X, y)
    probabilities = model.predict_proba(X_NEW)
    assert log_loss(Y_NEW, probabilities) < 1.02 * log_loss(Y_NEW, peer.predict_proba(X_NEW))
    plain = ECOCClassifier(SVM(C=10), code=code).fit(X, y)
    assert_array_equal(probabilities.argmax(axis=1), plain.predict(X_NEW))
    assert_array_equal(model.predict(X_NEW), plain.predict(X_NEW))


def test_answers_follow_a_calibration_that_is_clearly_better():
    rows, labels = blobs(n_classes=2, per_class=150, spread=0.3)
    # So small a C answers with the larger class everywhere, though its scores rank well.
    model = ECOCClassifier(SVM(C=1e-3), code="ovo")
    kept = (labels == 0) | (np.arange(300) % 2 == 0)
    assert model.fit(rows[kept], labels[kept]).score(rows, labels) == 0.5
    model.set_params(calibration_cv=3).fit(rows[kept], labels[kept])
    assert model.score(rows, labels) > 0.9
    assert_array_equal(model.predict_proba(rows).argmax(axis=1), model.predict(rows))


def test_column_accuracy_is_out_of_fold():
    folds = list(StratifiedKFold(3).split(X, y))
    model = ECOCClassifier(SVC(gamma=1), code="ova", calibration_cv=folds).fit(X, y)
    expected = np.mean(cross_val_predict(SVC(gamma=1), X, y == 3, cv=folds) == (y == 3))
    assert model.column_accuracy_[3] == pytest.approx(expected)


@pytest.mark.parametrize("cv", [5, KFold(3, shuffle=True, random_state=0)])
@pytest.mark.parametrize("code", ["ovo", "hecoc"])
def test_classes_of_one_row(code, cv):
    rows, labels = np.vstack([X[:60], [[9, 9, 9], [-9, 9, 9]]]), np.r_[y[:60], 5, 6]
    model = ECOCClassifier(SVM(C=10), code=code, calibration_cv=cv).fit(rows, labels)
    assert_allclose(model.predict_proba(rows).sum(axis=1), 1)
    assert model.predict(rows[-2:]).tolist() == [5, 6]


def test_nothing_but_classes_of_one_row():
    model = ECOCClassifier(code="ovo", calibration_cv=5).fit(np.eye(3), [0, 1, 2])
    assert model.predict_proba(np.eye(3)).argmax(axis=1).tolist() == [0, 1, 2]


def test_folds_that_hold_out_whole_classes_are_refused():
    with pytest.raises(ValueError, match="Use shuffled or stratified folds"):
        ECOCClassifier(code="ovo", calibration_cv=KFold(5)).fit(X, np.sort(y))


def test_held_out_scores_are_bounded(monkeypatch):
    monkeypatch.setattr(_fitting, "_MOST_SCORES", 1000)
    shapes = []

    def spy(signs, scores, *rest):
        shapes.append(scores.shape)
        return calibrate_columns(signs, scores, *rest)

    monkeypatch.setattr(_fitting, "calibrate_columns", spy)
    model = ECOCClassifier(code="ovo", calibration_cv=2).fit(X, y)
    assert 500 < np.prod(shapes[0]) <= 1000
    assert not np.isnan(model.column_accuracy_).any()


@pytest.mark.parametrize(("C", "stays_float32"), [(0.3, True), (100, False)])
def test_float32_is_kept_only_where_it_leaves_the_probabilities_alone(C, stays_float32):
    noisy = np.where(np.arange(len(y)) % 4, y, np.roll(y, 7))
    model = ECOCClassifier(SVM(C=C), code="ovo", random_state=0).fit(X, noisy)
    assert model.model_.expansion.use_float32
    fitted = model.with_calibration(Calibration()).fitted_code_
    assert fitted.columns.expansion.use_float32 == stays_float32
    exact = fitted.probabilities(in_float64(fitted.columns).scores(X_NEW))
    assert_allclose(fitted.predict_proba(X_NEW), exact, atol=5e-5)
