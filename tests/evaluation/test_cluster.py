"""Against a real Dask cluster: two worker processes on loopback."""

import os
import socket

import joblib
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from support.commands import refusal, run
from support.comparisons import LoggingCode, assert_same_figures, small_compare

import ecoc
from ecoc.evaluation import Comparison
from ecoc.evaluation._workers import on_cluster

distributed = pytest.importorskip("distributed")


def local_cluster(n_workers):
    return distributed.LocalCluster(
        n_workers=n_workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as cluster:
        yield cluster


def worker_processes(cluster):
    with distributed.Client(cluster) as client:
        return set(client.run(os.getpid).values())


@pytest.fixture
def wine():
    table = ecoc.load_dataset("wine")
    return scale(table.X), table.y


def test_the_commands_folds_run_on_the_workers_and_equal_the_local_ones(cluster, tmp_path):
    code = LoggingCode(tmp_path)
    grid = ["--codes", f"hecoc,{code.spec}", "--learners", "svm", "--cv", 6, "--no-baselines"]
    where = ["--out", tmp_path / "out", "--scheduler", cluster.scheduler_address]
    assert run("compare", "wine", *grid, *where).status == 0
    calls = code.calls()
    assert len(calls) == 6
    assert set(calls) <= worker_processes(cluster)
    local = small_compare("wine", codes=["hecoc", code.spec], learners="svm", cv=6)
    assert_same_figures(Comparison.load(tmp_path / "out"), local)


def test_gammas_run_on_the_workers_and_equal_the_local_ones(cluster, wine, tmp_path):
    def scorer(model, X, y):
        with open(tmp_path / str(os.getpid()), "a") as log:
            print(model.estimator.gamma, file=log)
        return model.score(X, y)

    options = {"Cs": [1, 10], "gammas": [0.01, 0.1, 1], "cv": 3}
    with distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        remote = ecoc.ECOCClassifierCV(**options, scoring=scorer).fit(*wine)
    gammas = {int(log.name): set(log.read_text().split()) for log in tmp_path.iterdir()}
    assert set(gammas) <= worker_processes(cluster)
    assert sum(map(len, gammas.values())) == 3  # Each gamma, and so each cache, on one worker.
    local = ecoc.ECOCClassifierCV(**options).fit(*wine)
    assert remote.cv_results_["mean_test_score"] == pytest.approx(
        local.cv_results_["mean_test_score"]
    )


def test_a_scikit_learn_learners_columns_run_on_the_workers(cluster, wine):
    class Located(LogisticRegression):
        def fit(self, X, y):
            self.process_ = os.getpid()
            return super().fit(X, y)

    with distributed.Client(cluster), joblib.parallel_config(backend="dask"):
        remote = ecoc.ECOCClassifier(Located(), code="ternary").fit(*wine)
    assert {column.process_ for column in remote.estimators_} <= worker_processes(cluster)
    local = ecoc.ECOCClassifier(LogisticRegression(), code="ternary", n_jobs=1).fit(*wine)
    np.testing.assert_allclose(remote.column_scores(wine[0]), local.column_scores(wine[0]))


def test_a_killed_worker_loses_no_fold(cluster, tmp_path):
    code = LoggingCode(tmp_path)
    options = {"codes": code.spec, "learners": "svm", "cv": 8}
    code.stop_at(5, "kill")
    before = worker_processes(cluster)
    with on_cluster(cluster.scheduler_address):
        result = small_compare(**options, out=tmp_path / "out", n_jobs="auto")
    assert len(code.calls()) > 8
    assert len(before - worker_processes(cluster)) == 1
    small_compare(**options, out=tmp_path / "out")
    assert not code.calls()
    assert_same_figures(result, small_compare(**options))


def test_an_unreachable_scheduler_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr("ecoc.evaluation._workers.PATIENCE_SECONDS", 0.3)
    with socket.socket() as reserved:  # Held but not listening, so connections are refused.
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        message = refusal("compare", "iris", "--scheduler", address, "--out", tmp_path)
    assert f"No Dask scheduler answers at {address}" in message


def test_a_scheduler_without_workers_is_explained(monkeypatch, tmp_path):
    monkeypatch.setattr("ecoc.evaluation._workers.PATIENCE_SECONDS", 2)
    with local_cluster(0) as empty:
        where = ["--scheduler", empty.scheduler_address, "--out", tmp_path]
        assert "has no workers" in refusal("compare", "iris", *where)
