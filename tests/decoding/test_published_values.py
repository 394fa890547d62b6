"""Decoders against numbers that were worked out elsewhere."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

from ecoc import decode, design_code

# The code and scores after the decoding figure of Allwein, Schapire and Singer (2000).
BOOK = [
    [-1, 0, -1, -1, 1, -1, -1],
    [1, -1, 0, 1, 1, 1, -1],
    [1, 0, -1, -1, -1, 1, 1],
    [-1, -1, 1, 0, -1, -1, 1],
]
SCORES = [0.5, -7, -1, -2, -10, -12, 9]
LOSSES = {
    "vote": [-3, -2, -5, -4],
    "hamming": [3.5, 4.5, 1.5, 2.5],
    "attenuated-hamming": [3, 4, 1, 2],
    "inverse-hamming": [-0.102273, 0.063636, -0.602273, -0.336364],
    "euclidean": [3.605551, 4.123106, 2.236068, 3],
    "attenuated-euclidean": [3.464102, 4, 2, 2.828427],
    "laplacian": [2, 2.666667, 1.333333, 1.6],
    "beta-density": [-0.328975, -0.166842, -0.703306, -0.506468],
    "loss-based:hinge": [1.678571, 2.75, 1.035714, 0.321429],
    "loss-based:exponential": np.array([30132.7017, 192893.3376, 162756.9013, 5.36809]) / 14,
    "loss-weighted:hamming": [0.5, 0.666667, 0.166667, 0.333333],
    "loss-weighted:linear": [0.875, 2.625, -0.375, -2.541667],
    "loss-weighted:hinge": [1.875, 3.125, 1.125, 0.291667],
    "loss-weighted:exponential": [2510.975139, 16074.36147, 13562.991778, 0.364007],
    "loss-weighted:logit": [2.454318, 4.039798, 1.552633, 0.275125],
    "loss-weighted:binodeviance": [4.743863, 7.974667, 2.940494, 0.413595],
}


@pytest.mark.parametrize("name", LOSSES)
def test_one_worked_example(name):
    assert_allclose(decode(BOOK, SCORES, name), [LOSSES[name]], atol=1e-6, rtol=1e-7)


@pytest.mark.parametrize(
    ("probabilities", "name", "neg_loss"),
    [
        ([1, 1, 1], "loss-weighted", [0, -1, -2]),
        ([1, 1, 1], "loss-based", [-0.166666666666667, -0.833333333333333, -1.5]),
        ([0, 0, 1], "loss-weighted", [-2, 0, -1]),
        ([0, 0, 1 / 46], "loss-weighted", [-2, -0.956994328922495, -0.000472589792060491]),
        ([0, 0, 1 / 3], "loss-weighted", [-2, -0.444444444444445, -0.111111111111111]),
    ],
)
def test_matlab_neg_loss_as_octave_records_it(probabilities, name, neg_loss):
    scores = 2 * np.array(probabilities) - 1
    losses = decode(design_code("ovo", 3), scores, f"{name}:quadratic")
    assert_allclose(-losses, [neg_loss], atol=1e-14)


def test_hamming_gives_the_rows_printed_in_the_ecoclib_guide():
    book = design_code("ovo", 6)
    every_outcome = 2.0 * (np.arange(2**15)[:, None] >> np.arange(15) & 1) - 1
    losses = decode(book, every_outcome, "hamming")
    assert (losses.sum(axis=1) == 45).all()
    assert losses.min() == 5
    assert {(5, 6, 7, 9, 10, 8), (5, 6, 7, 9, 9, 9)} <= set(map(tuple, losses.tolist()))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("kl", [0.481068, 0.241639, 0.277293]), ("qp", [0.457233, 0.202129, 0.340638])],
)
def test_pairwise_coupling(name, expected):
    losses = decode(design_code("ovo", 3), logit([0.9, 0.4, 0.7]), name)
    assert_allclose(np.exp(-losses), [expected], atol=1e-6)


@pytest.mark.parametrize("name", ["likelihood", "kl", "qp"])
def test_a_tree_gives_the_product_along_each_path(name):
    tree = [[1, 1, 0], [1, -1, 0], [-1, 0, 1], [-1, 0, -1]]
    losses = decode(tree, logit([0.7, 0.6, 0.2]) / 4, name, scale=4)
    assert_allclose(np.exp(-losses), [[0.42, 0.28, 0.06, 0.24]])
