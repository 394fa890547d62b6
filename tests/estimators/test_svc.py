import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.samples import blobs

from ecoc import SVC, save

X, y = blobs(n_classes=5, per_class=24, spread=1.0)
X_NEW, Y_NEW = blobs(n_classes=5, per_class=100, spread=1.5, seed=1)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(y))


def expected_failures(_):
    reason = 'As in scikit-learn, gamma="scale" ignores weights.'
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@parametrize_with_checks([SVC()], expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_parameters_and_defaults_are_scikit_learns():
    assert SVC().get_params() == svm.SVC().get_params() | {"probability": False}


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({"class_weight": "balanced"}, np.asarray),
        ({"kernel": "linear", "decision_function_shape": "ovo"}, np.asarray),
        ({"kernel": "linear", "class_weight": {1: 1.1}}, sparse.csr_matrix),
        ({"kernel": "poly", "coef0": 1, "break_ties": True}, sparse.csr_matrix),
        ({"kernel": "sigmoid", "gamma": 0.02}, np.asarray),
        ({"kernel": rbf_kernel}, np.asarray),
        ({"kernel": "precomputed"}, lambda rows: rbf_kernel(rows, X)),
    ],
)
def test_attributes_and_answers_equal_scikit_learns(options, form, n_classes):
    labels = (
        np.array(list("dbeac"))[y % n_classes] if "class_weight" not in options else y % n_classes
    )
    ours, theirs = (
        kind(tol=1e-9, **options).fit(form(X), labels, WEIGHTS) for kind in (SVC, svm.SVC)
    )
    for name in "classes_", "support_", "n_support_", "class_weight_", "shape_fit_", "fit_status_":
        assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
    linear = ["coef_"] if ours.kernel == "linear" else []
    for name in "support_vectors_", "dual_coef_", "intercept_", *linear:
        mine, expected = getattr(ours, name), getattr(theirs, name)
        assert sparse.issparse(mine) == sparse.issparse(expected)
        assert_allclose(dense(mine), dense(expected), atol=2e-3, err_msg=name)
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    rows = form(X_NEW)
    assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=1e-3)
    assert_array_equal(ours.predict(rows), theirs.predict(rows))


def test_samples_and_classes_without_weight_are_left_out():
    kept = (y != 1) & (np.arange(len(y)) % 7 > 0)
    weighted = SVC(gamma=0.3).fit(X, y, np.where(kept, 1, -(y % 2)))
    dropped = SVC(gamma=0.3).fit(X[kept], y[kept])
    assert weighted.classes_.tolist() == [0, 2, 3, 4]
    assert_array_equal(weighted.predict(X_NEW), dropped.predict(X_NEW))
    assert_array_equal(X[weighted.support_], dropped.support_vectors_)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_probabilities_are_as_good_as_scikit_learns_and_change_no_answer():
    ours, theirs = (kind(probability=True, random_state=0).fit(X, y) for kind in (SVC, svm.SVC))
    rows, labels = blobs(n_classes=5, per_class=100, spread=1.0, seed=1)
    probabilities = ours.predict_proba(rows)
    assert log_loss(labels, probabilities) < 1.05 * log_loss(labels, theirs.predict_proba(rows))
    assert_array_equal(probabilities.argmax(axis=1), SVC().fit(X, y).predict(rows))


def test_a_callable_kernel_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="kernel"):
        save(SVC(kernel=rbf_kernel).fit(X, y), tmp_path / "svc.ecoc")
