"""Run the tests that the installed scikit-learn has for its own SVC against ours."""

import importlib.util
import inspect
import re
import warnings
from unittest import mock

import pytest
from sklearn import svm

import ecoc

#: docs/guides/migrating.md explains each.
DIFFERENCES = {
    "It compares digits that lie beyond tol.": [
        "svm_libsvm_parameters",
        "svm_precomputed",
        "svm_svc_clone_with_callable_kernel",
        "svm_svc_ovr_tie_breaking",
        "sparse_unsorted_indices",
    ],
    "It wants sparse input refused.": ["svm_bad_input", "svm_sparse_precomputed"],
    "It wants other words in a message.": ["svm_svc_nonfinite_params"],
    "It wants a deprecation.": [
        "svm_probability_raises_futurewarning",
        "svm_svc_nusvc_probA_probB_deprecated",
    ],
    "It uses a private attribute.": [
        "svm_tweak_params",
        "svm_gamma_scale",
        "svm_svc_raises_error_internal_representation",
    ],
}


def collect(name):
    """Load a fresh copy of the module, since its parameters hold SVC from the time of import."""
    spec = importlib.util.find_spec(f"sklearn.svm.tests.test_{name}")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.object(svm, "SVC", ecoc.SVC), warnings.catch_warnings():
        warnings.simplefilter("ignore", pytest.PytestUnknownMarkWarning)
        spec.loader.exec_module(module)
    for title, test in vars(module).items():
        is_test = title.startswith("test_") and inspect.isfunction(test)
        if is_test and re.search(r"\bSVC\b", inspect.getsource(test)):
            globals()[f"test_{name}_{title.removeprefix('test_')}"] = test


collect("svm")
collect("sparse")


@pytest.fixture
def global_random_seed():
    return 42


@pytest.fixture(autouse=True)
def with_our_svc(request, monkeypatch):
    monkeypatch.setattr(svm, "SVC", ecoc.SVC)
    values = getattr(request.node, "callspec", mock.Mock(params={})).params.values()
    kinds = [value if isinstance(value, type) else type(value) for value in values]
    if any(kind.__module__.startswith("sklearn.svm") for kind in kinds):
        pytest.skip("This case is for another estimator.")
    for reason, names in DIFFERENCES.items():
        if request.node.originalname.removeprefix("test_") in names:
            request.applymarker(pytest.mark.xfail(reason=reason, strict=False))
