"""Run the tests that the installed scikit-learn has for its own SVC against ours."""

import importlib.util
import inspect
import re
from unittest import mock

import pytest
from sklearn import svm

import ecoc

#: docs/reference/svc.md explains each.
DIFFERENCES = {}


def collect(name):
    """Load a fresh copy of the module, since its parameters hold SVC from the time of import."""
    spec = importlib.util.find_spec(f"sklearn.svm.tests.test_{name}")
    module = importlib.util.module_from_spec(spec)
    with mock.patch.object(svm, "SVC", ecoc.SVC):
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
    if reason := DIFFERENCES.get(request.node.originalname):
        request.applymarker(pytest.mark.xfail(reason=reason, strict=False))
