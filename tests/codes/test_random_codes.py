import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from ecoc import design_code
from ecoc.engine import Code


def least_distance(matrices):
    opposed = (matrices > 0).astype(np.float32) @ (matrices < 0).astype(np.float32).swapaxes(-1, -2)
    first, second = np.triu_indices(matrices.shape[-2], 1)
    return (opposed[..., first, second] + opposed[..., second, first]).min(axis=-1)


def best_of_10_000_draws(name, n_classes, length):
    entries = np.array([-1, 1] if name == "dense" else [-1, 0, 0, 1], dtype=np.int8)
    columns = np.random.default_rng(0).choice(entries, (100_000, n_classes))
    columns = columns[(columns.min(axis=1) < 0) & (columns.max(axis=1) > 0)]
    picks = np.random.default_rng(1).integers(len(columns), size=(10_000, length))
    return least_distance(columns[picks].swapaxes(1, 2)).max()


@pytest.mark.parametrize("name", ["dense", "sparse"])
@pytest.mark.parametrize(
    ("n_classes", "length"), [(4, 3), (5, 6), (6, None), (8, 14), (10, None), (12, 20), (16, 40)]
)
def test_the_search_is_as_good_as_the_best_of_10_000_draws(name, n_classes, length):
    ours = [design_code(name, n_classes, n_columns=length, random_state=seed) for seed in range(5)]
    assert least_distance(np.array(ours)).min() >= best_of_10_000_draws(name, *ours[0].shape)


@given(
    name=st.sampled_from(["dense", "sparse"]),
    n_classes=st.integers(2, 70),
    spare=st.integers(0, 12),
    seed=st.integers(0, 999),
)
def test_short_codes_are_valid(name, n_classes, spare, seed):
    length = int(np.ceil(np.log2(n_classes))) + spare
    matrix = design_code(name, n_classes, n_columns=length, random_state=seed)
    assert Code.of_classes(matrix, np.arange(n_classes)).is_valid
    assert matrix.shape[1] == length or n_classes < 6


@pytest.mark.parametrize(
    ("name", "n_classes", "asked", "length"),
    [
        ("dense", 26, None, 48),
        ("sparse", 26, None, 71),
        ("dense", 5, None, 15),
        ("sparse", 3, None, 6),
        ("dense", 8, 126, 126),
        ("dense", 8, 10**15, 127),
        ("dense", 256, 8, 8),
    ],
)
def test_lengths(name, n_classes, asked, length):
    matrix = design_code(name, n_classes, n_columns=asked)
    assert matrix.shape == (n_classes, length)
    assert Code.of_classes(matrix, np.arange(n_classes)).is_valid


def test_dense_has_no_zeros_and_sparse_about_half():
    assert design_code("dense", 26).all()
    assert np.mean(design_code("sparse", 26) == 0) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("name", ["dense", "sparse"])
def test_the_seed_decides_the_code_and_none_is_a_fixed_one(name):
    assert_array_equal(design_code(name, 9), design_code(name, 9))
    first, again, other = (
        design_code(name, 9, random_state=np.random.RandomState(seed)) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("length", "message"),
    [(4, "at least 6"), (-1, "at least 6"), (7.5, "integer"), (10**9, "limit")],
)
def test_a_bad_length_is_refused(length, message):
    with pytest.raises(ValueError, match=message):
        design_code("dense", 40, n_columns=length)
