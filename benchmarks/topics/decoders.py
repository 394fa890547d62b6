"""Every decoder on 4,000 rows of one-vs-one scores for 26 classes, beside plain NumPy."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.svm import LinearSVC

from benchmarks.harness import Case
from ecoc import design_code
from ecoc.decoding import DECODERS

SCALE = 5.0


def noisy_code_words(code="ovo", n_classes=26, n_samples=4000):
    book = design_code(code, n_classes)
    rng = np.random.default_rng(0)
    rows = np.arange(2 * n_samples) % n_classes
    scores = book[rows] + rng.normal(size=(len(rows), book.shape[1]))
    return book, (scores[:n_samples], rows[:n_samples]), (scores[n_samples:], rows[n_samples:])


def ours(name):
    def contend(data, clock):
        book, train, (scores, _) = data
        decoder = DECODERS[name].bind(book, SCALE)
        if decoder.learns_from:
            with clock("fit"):
                decoder = decoder.fit(*train)
        decoder.losses(scores[:1])  # A fitted model has already prepared its code book.
        return plain(lambda book, scores: decoder.losses(scores))(data, clock)

    return contend


def plain(losses):
    def contend(data, clock):
        book, _, (scores, rows) = data
        book = book.astype(float)
        with clock("predict"):
            answers = losses(book, scores).argmin(axis=1)
        return float(np.mean(answers == rows))

    return contend


def summed(loss):
    return lambda book, scores: loss(scores) @ (book.T > 0) + loss(-scores) @ (book.T < 0)


def pairwise_coupling(book, scores):
    """Wu, Lin and Weng's second method, as one batch of linear systems."""
    n_classes = len(book)
    first, second = np.triu_indices(n_classes, 1)
    r = np.zeros((len(scores), n_classes, n_classes))
    r[:, first, second] = expit(SCALE * scores)
    r[:, second, first] = 1 - r[:, first, second]
    systems = 1 - r * r.swapaxes(1, 2) + np.eye(n_classes) * np.sum(r**2, axis=1)[:, None]
    return -np.linalg.solve(systems, np.ones((len(scores), n_classes, 1)))[..., 0]


def hastie_tibshirani(book, scores):
    """Their multiplicative update on all rows at once, to a far looser tolerance than ours."""
    plus, minus = 1.0 * (book > 0), 1.0 * (book < 0)
    r = expit(SCALE * scores)
    wins = r @ plus.T + (1 - r) @ minus.T
    p, change = wins / wins.sum(axis=1, keepdims=True), 1
    while change > 1e-4:
        fitted = (p @ plus) / (p @ (plus + minus))
        update = p * wins / (fitted @ plus.T + (1 - fitted) @ minus.T)
        update /= update.sum(axis=1, keepdims=True)
        p, change = update, np.abs(update - p).max()
    return -p


def liblinear(data, clock):
    _, (scores, rows), (test_scores, test_rows) = data
    with clock("fit"):
        outputs = np.tanh(SCALE / 2 * scores)
        C = 3 / np.mean(np.sum(outputs**2, axis=1))
        model = LinearSVC(C=C, multi_class="crammer_singer", fit_intercept=False, tol=0.05)
        model.fit(outputs, rows)
    with clock("predict"):
        return model.score(np.tanh(SCALE / 2 * test_scores), test_rows)


LIKELIHOOD = {"numpy": plain(summed(lambda u: np.logaddexp(0, -SCALE * u)))}
PEERS = {
    "likelihood": LIKELIHOOD,
    "vote": {"numpy": plain(summed(lambda u: -1.0 * (u > 0)))},
    "hamming": {"numpy": plain(lambda book, s: (book.shape[1] - np.sign(s) @ book.T) / 2)},
    "attenuated-hamming": {"numpy": plain(summed(lambda u: 1.0 * (u < 0)))},
    "euclidean": {"scipy": plain(lambda book, scores: cdist(np.sign(scores), book))},
    "loss-weighted:hinge": {"numpy": plain(summed(lambda u: np.maximum(1 - u, 0)))},
    "loss-weighted:exponential": {"numpy": plain(summed(lambda u: np.exp(-u)))},
    "loss-weighted:logit": {"numpy": plain(summed(lambda u: np.logaddexp(0, -u)))},
    "kl": {"numpy": plain(hastie_tibshirani)},
    "qp": {"numpy": plain(pairwise_coupling)},
    "learned": {"liblinear": liblinear},
}

CASES = [
    *(
        Case(name, noisy_code_words, ours(name), PEERS.get(name, {}), group="decoders")
        for name in DECODERS
        if not name.startswith("loss-based")  # These cost the same as loss-weighted.
    ),
    *(
        Case(
            f"likelihood, {code}, {n_classes} classes, {n_samples} rows",
            partial(noisy_code_words, code, n_classes, n_samples),
            ours("likelihood"),
            LIKELIHOOD,
        )
        for code, n_classes, n_samples in [("ovo", 26, 1), ("ovo", 100, 1000), ("dense", 26, 4000)]
    ),
]
