"""Each part of the solver against the obvious way of doing the same."""

from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import sparse
from support.kernels import gram, kkt_violation, overlapping
from support.solver_kernels import training_kernel

from ecoc._native.arrays import PADDING
from ecoc._native.ranks import MOST_PLACES, best_place, higher, rank
from ecoc._native.simd import full, half_to_the, lanes, load, store
from ecoc._native.spans import span
from ecoc._native.structs import Struct
from ecoc.solver import Expansion, Kernel
from ecoc.solver._cache import (
    MISSING,
    RowFetcher,
    fetch_rows,
    find_row,
    lay_out,
    new_cache,
    pin,
    unpin,
)
from ecoc.solver._decomposition import new_worker
from ecoc.solver._gram import fill_new_rows, plan_new_rows
from ecoc.solver._samples import Preprocessing
from ecoc.solver._smo import new_subproblem, optimise, update_sets
from ecoc.solver._working_set import (
    INSIDE,
    OUTSIDE,
    admit,
    find_violators,
    pick_violators,
)


@njit
def powers_of_two(x):
    for at in range(0, len(x), lanes(x)):
        store(x, at, half_to_the(load(x, at) * -1))
    return x


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp2_is_right_to_two_units_in_the_last_place(dtype):
    x = np.linspace(-59, 0, 4096, dtype=dtype)
    assert powers_of_two(x.copy()) == pytest.approx(
        np.exp2(x.astype(float)), rel=2 * float(np.finfo(dtype).eps), abs=0
    )
    ends = powers_of_two(np.array([0, -1e30, -np.inf, np.nan] * 4, dtype))
    assert ends[0] == 1
    assert np.all((ends[1:4] >= 0) & (ends[1:4] < 1e-17))


@given(st.lists(st.sampled_from([0, 1, 5, 16, 40, 700, 9000]), max_size=12), st.integers(0, 512))
def test_a_layout_holds_each_sample_once_in_class_order(sizes, shortest):
    classes = np.random.default_rng(0).permutation(np.repeat(range(len(sizes) + 1), [3, *sizes]))
    layout = lay_out(classes, shortest, 8192)
    assert np.array_equal(layout.samples[layout.positions], np.arange(len(classes)))
    assert np.sum(~layout.is_padding) == len(classes)
    assert np.all(np.diff(classes[layout.samples]) >= 0)
    lengths = np.diff(layout.starts)
    assert np.all((lengths > 0) & (lengths <= 8192) & (lengths % PADDING == 0))
    assert layout.starts[-1] == len(layout.samples)


def cache_of(X, n_bytes):
    """A cache for two threads, whose one block holds the samples in their order."""
    form, layout = (
        Preprocessing(Kernel("rbf", 0.1), X, np.float32),
        lay_out(np.zeros(len(X), int), 0, 8192),
    )
    return form, new_cache(form, layout, n_bytes, 2**14, n_threads=2)


@njit
def fetch(cache, fetcher, positions):
    for at in range(len(positions)):
        fetch_rows(cache, fetcher, span(positions)[at : at + 1], np.intp(0), np.bool_(True))
    unpin(cache, fetcher)


@njit
def pin_and_find(cache, fetcher):
    pin(cache, fetcher)
    return [find_row(cache, fetcher, position, np.intp(0)) for position in range(208)]


class TestCache:
    X = overlapping(208)[0]

    @pytest.fixture
    def cache(self):
        return cache_of(self.X, 2**15)[1]

    @pytest.fixture
    def fetchers(self):
        return [RowFetcher(thread, *np.empty((5, 48), np.int64)) for thread in range(2)]

    def rows_are_right(self, cache, offsets):
        K = gram(self.X, self.X, gamma=0.1)
        found = [(row, at) for row, at in enumerate(offsets) if at != MISSING]
        return all(np.allclose(cache.values[at : at + 208], K[row], atol=1e-6) for row, at in found)

    def test_it_stays_within_its_bytes(self, cache):
        assert 4 * cache.capacity + cache.directory.nbytes <= 2**15

    def test_what_is_found_is_right_and_the_oldest_go_first(self, cache, fetchers):
        fetch(cache, fetchers[0], np.arange(208))
        offsets = np.array(pin_and_find(cache, fetchers[1]))
        assert np.sum(offsets != MISSING) > 25
        assert np.all(offsets[:160] == MISSING)
        assert self.rows_are_right(cache, offsets)

    def test_nothing_is_overwritten_under_a_pinned_reader(self, cache, fetchers):
        fetch(cache, fetchers[0], np.arange(100))
        trusted = pin_and_find(cache, fetchers[1])
        fetch(cache, fetchers[0], np.arange(100, 208))
        assert max(trusted) != MISSING
        assert self.rows_are_right(cache, trusted)


