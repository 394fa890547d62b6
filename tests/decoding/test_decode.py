import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ecoc import decode, design_code
from ecoc.decoding import get_decoder, is_tree
from ecoc.engine import Code

OVO = design_code("ovo", 3)


@given(
    code=st.sampled_from(["exhaustive", "ternary", "dense", "sparse", "hadamard", "bch"]),
    n_classes=st.integers(3, 8),
    seed=st.integers(0, 999),
)
def test_the_promised_number_of_wrong_signs_is_corrected(code, n_classes, seed):
    rng = np.random.default_rng(seed)
    book = design_code(code, n_classes, random_state=seed)
    n_errors = Code.of_classes(book, np.arange(n_classes)).n_correctable
    for true, rival in zip(*np.nonzero(1 - np.eye(n_classes)), strict=True):
        # The worst case: free columns favour the rival, and so does every error.
        signs = np.where(book[true] != 0, book[true], book[rival]).astype(float)
        signs[signs == 0] = 1
        signs[rng.permutation(np.flatnonzero(book[true] * book[rival] < 0))[:n_errors]] *= -1
        losses = decode(book, signs, "attenuated-hamming")[0]
        assert losses[true] < losses[rival]


@given(
    code=st.sampled_from(["ovo", "ova", "sparse", "minimal"]),
    n_classes=st.integers(2, 40),
    size=st.sampled_from([1e-3, 1, 30, 1e6]),
    scale=st.floats(0.1, 8),
)
def test_likelihood_is_its_formula(code, n_classes, size, scale):
    book = design_code(code, n_classes)
    scores = size * np.random.default_rng(n_classes).normal(size=(5, book.shape[1]))
    terms = np.logaddexp(0, -scale * book * scores[:, None]) * np.abs(book)
    assert_allclose(decode(book, scores, scale=scale), terms.sum(axis=2), rtol=1e-12, atol=1e-12)


def shuffled(code, n_classes):
    rng = np.random.default_rng(n_classes)
    book = rng.permutation(rng.permutation(design_code(code, n_classes)), axis=1)
    return book if code == "ova" else book * rng.choice(np.int8([-1, 1]), book.shape[1])


@given(
    code=st.sampled_from(["ovo", "sparse", "ova", "dense"]),
    n_classes=st.integers(2, 11) | st.sampled_from([12, 25]),
    size=st.sampled_from([0, 1e-5, 0.01, 1, 1e3, 1e32, 1e300]),
    whole=st.booleans(),
    n_samples=st.sampled_from([5, 50]),
    order=st.sampled_from("CF"),
)
def test_a_clear_winner_has_strictly_the_least_loss(code, n_classes, size, whole, n_samples, order):
    book, rng = shuffled(code, n_classes), np.random.default_rng(0)
    scores = np.asarray(rng.normal(size=(n_samples, book.shape[1])), order=order)
    if n_classes >= 12:  # Elimination needs a class that wins most of its pairs.
        scores += 3 * rng.choice(book, n_samples)
    scales = rng.integers(1, 4, book.shape[1]) * 1.0
    scores = size * (scores.round() if whole else scores)
    losses = (np.logaddexp(0, -book * (scales * scores)[:, None]) * np.abs(book)).sum(axis=2)
    winners = get_decoder("likelihood").bind(book).clear_winners(scores, scales)
    clear, ranked = winners >= 0, np.sort(losses)
    assert_array_equal(winners[clear], losses.argmin(axis=1)[clear])
    assert (ranked[clear, 0] < ranked[clear, 1] * (1 - 1e-10)).all()
    assert whole or size != 1e3 or clear.mean() > 0.5


