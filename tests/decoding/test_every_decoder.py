"""What holds for every name in the table of decoders."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from ecoc import decode, design_code
from ecoc.decoding import DECODERS, _base, _sums

every_decoder = pytest.mark.parametrize("name", DECODERS)


def noisy_scores(book, n_samples, noise=0.6):
    rng = np.random.default_rng(0)
    rows = np.arange(n_samples) % len(book)
    return book[rows] + noise * rng.normal(size=(n_samples, book.shape[1])), rows


def ready(name, book):
    return DECODERS[name].bind(book, 2.0).fit(*noisy_scores(book, 10 * len(book)))


@every_decoder
@pytest.mark.parametrize(("code", "n_classes"), [("ovo", 2), ("ovo", 5), ("ova", 5), ("bch", 8)])
def test_a_code_word_decodes_to_its_class(name, code, n_classes):
    book = design_code(code, n_classes)
    assert_array_equal(ready(name, book).losses(1.0 * book).argmin(axis=1), np.arange(n_classes))


@every_decoder
def test_losses_do_not_depend_on_the_batch_and_leave_the_scores_alone(name, monkeypatch):
    monkeypatch.setattr(_base, "_CHUNK_CELLS", 1)
    book = design_code("sparse", 7)
    decoder, scores = ready(name, book), noisy_scores(book, 40)[0]
    before = scores.copy()
    alone = np.vstack([decoder.losses(row[None]) for row in scores])
    assert_allclose(decoder.losses(scores), alone, rtol=0, atol=1e-9)
    assert_allclose(decoder.losses(np.asfortranarray(scores)), alone, rtol=0, atol=1e-9)
    assert_array_equal(scores, before)
    assert decoder.losses(scores[:0]).shape == (0, 7)


@every_decoder
def test_sparse_and_dense_products_agree(name, monkeypatch):
    book = design_code("sparse", 7)
    scores = noisy_scores(book, 20)[0].round()
    dense = ready(name, book).losses(scores)
    monkeypatch.setattr(_sums, "_SPARSE_SLOWDOWN", 0)
    assert_allclose(ready(name, book).losses(scores), dense, atol=1e-9)


@every_decoder
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("code", ["ovo", "ova"])
@pytest.mark.parametrize("size", [1e3, 1e300, np.inf])
def test_huge_scores_give_finite_losses_and_the_right_class(name, code, size):
    book = design_code(code, 18)
    scores = np.choose(book + 1, [-size, 0.0, size])
    losses = ready(name, book).losses(scores)
    assert np.isfinite(losses).all()
    assert_array_equal(losses.argmin(axis=1), np.arange(18))


@pytest.mark.parametrize("name", [name for name, d in DECODERS.items() if not d.learns_from])
def test_reordering_or_negating_the_code_changes_nothing(name):
    rng = np.random.default_rng(0)
    book = design_code("sparse", 6)
    scores = noisy_scores(book, 10)[0]
    rows, columns = rng.permutation(6), rng.permutation(book.shape[1])
    signs = rng.choice([-1, 1], book.shape[1])
    moved = decode((book * signs)[rows][:, columns], (scores * signs)[:, columns], name)
    assert_allclose(np.exp(-moved), np.exp(-decode(book, scores, name)[:, rows]), atol=1e-6)


@every_decoder
def test_memory_follows_the_chunk_not_the_input(name):
    book = design_code("ovo", 20)
    decoder, scores = ready(name, book), noisy_scores(book, 3000)[0]
    decoder.losses(scores[:1])
    tracemalloc.start()
    decoder.losses(scores)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < scores.nbytes


@every_decoder
def test_a_used_decoder_can_be_pickled(name):
    book = design_code("ovo", 4)
    decoder, scores = ready(name, book), noisy_scores(book, 8)[0]
    losses = decoder.losses(scores)
    assert_array_equal(pickle.loads(pickle.dumps(decoder)).losses(scores), losses)
