import threading

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ecoc._threads import map_on_threads, quiet_blas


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


@pytest.mark.parametrize(("work", "is_held"), [(10**6, True), (10**12, False)])
def test_only_short_products_are_held_to_one_thread(work, is_held):
    with threadpool_limits(2, "blas"):
        before = blas_limits()
        with quiet_blas(work):
            assert blas_limits() == ({1 for _ in before} if is_held else before)
        assert blas_limits() == before