@njit
def next_set(worker, cache):
    working, dual = worker.working, worker.dual
    dual.n_blocks, dual.size = 1, len(cache.targets.ids)
    find_violators(working, dual, cache.block_starts)
    pick_violators(working)
    admit(working, dual)
    for part in range(plan_new_rows(worker.gram, cache)):
        fill_new_rows(worker.gram, part, cache, worker.fetcher)
    return working.up_max, working.low_min, working.n_joining, working.size


@given(st.integers(4, 300), st.sampled_from([64, 512]), st.integers(0, 1000))
def test_the_working_set_holds_the_worst_pair_no_sample_twice_and_their_kernel(vectors, room, seed):
    n, rng = vectors * PADDING, np.random.default_rng(seed)
    X = overlapping(n)[0]
    form, cache = cache_of(X, 0)
    worker, size = new_worker(form, cache, 0, room), 0
    working, dual = worker.working, worker.dual
    dual.blocks[0] = 0
    for _ in range(6):
        values, in_up, in_low = dual.neg_gradient[:n], dual.in_up[:n], dual.in_low[:n]
        values[:], (in_up[:], in_low[:]) = (
            rng.normal(size=n),
            np.where(rng.random((2, n)) < 0.6, 0, -np.inf),
        )
        before = working.positions[:size].copy()
        up_max, low_min, n_joining, size = next_set(worker, cache)
        up, low = values + in_up, values - in_low
        assert (up_max, low_min) == (up.max(), low.min())
        chosen = working.positions[:size]
        assert {up.argmax(), low.argmin()} <= set(chosen)
        assert np.array_equal(np.flatnonzero(working.marks != OUTSIDE), np.sort(chosen))
        assert np.all(working.marks[chosen] == INSIDE)
        assert np.array_equal(working.slots[chosen], np.arange(size))
        assert set(chosen[working.joining[:n_joining]]) == set(chosen) - set(before)
        if size < room:
            assert set(before[in_up[before] + in_low[before] == 0]) <= set(chosen)
        assert np.allclose(
            worker.gram.values[:size, :size], gram(X[chosen], X[chosen], gamma=0.1), atol=1e-6
        )


@dataclass(eq=False)
class Square(Struct):
    values: np.ndarray


@njit
def run_smo(sub, square, max_iter):
    sub.size = len(square.values)
    for i in range(sub.size):
        update_sets(sub, i)
    return optimise(sub, square.values, np.float64(1e-4), max_iter)


def smo_among(slots, dtype, max_iter):
    """Solve for samples in these slots of a working set whose others are padding."""
    X, K, sub = overlapping(48)[0], np.zeros((48, 48), dtype), new_subproblem(48, dtype)
    K[:], signs = gram(X, X, gamma=0.2), np.zeros(48)
    signs[slots] = (-1.0) ** np.arange(len(slots))
    sub.diagonal[:48], sub.neg_gradient[:48], sub.bounds[:] = K.diagonal(), signs, 5 * signs
    n_iter = run_smo(sub, Square(K), max_iter)
    return n_iter, sub.coefs, kkt_violation(K, signs, sub.coefs, np.full(48, 5))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_any_two_lanes_soon_meet(dtype):
    for slots in permutations(range(17), 2):
        n_iter, _, violation = smo_among(list(slots), dtype, 1000)
        assert violation < 1.1e-4
        assert n_iter <= 40


@given(st.sets(st.integers(0, 47), min_size=2), st.sampled_from([np.float32, np.float64]))
def test_smo_ends_feasible_and_optimal_and_counts_single_steps(slots, dtype):
    assert smo_among(sorted(slots), dtype, 10**5)[2] < 1.2e-4
    n_iter, coefs, _ = smo_among(sorted(slots), dtype, 1)
    assert n_iter == 1
    assert np.count_nonzero(coefs) <= 2


@njit
def best_ranked(slopes, curvatures):
    best = rank(load(slopes, 0), load(curvatures, 0), 0)
    for at in range(0, len(slopes), lanes(slopes)):
        best = higher(rank(load(slopes, at), load(curvatures, at), at), best)
    return best_place(best, full(slopes, 1))