@pytest.mark.parametrize("shape", ["ova", "chain", "chain and pairs", "chain twice over"])
@pytest.mark.parametrize("size", [0, 1e-3, 1, 1e20])
def test_shortcuts_for_many_classes_keep_the_formula(shape, size):
    rng, n = np.random.default_rng(0), 1100
    chain = np.eye(n, n - 1, dtype=int) - np.tri(n, n - 1, -1, dtype=int)
    book = {
        "ova": design_code("ova", n),
        "chain": chain,
        "chain and pairs": np.hstack([chain, np.eye(n, 9) - np.eye(n, 9, -500)]),
        "chain twice over": np.vstack([chain[:99], chain[:99]]),
    }[shape]
    book = rng.permutation(book)
    scores = rng.normal(size=book.shape[1]) * rng.choice([size, 1e-3], book.shape[1])
    terms = np.logaddexp(0, -2 * book * scores) * np.abs(book)
    assert_allclose(decode(book, scores, scale=2)[0], terms.sum(axis=1), rtol=1e-12)


def test_only_true_trees_count_as_trees():
    assert is_tree(np.eye(90, 89) - np.tri(90, 89, -1))
    assert not is_tree(design_code("ordinal", 4))
    # Every pair is opposed just once here too, but no column holds all the rows.
    assert not is_tree(np.array([[1, 0, -1], [-1, 1, 0], [0, -1, 1], [-1, -1, -1]]))


def test_likelihood_survives_rows_of_thousands_of_undecided_columns():
    book = design_code("exhaustive", 13)
    assert_allclose(decode(book, np.zeros(4095)), 4095 * np.log(2))


def test_a_huge_score_does_not_drown_the_small_ones():
    book = np.tile([[1, 1], [1, -1], [-1, 1]], (10, 1))
    assert_allclose(decode(book, [1e25, 1])[0, :2], np.logaddexp(0, [-1, 1]))


def test_exponential_loss_keeps_its_order_past_overflow():
    losses = decode(design_code("ova", 3), [-900, -800, -1000], "loss-based:exponential")
    assert_array_equal(losses[0].argsort(), [1, 0, 2])


def test_a_zero_score_is_half_right():
    assert_array_equal(decode(OVO, [0, 1, 1], "vote"), [[-1.5, -1.5, 0]])
    assert_array_equal(decode(OVO, [0, 1, 1], "attenuated-hamming"), [[0.5, 0.5, 2]])
    assert_allclose(decode(OVO, [0, 1, 1], "euclidean"), [np.linalg.norm(OVO - [0, 1, 1], axis=1)])


def test_a_function_is_a_decoder():
    losses = decode(OVO, [[1, 2, 3]], lambda book, scores: -scores @ book.T)
    assert_array_equal(losses, [[-3, -2, 5]])


def test_a_function_may_rule_a_row_out_but_not_change_the_code():
    assert np.isfinite(decode(OVO, [1, 2, 3], lambda book, scores: [[0, np.inf, 1]])).all()
    with pytest.raises(ValueError, match="read-only"):
        decode(OVO, [1, 2, 3], lambda book, scores: book.fill(0))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((OVO, [1, 2, 3], "haming"), "Unknown decoder 'haming'.*hamming"),
        ((OVO, [1, 2, 3], None), "Unknown decoder"),
        ((OVO, [1, 2, 3], "learned"), "with_decoder"),
        ((OVO, [1, 2]), "3 columns"),
        ((OVO, np.ones((2, 2, 3))), "3 columns"),
        ((OVO, [1, np.nan, 3]), "NaN"),
        ((OVO, [1, 2, 3], "likelihood", 0), "scale"),
        ((OVO / 2, [1, 2, 3]), "holds 0.5"),
        (([[1], [0], [-1]], [1]), "all zeros"),
        ((OVO, [1, 2, 3], lambda book, scores: scores[0]), r"shape \(3,\), not \(1, 3\)"),
        ((OVO, [1, 2, 3], lambda book, scores: scores * np.nan), "returned NaN"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        decode(*arguments)


def test_a_code_too_big_to_learn_is_refused():
    with pytest.raises(ValueError, match="past the limit"):
        get_decoder("learned").bind(np.broadcast_to(np.int8(1), (1000, 499_500)))
