"""kl and qp against general-purpose solvers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, nnls
from scipy.special import expit, logit, rel_entr, softmax

from ecoc import decode, design_code

TREE_AND_PAIRS = np.array(
    [
        [1, 0, 0, 0, 1, 0],
        [-1, 1, 0, 0, 0, 1],
        [-1, -1, 1, 0, -1, 0],
        [-1, -1, -1, 1, 0, 0],
        [-1, -1, -1, -1, 0, -1],
    ]
)
BOOKS = ["ovo", "ova", "ordinal", "dense", "sparse", "minimal", "tree-and-pairs"]


def book_named(name):
    return TREE_AND_PAIRS if name == "tree-and-pairs" else design_code(name, 9)


def log_odds(book):
    rng = np.random.default_rng(0)
    return book[:4] * np.arange(4)[:, None] + rng.normal(size=(4, book.shape[1]))


def implied(book, p):
    return p @ (book > 0) / (p @ (book != 0))


@pytest.mark.parametrize("code", BOOKS)
def test_qp_matches_non_negative_least_squares(code):
    book = book_named(code)
    odds = log_odds(book)
    for r, losses in zip(expit(odds), decode(book, odds, "qp"), strict=True):
        system = np.vstack([((book > 0) * (1 - r) - (book < 0) * r).T, np.ones(len(book))])
        solution = nnls(system, np.eye(len(system))[-1])[0]
        # With few columns the optimum is not unique, but its residuals are.
        assert_allclose(system @ np.exp(-losses), system @ solution / solution.sum(), atol=1e-6)


@pytest.mark.parametrize("code", BOOKS)
def test_kl_is_as_low_as_a_general_optimiser_gets(code):
    book = book_named(code)
    odds = log_odds(book)
    for r, losses in zip(expit(odds), decode(book, odds, "kl"), strict=True):

        def divergence(log_p, r=r):
            fitted = implied(book, softmax(log_p))
            return np.sum(rel_entr(r, fitted) + rel_entr(1 - r, 1 - fitted))

        assert np.exp(-losses).sum() == pytest.approx(1)
        assert divergence(-losses) <= minimize(divergence, np.zeros(len(book))).fun + 1e-7


@pytest.mark.parametrize("name", ["kl", "qp"])
@pytest.mark.parametrize("code", ["ovo", "ova", "ordinal", "dense", "sparse", "tree-and-pairs"])
def test_columns_that_agree_give_back_their_probabilities(name, code):
    book = book_named(code)
    truth = np.random.default_rng(0).dirichlet(np.ones(len(book)), size=5)
    assert_allclose(np.exp(-decode(book, logit(implied(book, truth)), name)), truth, atol=1e-6)