@given(
    st.sampled_from([np.float32, np.float64]),
    st.integers(1, MOST_PLACES // PADDING),
    st.sampled_from([0.1, 1, 8]),
    st.integers(0, 1000),
)
def test_the_highest_rank_has_nearly_the_greatest_gain(dtype, vectors, spread, seed):
    rng = np.random.default_rng(seed)
    slopes, curvatures = rng.lognormal(0, spread, (2, vectors * PADDING)).astype(dtype)
    slopes[1:][rng.random(len(slopes) - 1) < 0.5] = 0
    gains = slopes.astype(float) / np.sqrt(curvatures.astype(float))
    assert gains[best_ranked(slopes, curvatures)] > 0.91 * gains.max()


@pytest.mark.parametrize("name", ["rbf", "exponential", "laplacian", "poly", "sigmoid", "linear"])
@pytest.mark.parametrize("n_features", [30, 1000, 20_000])
@pytest.mark.parametrize("density", [0.05, 1])
def test_the_rounding_estimate_holds_however_many_features_are_summed(name, n_features, density):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(64, 5)) @ rng.normal(size=(5, n_features)) / np.sqrt(5 * n_features)
    if density < 1:
        X = sparse.csr_array(X * (rng.random(X.shape) < density) / np.sqrt(density))
    gamma = 0.5 / np.sqrt(density * n_features) if name == "laplacian" else 0.5
    kernel = Kernel(name, gamma, 2, 1.0)
    estimates = Preprocessing(kernel, X, np.float32).rounding_errors()
    errors = training_kernel(kernel, X) - gram(X, X, name, gamma, 2, 1.0)
    assert np.sqrt(np.mean(errors**2)) < 2.5 * np.sqrt(np.mean(estimates**2))


@given(
    name=st.sampled_from(["rbf", "exponential", "laplacian", "poly", "linear"]),
    shape=st.tuples(st.integers(1, 130), st.integers(1, 300), st.integers(1, 70)),
    density=st.sampled_from([0.1, 1.0]),
    use_float32=st.booleans(),
    n_threads=st.integers(1, 3),
)
def test_an_expansion_is_the_kernel_times_the_coefficients(
    name, shape, density, use_float32, n_threads
):
    n_vectors, n_rows, n_features = shape
    X = sparse.random(n_vectors + n_rows, n_features, density, format="csr", random_state=0)
    X = X if density < 1 else X.toarray()
    coef = sparse.random(n_vectors, 5, 0.5, format="csc", random_state=1)
    kernel = Kernel(name, 0.1, 2, 1.0)
    expansion = Expansion(
        kernel=kernel,
        vectors=X[:n_vectors],
        support=np.arange(n_vectors),
        coef=coef,
        intercept=np.arange(5.0),
        use_float32=use_float32,
    )
    expected = gram(X[n_vectors:], X[:n_vectors], name, 0.1, 2, 1.0) @ coef + np.arange(5)
    values = expansion.evaluate(X[n_vectors:], n_threads)
    assert values == pytest.approx(expected, rel=2e-6 if use_float32 else 1e-13)


@given(n_ids=st.integers(1, 600), n_features=st.sampled_from([3, 40]), n_threads=st.integers(1, 3))
def test_a_gram_matrix_holds_the_kernel_among_the_chosen_samples(n_ids, n_features, n_threads):
    rng = np.random.default_rng(n_ids)
    X, ids = rng.normal(size=(600, n_features)), rng.permutation(600)[:n_ids]
    values = training_kernel(Kernel("rbf", 0.02), X[ids], n_threads=n_threads)
    expected = gram(X[ids], X[ids], "rbf", 0.02, 2, 1.0)
    assert np.abs(values - expected).max() < 2e-6


@given(
    shape=st.tuples(st.integers(1, 900), st.sampled_from([1, 4, 300])),
    n_rows=st.integers(2, 700),
    use_float32=st.booleans(),
)
def test_a_score_has_the_same_digits_in_any_batch_and_among_any_outputs(shape, n_rows, use_float32):
    rng, (n_vectors, n_outputs) = np.random.default_rng(0), shape
    coef = sparse.random(*shape, min(1, 4 / n_outputs), format="csc", random_state=0)
    backwards = np.concatenate([part[::-1] for part in np.split(np.arange(coef.nnz), coef.indptr)])
    X, vectors = rng.normal(size=(n_rows, 9)), rng.normal(size=(n_vectors, 9))
    expansion = Expansion(
        kernel=Kernel("rbf", 0.1),
        vectors=vectors,
        support=np.arange(n_vectors),
        coef=sparse.csc_array((coef.data[backwards], coef.indices[backwards], coef.indptr), shape),
        intercept=rng.normal(size=n_outputs),
        use_float32=use_float32,
    )
    scores = expansion.evaluate(X)
    expected = gram(X, vectors, "rbf", 0.1) @ coef + expansion.intercept
    np.testing.assert_allclose(scores, expected, rtol=1e-6, atol=1e-5)
    assert np.array_equal(expansion.evaluate(X, 3), scores)
    for rows in (slice(1), slice(1, 20)):
        assert np.array_equal(expansion.evaluate(X[rows]), scores[rows])
    first = replace(expansion, coef=coef[:, :1], intercept=expansion.intercept[:1])
    assert np.array_equal(first.evaluate(X), scores[:, :1])
