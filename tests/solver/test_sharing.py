"""Threads, processes and small caches change how long a fit takes, and nothing else."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import tracemalloc
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed
from scipy import sparse
from support.kernels import overlapping
from threadpoolctl import threadpool_info

from ecoc import SVM, ECOCClassifier, _memory, _threads, design_code
from ecoc._threads import thread_count
from ecoc.solver import _cache, _gram, _schedule


def scores(n_features=8, code="ova", n_jobs=2, **options):
    X, y = overlapping(2400, n_features, n_classes=6)
    X += 2 * np.random.default_rng(0).normal(size=X.shape)
    clf = ECOCClassifier(SVM(C=3, **options), code=code, n_jobs=n_jobs).fit(X, y)
    return clf.column_scores(X[:200])


@pytest.mark.parametrize("n_features", [8, 100])
@pytest.mark.parametrize("cache_size", [8, 2048])
def test_a_rerun_on_racing_threads_gives_exactly_the_same_model(n_features, cache_size):
    first, *others = (scores(n_features, n_jobs=3, cache_size=cache_size) for _ in range(3))
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize("n_features", [8, 100])
@pytest.mark.parametrize(("cache_size", "n_jobs"), [(0.001, 2), (3, 1), (7, 2), (30, 5)])
def test_any_cache_and_thread_count_agree_to_tolerance(n_features, cache_size, n_jobs):
    other = scores(n_features, cache_size=cache_size, n_jobs=n_jobs)
    assert other == pytest.approx(scores(n_features), abs=1e-2)


def test_what_was_left_in_memory_does_not_reach_the_model(monkeypatch):
    def fitted_scores(byte):
        def used_buffer(size, dtype):
            values = _memory.buffer(size, dtype)
            values.view(np.uint8)[:] = byte
            return values

        monkeypatch.setattr(_gram, "buffer", used_buffer)
        monkeypatch.setattr(_cache, "buffer", used_buffer)
        rng, results = np.random.default_rng(0), []
        for _ in range(12):
            y = rng.integers(4, size=900)
            X = rng.normal(size=(900, 5)) + rng.normal(size=(4, 5))[y]
            clf = ECOCClassifier(SVM(C=0.1, gamma=0.4), code="ovo", n_jobs=1).fit(X, y)
            results.append(clf.column_scores(X[:20]))
        return results

    assert np.array_equal(fitted_scores(0), fitted_scores(0xFF))  # All ones make a NaN.


def test_problems_in_many_batches_give_the_same_model(monkeypatch):
    expected = scores(code="ovo")
    monkeypatch.setattr(_schedule, "_BATCH_SAMPLES", 2000)
    assert np.array_equal(scores(code="ovo"), expected)


@pytest.mark.parametrize("n_features", [8, 100])
def test_one_trainer_serves_codes_with_and_without_zeros_in_any_order(n_features):
    X, y = overlapping(900, n_features, n_classes=5)
    trainer = SVM().prepare(X, y, None, 2)
    for name in ["ova", "ovo", "exhaustive", "ovo"]:
        book = design_code(name, n_classes=5)
        alone = SVM().prepare(X, y, None, 2).fit(book, y).scores(X, 1)
        assert trainer.fit(book, y).scores(X, 1) == pytest.approx(alone, abs=1e-2)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_threads_that_share_one_problem_give_exactly_the_same_model(kernel, form):
    X, y = overlapping(5000, 30)
    X = form(X * (np.random.default_rng(0).random(X.shape) < 0.1))
    alone, shared = (SVM(kernel=kernel, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 4))
    assert np.array_equal(alone.decision_function(X), shared.decision_function(X))


def test_memory_stays_within_the_cache_size(monkeypatch):
    monkeypatch.setattr(_memory, "_spares", deque(maxlen=0))  # They would go uncounted.
    X, y = overlapping(8000, 4, n_classes=4)
    clf = ECOCClassifier(SVM(cache_size=20), code="ova", n_jobs=2).fit(X[:99], y[:99])
    tracemalloc.start()
    clf.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * 2**20  # The whole kernel matrix would take 244 MB.


def test_users_threads_may_fit_and_predict_at_once_and_blas_is_left_alone():
    X, y = overlapping(1500, n_classes=5)
    expected, shared = scores(code="hecoc"), ECOCClassifier().fit(X, y)
    before = threadpool_info()
    with ThreadPoolExecutor(6) as pool:
        fits = [pool.submit(scores, code="hecoc") for _ in range(3)]
        answers = list(pool.map(shared.decision_function, [X] * 6))
    assert all(np.array_equal(fit.result(), expected) for fit in fits)
    assert all(np.array_equal(answer, shared.decision_function(X)) for answer in answers)
    assert threadpool_info() == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_after_a_fit_can_fit():
    expected = scores(code="hecoc")
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(scores, (8, "hecoc")).get(60), expected)


def test_joblib_workers_share_the_cores():
    counts = Parallel(2)(delayed(thread_count)("auto") for _ in range(2))
    assert sum(counts) <= max(2, cpu_count())


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to itself")
@pytest.mark.usefixtures("without_collector")
def test_ctrl_c_stops_a_fit_and_its_threads(monkeypatch):
    X, y = overlapping(3000, n_classes=4)
    SVM(tol=1e-9).fit(X[:50], y[:50] % 2)  # Compile first.
    endless = SVM(kernel="linear", C=1e7, tol=1e-9, max_iter=10**12)
    _threads._Helper.end_idle()
    monkeypatch.setattr(_threads, "_IDLE_SECONDS", 0.001)
    before = set(threading.enumerate())

    def interrupt(what, done, total):
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        ECOCClassifier(endless, code="ova").fit(X, y, progress=interrupt)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()


FIT = """
import numba.core.event, ecoc
data = ecoc.load_dataset("glass")
with numba.core.event.install_recorder("numba:compile") as compiles:
    ecoc.ECOCClassifier().fit(data.X, data.y).predict(data.X)
print(len(compiles.buffer))
"""


def test_a_second_process_compiles_nothing():
    exec(FIT, {})
    assert subprocess.check_output([sys.executable, "-c", FIT], text=True).strip() == "0"
