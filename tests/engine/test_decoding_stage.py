import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from ecoc import decode, design_code
from ecoc.decoding import DECODERS, get_decoder
from ecoc.engine import DecodingStage, likelihood_scales

PLAIN = [name for name, decoder in DECODERS.items() if decoder.learns_from is None]


def stage_of(matrix, decoder, tie_ranks=None, codeword_classes=None, scale=5.0):
    matrix = np.array(matrix, np.int8)
    classes = np.arange(len(matrix)) if codeword_classes is None else np.array(codeword_classes)
    scales, inverse_temperature = likelihood_scales(matrix, scale)
    return DecodingStage(
        code_book=matrix,
        codeword_classes=classes,
        tie_ranks=np.arange(classes.max() + 1) if tie_ranks is None else tie_ranks,
        scales=scales,
        inverse_temperature=inverse_temperature,
        decoder=get_decoder(decoder).bind(matrix, scale),
    )


@pytest.mark.parametrize("decoder", PLAIN)
def test_answers_losses_and_probabilities_agree(decoder):
    matrix = design_code("ovo", 5)
    scores = np.random.default_rng(0).normal(size=(200, 10)).round()
    stage = stage_of(matrix, decoder)
    answers, probabilities = stage.classify(scores), stage.probabilities(scores)
    assert_array_equal(stage.losses(scores).argmin(axis=1), answers)
    assert_array_equal(probabilities.argmax(axis=1), answers)
    assert_allclose(probabilities.sum(axis=1), 1)
    sharpening = 4 if decoder == "likelihood" else 1
    expected = decode(matrix, scores, decoder, 5.0 * sharpening) / sharpening
    assert_allclose(stage.losses(scores), expected, atol=1e-6)


@given(
    st.sampled_from(["likelihood", "hamming", "vote", "loss-weighted:hamming", "euclidean"]),
    st.sampled_from(["ovo", "ova"]),
    st.permutations(range(5)),
    st.booleans(),
)
def test_renaming_classes_moves_no_answer(decoder, code, order, signs_only):
    matrix, order = design_code(code, 5), np.array(order)
    scores = np.random.default_rng(0).normal(size=(200, matrix.shape[1]))
    scores = np.sign(scores) if signs_only else scores
    renamed = stage_of(matrix[order], decoder, tie_ranks=order)
    assert_array_equal(order[renamed.classify(scores)], stage_of(matrix, decoder).classify(scores))


def test_a_cycle_of_votes_goes_to_the_widest_margin():
    scores = np.array([[2, -0.1, 0.1], [0.1, -0.1, 2], [0.1, -2, 0.1]])
    assert stage_of(design_code("ovo", 3), "vote").classify(scores).tolist() == [0, 1, 2]


def test_tiny_losses_are_not_ties():
    stage = stage_of(design_code("ova", 3), lambda book, scores: 1e-30 * (scores @ book.T))
    assert stage.classify(np.array([[3.0, -2.0, 1.0]])).tolist() == [1]


def test_a_class_loses_as_little_as_its_best_subclass():
    matrix, scores = design_code("ova", 4), np.random.default_rng(0).normal(size=(20, 4))
    stage = stage_of(matrix, "likelihood", codeword_classes=[1, 0, 1, 2])
    rows = decode(matrix, scores, scale=5.0)
    assert_allclose(stage.losses(scores).T, [rows[:, 1], rows[:, [0, 2]].min(1), rows[:, 3]])
    placed = stage.likeliest_codewords(scores, np.ones(20, int))
    assert_array_equal(placed, np.where(scores[:, 0] > scores[:, 2], 0, 2))


def test_an_added_pair_column_overrules_a_slightly_surer_turn_in_the_tree():
    tree_and_pair = [[1, 0, 1], [-1, 1, -1], [-1, -1, 0]]
    scores = np.array([[0.3, 2.0, -0.2]])
    assert decode(tree_and_pair, scores, scale=3).argmin() == 0
    assert stage_of(tree_and_pair, "likelihood").classify(scores)[0] == 1


@pytest.mark.parametrize(("code", "sharpening"), [("ovo", 4), ("ova", 1)])
def test_log_odds_are_sharpened_in_codes_of_pairs(code, sharpening):
    matrix, scores = design_code(code, 3), np.random.default_rng(0).normal(size=(9, 3))
    stage = stage_of(matrix, "likelihood", scale=1.0)
    assert_allclose(stage.losses(scores), decode(matrix, scores, scale=sharpening) / sharpening)


def test_narrow_wins_over_many_far_classes_do_not_outweigh_a_lost_pair():
    matrix = design_code("ovo", 100)
    scores = 0.3 * matrix[0] + 1.0 * matrix[1]
    scores[matrix[0] * matrix[1] < 0] = 0.3 * matrix[0][matrix[0] * matrix[1] < 0]
    assert decode(matrix, scores, "vote").argmin() == 0
    assert stage_of(matrix, "likelihood").classify(scores[None]).tolist() == [0]


def test_margins_are_softened_in_trees_alone():
    tree, scores = np.array([[1, 0], [-1, 1], [-1, -1]]), np.array([[0.3, -0.7]])
    assert_allclose(stage_of(tree, "likelihood").losses(scores), decode(tree, scores, scale=3))
    chain = design_code("ordinal", 3)
    assert_allclose(stage_of(chain, "likelihood").losses(scores), decode(chain, scores, scale=5))
