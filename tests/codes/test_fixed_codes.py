import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import pdist

from ecoc import design_code
from ecoc.codes import BCH, Ordinal, get_design
from ecoc.codes._designs.algebraic import generators


def parsed(text):
    return [[int(entry) for entry in row.split()] for row in text.split(";")]


def distances(matrix):
    return pdist(matrix, "cityblock") / 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ovo", "1 1 0; -1 0 1; 0 -1 -1"),
        ("ovo", "1 1 1 0 0 0; -1 0 0 1 1 0; 0 -1 0 -1 0 1; 0 0 -1 0 -1 -1"),
        ("ova", "1 -1 -1; -1 1 -1; -1 -1 1"),
        ("ovr", "1 -1 -1; -1 1 -1; -1 -1 1"),
        ("ordinal", "-1 -1 -1; 1 -1 -1; 1 1 -1; 1 1 1"),
        ("ternary", "-1 -1 0 1 -1 -1; 1 -1 -1 -1 0 1; 0 1 1 1 1 1"),
    ],
)
def test_matlab_designs_as_octave_records_them(name, text):
    assert_array_equal(design_code(name, len(parsed(text))), parsed(text))


@pytest.mark.parametrize(
    "text",
    [
        "1 1 1; 1 -1 -1; -1 1 -1",
        "1 1 1 1 1 1 1; 1 1 1 -1 -1 -1 -1; 1 -1 -1 1 1 -1 -1; -1 1 -1 1 -1 1 -1",
    ],
)
def test_exhaustive_is_matlabs_binary_complete_reversed(text):
    assert_array_equal(design_code("exhaustive", len(parsed(text)))[:, ::-1], parsed(text))


@pytest.mark.parametrize(
    "name", ["ovo", "ova", "ordinal", "exhaustive", "ternary", "dense", "sparse", "hadamard", "bch"]
)
def test_two_classes_are_one_column(name):
    assert_array_equal(design_code(name, 2), [[-1], [1]])


@pytest.mark.parametrize(
    ("name", "n_classes", "length"),
    [("ternary", 6, 301), ("ternary", 10, 28_501), ("minimal", 16, 4), ("minimal", 17, 5)],
)
def test_lengths(name, n_classes, length):
    assert design_code(name, n_classes).shape == (n_classes, length)


@pytest.mark.parametrize(
    ("name", "n_classes", "length", "distance"),
    [("exhaustive", 7, 63, 32), ("hadamard", 16, 15, 8), ("hadamard", 26, 31, 16)],
)
def test_equidistant_codes(name, n_classes, length, distance):
    matrix = design_code(name, n_classes)
    assert matrix.shape[1] == length
    assert set(distances(matrix)) == {distance}


def test_the_bch_code_of_length_15_that_corrects_three_errors():
    assert list(generators(15))[2] == [1, 1, 1, 0, 1, 1, 0, 0, 1, 0, 1]
    assert distances(design_code("bch", 32, n_columns=15)).min() == 7


@pytest.mark.parametrize("length", [7, 15, 31, 63, 127, 255])
def test_bch_generators_are_binary_and_end_in_the_repetition_code(length):
    polynomials = list(generators(length))
    assert all(set(polynomial) <= {0, 1} for polynomial in polynomials)
    assert len(polynomials[0]) - 1 == length.bit_length()
    assert polynomials[-1] == [1] * length


def test_bch_at_a_thousand_classes_loses_distance_only_by_dropped_columns():
    matrix = design_code("bch", 1000)
    assert matrix.shape[1] > 100
    assert distances(matrix).min() >= 55 - (127 - matrix.shape[1])


def test_ordinal_follows_the_given_order_and_skips_absent_classes():
    y = ["high", "low", "mid"]
    design = Ordinal(order=["none", "low", "mid", "high"]).fit(np.eye(3), y)
    assert_array_equal(design.code_book_, [[1, 1], [-1, -1], [1, -1]])
    assert_array_equal(design_code("ordinal", 3, order=[1, 2, 0]), design.code_book_)


@pytest.mark.parametrize(
    ("order", "message"), [(["a", "b"], "lacks 1 .* 'c'"), (["a", "b", "c", "a"], "'a' twice")]
)
def test_a_bad_order_is_named(order, message):
    with pytest.raises(ValueError, match=message):
        Ordinal(order=order).fit(np.eye(3), ["a", "b", "c"])


@pytest.mark.parametrize(
    ("code", "n_classes", "message"),
    [
        ("exhaustive", 40, '549,755,813,887 columns.*"dense"'),
        ("ternary", 10_000, 'over 10.30 columns.*"sparse"'),
        ("ovo", 5000, '12,497,500 columns.*"hecoc"'),
        ("exhaustive", 10**12, "10,000 classes at most"),
        (BCH(n_columns=7), 17, "at least 15"),
        (BCH(n_columns=20), 5, "one of"),
        (Ordinal(order=[0, 1]), 3, "order names 2 classes"),
        ("ovo", 1, "at least 2"),
        ("ovo", 3.5, "integer"),
        ("decoc", 4, "needs data"),
        ("one-vs-one", 4, "Unknown code 'one-vs-one'.*ovo"),
        (None, 4, "Unknown code"),
        (BCH, 4, r"BCH\(\)"),
    ],
)
def test_refusals(code, n_classes, message):
    with pytest.raises(ValueError, match=message):
        design_code(code, n_classes)


def test_the_users_design_is_left_unfitted():
    given = BCH(n_columns=15)
    fitted = get_design(given).fit(np.eye(4), range(4), sample_weight=[1, 0, 1, 1])
    assert_array_equal(fitted.classes_, [0, 2, 3])
    assert fitted.n_columns == 15
    assert not hasattr(given, "code_book_")
