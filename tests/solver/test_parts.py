"""Each trick of the solver against the obvious way of doing the same."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy import sparse
from support.kernels import gram, overlapping

from ecoc._native.simd import PADDING, exp2, lanes, load, store
from ecoc.solver import Expansion, Kernel
from ecoc.solver.cache import MISSING, find, new_cache, pin, publish, reserve, unpin
from ecoc.solver.frame import Frame
from ecoc.solver.gram import with_gram
from ecoc.solver.layout import LONGEST_BLOCK, lay_out
from ecoc.solver.ranks import MOST_PLACES, best_place, higher, rank
from ecoc.solver.runner import Runner
from ecoc.solver.scoring import Vectors
from ecoc.solver.selection import INSIDE, OUTSIDE, admit, find_violators, pick_violators
from ecoc.solver.square import mirror_rows
from ecoc.solver.state import BUCKETS_PER_PICK, Dual, WorkingSet


def callable_from_python(step):
    return njit(lambda *arguments: step(*arguments))


@njit
def powers_of_two(x):
    for at in range(0, len(x), lanes(x)):
        store(x, at, exp2(load(x, at)))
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
def test_a_layout_holds_each_row_once_in_class_order(sizes, shortest):
    classes = np.random.default_rng(0).permutation(np.repeat(range(len(sizes) + 1), [3, *sizes]))
    layout = lay_out(classes, shortest)
    assert np.array_equal(layout.samples[layout.positions], np.arange(len(classes)))
    assert np.sum(~layout.is_padding) == len(classes)
    assert np.all(np.diff(classes[layout.samples]) >= 0)
    lengths = np.diff(layout.starts)
    assert np.all((lengths > 0) & (lengths <= LONGEST_BLOCK) & (lengths % PADDING == 0))
    assert layout.starts[-1] == len(layout.samples)


class TestCache:
    @staticmethod
    @njit
    def put(cache, key):
        oldest = pin(cache, 0)
        position = reserve(cache, 48)
        if position != MISSING:
            cache.values[position % cache.capacity :][:48] = key
            publish(cache, key, position)
        offset = find(cache, key, oldest)
        unpin(cache, 0)
        return offset

    look, hold = staticmethod(callable_from_python(find)), staticmethod(callable_from_python(pin))

    @pytest.fixture
    def cache(self):
        return new_cache(8192, n_keys=1000, n_values=48_000, scratch=0, n_threads=2, dtype="f")

    def test_it_stays_within_its_bytes(self, cache):
        assert cache.values.nbytes + cache.directory.nbytes <= 8192

    def test_what_is_found_is_what_was_put_and_the_oldest_go_first(self, cache):
        for key in range(500):
            self.put(cache, key)
        oldest = self.hold(cache, 1)
        found = {key: at for key in range(500) if (at := self.look(cache, key, oldest)) != MISSING}
        assert len(found) > 25
        assert min(found) > 450
        assert all(np.all(cache.values[at : at + 48] == key) for key, at in found.items())

    def test_nothing_is_overwritten_under_a_pinned_reader(self, cache):
        offsets = {key: self.put(cache, key) for key in range(100)}
        oldest = self.hold(cache, 1)
        trusted = [key for key in offsets if self.look(cache, key, oldest) != MISSING]
        later = [self.put(cache, key) for key in range(100, 300)]
        assert trusted
        assert later[-1] == MISSING
        assert all(np.all(cache.values[offsets[key] :][:48] == key) for key in trusted)


def random_dual(n, rng):
    can_rise, can_fall = np.where(rng.random((2, n)) < 0.6, 0, -np.inf).astype(np.float32)
    return Dual(np.zeros(n), np.ones(n), rng.normal(size=n), can_rise, can_fall)


def empty_set(n, capacity):
    buckets = np.empty((4, BUCKETS_PER_PICK * capacity + PADDING))
    marks, slots = np.zeros(n, np.uint8), np.zeros(n, np.uint16)
    return WorkingSet(np.zeros(capacity, int), marks, slots, np.zeros(capacity, int), buckets)


@njit
def next_set(working, dual, quota, size, oldest):
    starts, blocks = np.array([0, len(dual.coefs)]), np.array([0])
    used, highest, lowest = find_violators(dual, starts, blocks, working.buckets, quota)
    n_joining = pick_violators(working, used, highest, lowest, quota)
    return highest, lowest, n_joining, admit(working, dual, size, n_joining, oldest)


@given(st.integers(4, 300), st.integers(1, 32), st.integers(0, 1000))
def test_the_working_set_always_holds_the_worst_pair_and_no_row_twice(vectors, quota, seed):
    n, rng = vectors * PADDING, np.random.default_rng(seed)
    working, size, oldest = empty_set(n, 64), 0, 0
    for _ in range(6):
        dual, before = random_dual(n, rng), working.positions[:size].copy()
        highest, lowest, n_joining, (size, oldest) = next_set(working, dual, quota, size, oldest)
        rising, falling = dual.gradient + dual.can_rise, dual.gradient - dual.can_fall
        assert (highest, lowest) == (rising.max(), falling.min())
        rows = working.positions[:size]
        assert {rising.argmax(), falling.argmin()} <= set(rows)
        assert np.array_equal(np.flatnonzero(working.marks != OUTSIDE), np.sort(rows))
        assert np.all(working.marks[rows] == INSIDE)
        assert np.array_equal(working.slots[rows], np.arange(size))
        assert set(rows[working.joining[:n_joining]]) == set(rows) - set(before)
        if size < 64:
            free = before[dual.can_rise[before] + dual.can_fall[before] == 0]
            assert set(free) <= set(rows)


@njit
def best_ranked(slopes, curvatures):
    best = rank(load(slopes, 0), load(curvatures, 0), 0)
    for at in range(0, len(slopes), lanes(slopes)):
        best = higher(rank(load(slopes, at), load(curvatures, at), at), best)
    return best_place(best)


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


@given(
    name=st.sampled_from(["rbf", "poly", "linear"]),
    shape=st.tuples(st.integers(2, 300), st.sampled_from([3, 40, 700])),
    density=st.sampled_from([0.1, 1.0]),
    n_threads=st.integers(1, 3),
)
def test_the_matrix_filled_by_strips_is_the_kernel(name, shape, density, n_threads):
    X = sparse.random(*shape, density, format="csr", random_state=0)
    X, layout = X if density < 1 else X.toarray(), lay_out(np.arange(shape[0]) % 2, 0)
    frame = Frame(Kernel(name, 0.1, 2, 1.0), X, centre_linear=False)
    source = with_gram(Runner(frame, X, layout, np.float64, 2**24, 1).source, n_threads)
    expected = gram(X[layout.samples], X[layout.samples], name, 0.1, 2, 1.0)
    np.testing.assert_allclose(source.gram[:, : len(expected)], expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("name", "X", "share", "n_filled"),
    [
        ("rbf", np.eye(64, 100), 0.2, 64),
        ("linear", np.eye(64, 100), 1.0, 0),
        ("linear", np.eye(64, 700), 1.0, 64),
        ("rbf", sparse.csr_array(np.eye(64)), 0.2, 0),
        ("rbf", sparse.csr_array(np.eye(64)), 1.0, 64),
    ],
)
def test_the_matrix_is_filled_only_where_it_pays(name, X, share, n_filled):
    frame, layout = Frame(Kernel(name, 0.1), X, centre_linear=True), lay_out(np.arange(64) % 2, 0)
    runner = Runner(frame, X, layout, np.float32, 2**24, 1)
    runner.expect(n_programs=10, share=share)
    assert len(runner.source.gram) == n_filled


@pytest.mark.parametrize("name", ["rbf", "poly", "linear"])
@pytest.mark.parametrize("n_features", [30, 1000, 20_000])
def test_the_rounding_estimate_holds_however_many_features_are_summed(name, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(64, 5)) @ rng.normal(size=(5, n_features)) / np.sqrt(5 * n_features)
    frame = Frame(Kernel(name, 0.5, 2, 1.0), X, centre_linear=False)
    runner = Runner(frame, X, lay_out(np.zeros(64, int), 0), np.float32, 2**24, 1)
    errors = with_gram(runner.source, 1).gram[:, :64] - gram(X, X, name, 0.5, 2, 1.0)
    assert np.sqrt(np.mean(errors**2)) < 2.5 * np.sqrt(np.mean(runner.errors**2))


def test_mirroring_the_newcomers_rows_completes_the_square():
    X = overlapping(41)[0]
    expected, square, slots = gram(X, X), np.full((48, 48), np.nan), np.array([40, 3, 17, 18])
    square[:41, :41] = expected
    square[np.ix_(np.setdiff1d(range(41), slots), slots)] = np.nan
    callable_from_python(mirror_rows)(square, 41, slots, np.empty(48, int))
    assert np.array_equal(square[:41], np.pad(expected, [(0, 0), (0, 7)]))


@given(
    name=st.sampled_from(["rbf", "poly", "linear"]),
    shape=st.tuples(st.integers(1, 130), st.integers(1, 300), st.integers(1, 70)),
    density=st.sampled_from([0.1, 1.0]),
    single=st.booleans(),
    n_threads=st.integers(1, 3),
)
def test_an_expansion_is_the_kernel_times_the_coefficients(name, shape, density, single, n_threads):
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
        single=single,
    )
    expected = gram(X[n_vectors:], X[:n_vectors], name, 0.1, 2, 1.0) @ coef + np.arange(5)
    values = expansion.evaluate(X[n_vectors:], n_threads)
    assert values == pytest.approx(expected, rel=2e-6 if single else 1e-13)


@given(n_ids=st.integers(1, 600), n_features=st.sampled_from([3, 40]), n_threads=st.integers(1, 3))
def test_a_square_holds_the_kernel_among_the_chosen_vectors(n_ids, n_features, n_threads):
    rng = np.random.default_rng(n_ids)
    X, ids = rng.normal(size=(600, n_features)), rng.permutation(600)[:n_ids]
    square = Vectors(Kernel("rbf", 0.02), X, np.float32).square(ids, n_threads)
    expected = gram(X[ids], X[ids], "rbf", 0.02, 2, 1.0)
    assert np.abs(square[:, :n_ids] - expected).max() < 2e-6
