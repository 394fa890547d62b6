import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.samples import blobs

from ecoc import SVM, ECOCClassifier
from ecoc.engine import _fitted_code, _pruning
from ecoc.solver import Expansion


@pytest.fixture
def always_search(monkeypatch):
    monkeypatch.setattr(_fitted_code, "_LEAST_SEARCH_WORK", 0)
    monkeypatch.setattr(_pruning, "_MOST_SHARE", np.inf)


@pytest.mark.parametrize("n_classes", [2, 9])
@pytest.mark.parametrize("code", ["hecoc", "decoc", "ovo"])
@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_the_search_answers_as_all_the_scores_do(always_search, kernel, code, n_classes):
    model = ECOCClassifier(SVM(C=10, kernel=kernel), code=code, n_jobs=2)
    model.fit(*blobs(n_classes, 30))
    X = 1.5 * blobs(n_classes, 300, seed=1)[0]
    assert_array_equal(model.predict(X), model.predict_from_scores(model.column_scores(X)))


def test_the_search_computes_fewer_kernel_values(always_search, monkeypatch):
    X, y = blobs(9, 100, spread=0.3)
    model, counts, evaluate = ECOCClassifier(SVM(C=10)).fit(X, y), [], Expansion.evaluate

    def counted(self, X, *rest):
        counts.append(len(X) * len(self.support))
        return evaluate(self, X, *rest)

    monkeypatch.setattr(Expansion, "evaluate", counted)
    model.predict(X)
    assert sum(counts) < 0.9 * len(X) * len(model.model_.expansion.support)
