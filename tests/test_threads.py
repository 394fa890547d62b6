import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ecoc import _threads
from ecoc._threads import map_on_threads, quiet_blas, single_threaded_blas


def blas_limits():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_calling_thread_works_beside_the_others():
    together = threading.Barrier(3, timeout=10)

    def meet(item):
        together.wait()
        return item, threading.get_ident()

    items, threads = zip(*map_on_threads(meet, range(3), 3), strict=True)
    assert items == (0, 1, 2)
    assert threading.get_ident() in threads


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_error_on_any_thread_reaches_the_caller(in_caller):
    caller, together = threading.get_ident(), threading.Barrier(2, timeout=10)

    def fail(item):
        together.wait()
        if (threading.get_ident() == caller) == in_caller:
            raise KeyError(item)

    with pytest.raises(KeyError):
        map_on_threads(fail, range(2), 2)


def helpers_of_a_call(n_threads):
    together = threading.Barrier(n_threads, timeout=10)

    def meet(_):
        together.wait()
        return threading.current_thread()

    helpers = set(map_on_threads(meet, range(n_threads), n_threads)) - {threading.current_thread()}
    deadline = time.monotonic() + 10
    while not helpers <= set(_threads._Helper.idle) and time.monotonic() < deadline:
        time.sleep(0.001)
    return helpers


def test_threads_serve_the_next_call_and_end_when_none_comes():
    first = helpers_of_a_call(3)
    assert helpers_of_a_call(3) == first
    for helper in first:
        helper.join(10)
        assert not helper.is_alive()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_idle_threads_end_before_a_fork():
    helpers = helpers_of_a_call(3)
    if (child := os.fork()) == 0:
        os._exit(0)
    os.waitpid(child, 0)
    assert not any(helper.is_alive() for helper in helpers)


def test_calls_may_nest_and_no_item_starts_after_an_error():
    def total(n):
        return sum(map_on_threads(abs, range(n), 3))

    assert map_on_threads(total, range(50), 4) == [n * (n - 1) // 2 for n in range(50)]
    started = []

    def fail(item):
        started.append(item)
        raise KeyError(item)

    with pytest.raises(KeyError):
        map_on_threads(fail, range(100), 2, poll=lambda: None)
    assert len(started) <= 2


@pytest.mark.parametrize(("work", "is_held"), [(10**6, True), (10**12, False)])
def test_only_short_products_are_held_to_one_thread(work, is_held):
    with threadpool_limits(2, "blas"):
        before = blas_limits()
        with quiet_blas(work):
            assert blas_limits() == ({1 for _ in before} if is_held else before)
        assert blas_limits() == before


def limits_under(guard):
    with guard():
        return blas_limits()


@pytest.mark.parametrize("guard", [single_threaded_blas, lambda: threadpool_limits(1, "blas")])
def test_after_one_thread_has_held_blas_another_can(guard):
    before = blas_limits()
    assert limits_under(single_threaded_blas) == {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limits_under, guard).result() == {1}
        assert limits_under(guard) == {1}
    assert blas_limits() == before


def test_blas_is_restored_though_the_first_thread_in_is_the_first_out():
    before, inside, left = blas_limits(), threading.Event(), threading.Event()

    def outstay():
        with single_threaded_blas():
            inside.set()
            left.wait(60)

    with ThreadPoolExecutor(1) as pool:
        with single_threaded_blas():
            pool.submit(outstay)
            inside.wait(60)
        left.set()
    assert blas_limits() == before
