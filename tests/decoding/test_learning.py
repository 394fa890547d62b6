"""The decoders that learn: what defines each, and data on which each helps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import lsq_linear
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from ecoc import ECOCClassifier, Logistic, design_code
from ecoc.decoding import _learned as learned
from ecoc.decoding import get_decoder

LEARNING = ["performance-weighted", "recoded", "learned", "learned:perceptron"]
OVO = design_code("ovo", 3)


def scores_around(centres, n_samples, noise, seed=0):
    rng = np.random.default_rng(seed)
    rows = np.arange(n_samples) % len(centres)
    centres = np.asarray(centres, dtype=float)
    return centres[rows] + noise * rng.normal(size=(n_samples, centres.shape[1])), rows


def accuracy(name, book, centres, noise):
    decoder = get_decoder(name).bind(book).fit(*scores_around(centres, 600, noise))
    scores, rows = scores_around(centres, 3000, noise, seed=1)
    return np.mean(decoder.losses(scores).argmin(axis=1) == rows)


def weighted_loss(signs, train, rows, scores):
    right = np.array([np.mean(np.sign(train[rows == k]) == signs[k], axis=0) for k in range(3)])
    weights = right / right.sum(axis=1, keepdims=True)
    return np.sum(weights * np.exp(-signs * scores[:, None]) / 2, axis=2)


def test_performance_weights_are_each_entrys_accuracy():
    scores, rows = scores_around(OVO, 90, 1.5)
    decoder = get_decoder("performance-weighted").bind(OVO).fit(scores, rows)
    assert_allclose(decoder.losses(scores), weighted_loss(OVO, scores, rows, scores))


def test_performance_weights_silence_a_column_that_fails_one_class():
    book = design_code("exhaustive", 3)
    centres = 1.0 * book
    centres[0, 0] = -2
    assert accuracy("performance-weighted", book, centres, 0.4) > 0.9
    assert accuracy("loss-weighted:exponential", book, centres, 0.4) < 0.75


# Only column 0 opposes classes 0 and 1, and badly; column 2 leaves class 0 out, but knows it.
TELLING_ZEROS = [[0.1, 2, -2], [-0.1, 0, 2], [0, -2, -2]]


def test_recoding_fills_in_only_the_zeros_that_lean_one_way():
    scores, rows = scores_around(TELLING_ZEROS, 600, 0.7)
    decoder = get_decoder("recoded").bind(OVO).fit(scores, rows)
    filled = np.array([[1, 1, -1], [-1, 0, 1], [0, -1, -1]])
    assert_array_equal(decoder.decoding_book, filled)
    assert_array_equal(decoder.code_book, design_code("ovo", 3))
    assert_allclose(decoder.losses(scores), weighted_loss(filled, scores, rows, scores))


def test_recoding_helps_where_the_zeros_are_telling():
    plain = accuracy("performance-weighted", OVO, TELLING_ZEROS, 0.7)
    assert accuracy("recoded", OVO, TELLING_ZEROS, 0.7) > plain + 0.03


def test_recoding_trains_no_column_again(monkeypatch):
    X, y = make_blobs(90, centers=4, random_state=0)
    fitted = ECOCClassifier(LogisticRegression(), code="ovo").fit(X, y)
    monkeypatch.setattr(LogisticRegression, "fit", lambda *_: pytest.fail("retrained"))
    recoded = fitted.with_decoder("recoded", X, y)
    assert_array_equal(recoded.column_scores(X), fitted.column_scores(X))
    assert recoded.score(X, y) > 0.8


@pytest.mark.parametrize("name", ["learned", "learned:perceptron"])
def test_a_learned_code_book_helps_where_the_columns_stray_from_the_code(name):
    book = design_code("exhaustive", 4)
    centres = 1.0 * book
    centres[0, :2] = -2
    assert accuracy(name, book, centres, 0.5) > accuracy("likelihood", book, centres, 0.5) + 0.05


def test_a_learned_code_book_helps_lines_with_a_dense_code():
    X, y = make_blobs(1200, 3, centers=12, random_state=0)
    plain, better = (
        ECOCClassifier(Logistic(), code="dense", decoder=decoder).fit(X[:600], y[:600])
        for decoder in ("likelihood", "learned")
    )
    assert better.score(X[600:], y[600:]) > plain.score(X[600:], y[600:]) + 0.05


@pytest.mark.filterwarnings("ignore:Liblinear failed")  # It says so after 1,000 passes.
def test_crammer_singer_matches_liblinear(monkeypatch):
    monkeypatch.setattr(learned, "_TOLERANCE", 1e-6)
    monkeypatch.setattr(learned, "_MOST_PASSES", 10_000)
    book = design_code("ovo", 4)
    scores, rows = scores_around(book, 120, 1.0)
    outputs = np.tanh(scores)
    C = learned._C / np.mean(np.sum(outputs**2, axis=1))
    peer = LinearSVC(
        C=C, multi_class="crammer_singer", fit_intercept=False, tol=1e-5, random_state=0
    ).fit(outputs, rows)
    decoder = get_decoder("learned").bind(book, 2).fit(scores, rows)
    assert_allclose(-decoder.losses(scores), peer.decision_function(outputs), atol=1e-3)


@pytest.mark.parametrize("n_samples", [120, 8])
def test_perceptron_matches_bounded_least_squares(n_samples):
    book = design_code("ovo", 5)
    scores, rows = scores_around(book, n_samples, 0.5)
    outputs = np.tanh(scores / 2)
    decoder = get_decoder("learned:perceptron").bind(book).fit(scores, rows)
    assert np.abs(decoder.real_book).max() == 1
    for row, weights in enumerate(decoder.real_book):
        target = np.where(rows == row, 1.0, -1.0)
        best = lsq_linear(outputs, target, bounds=(-1, 1)).cost
        assert np.sum((outputs @ weights - target) ** 2) / 2 == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("name", LEARNING)
def test_weights_tilt_the_answers_towards_the_heavy_class(name):
    scores, rows = scores_around(OVO, 300, 1.5)
    weights = np.where((rows == 0) & (scores[:, 0] < 0), 30.0, 1.0)
    decoder = get_decoder(name).bind(OVO)
    plain, tilted = (
        np.mean(decoder.fit(scores, rows, w).losses(scores[weights > 1]).argmin(axis=1) == 0)
        for w in (None, weights)
    )
    assert tilted > plain


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", LEARNING)
def test_a_row_without_samples_can_still_win(name):
    book = design_code("ova", 4)
    decoder = get_decoder(name).bind(book, 5).fit(*scores_around(book[:3], 30, 0.3))
    assert_array_equal(decoder.losses(1.0 * book).argmin(axis=1), np.arange(4))
