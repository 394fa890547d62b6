"""A real-valued code book, fitted to column scores that the columns were not trained on."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

from ecoc._dot import dot
from ecoc._native.compiling import compiled_loop, compiled_step
from ecoc._typing import Array
from ecoc.decoding._base import Decoder, bounded
from ecoc.decoding._binary_losses import exp_of_minus_size

#: The price of a margin error, for outputs scaled to a mean squared length of 1.
_C = 3.0
_TOLERANCE = 0.05
_FEWEST_PASSES, _MOST_PASSES = 5, 300
# Both count multiplications. A call is kept short so that Ctrl-C is heard.
_BUDGET = 2 * 10**10
_WORK_PER_CALL = 2 * 10**8
_GRADIENT_STEPS = 500


@dataclass(frozen=True, eq=False, kw_only=True)
class Learned(Decoder):
    """Minus the product of each real-valued codeword with the columns' outputs, 2 P(+1) - 1."""

    learns_from = "held-out"

    objective: Literal["crammer-singer", "perceptron"] = "crammer-singer"
    #: The learnt code book, shaped like `code_book`.
    real_book: Array | None = field(default=None, repr=False)

    def fit(self, scores: Array, codewords: Array, weights: Array | None = None) -> Self:
        weights = np.ones(len(codewords)) if weights is None else weights / weights.mean()
        outputs = self._outputs(bounded(scores))
        solve = crammer_singer if self.objective == "crammer-singer" else perceptron
        n_codewords = len(self.code_book)
        # A codeword that is too rare to hold out learns from its own codeword, so that it can win.
        unseen = np.setdiff1d(np.arange(n_codewords), codewords)
        outputs = np.vstack([outputs, self.code_book[unseen]])
        codewords, weights = np.append(codewords, unseen), np.append(weights, np.ones(len(unseen)))
        return replace(self, real_book=solve(outputs, codewords, weights, n_codewords))

    def decode_chunk(self, scores: Array) -> Array:
        assert self.real_book is not None, "fit comes first"
        losses: Array = -(self._outputs(scores) @ self.real_book.T)
        return losses

    def _outputs(self, scores: Array) -> Array:
        exps = exp_of_minus_size(self.scale * scores)  # NumPy's tanh is several times slower.
        return np.copysign(2 / (1 + exps) - 1, scores)


def perceptron(outputs: Array, codewords: Array, weights: Array, n_codewords: int) -> Array:
    """Minimise the weighted squares of W f - t over W in [-1, 1], with t a +-1 codeword indicator.

    The method is projected gradient descent with Nesterov's momentum.
    """
    weighted = outputs * weights[:, None]
    wanted = np.tile(-weighted.sum(axis=0), (n_codewords, 1))
    np.add.at(wanted, codewords, 2 * weighted)
    if len(outputs) >= outputs.shape[1]:
        gram = weighted.T @ outputs
    else:
        from scipy.sparse.linalg import aslinearoperator  # Slow, and only fitting needs it.

        gram = aslinearoperator(weighted.T) @ aslinearoperator(outputs)
    trace = np.vdot(weighted, outputs) or 1.0
    book = ahead = np.zeros_like(wanted.T)
    for step in range(_GRADIENT_STEPS):
        previous, book = book, (ahead - (gram @ ahead - wanted.T) / trace).clip(-1, 1)
        ahead = book + step / (step + 3) * (book - previous)
    return np.ascontiguousarray(book.T)


def crammer_singer(outputs: Array, codewords: Array, weights: Array, n_codewords: int) -> Array:
    """Fit the multiclass SVM without intercept, by ascent on one sample's duals at a time."""
    lengths = np.einsum("ij,ij->i", outputs, outputs)
    costs = _C * weights / (lengths.mean() or 1.0)
    book = np.zeros((n_codewords, outputs.shape[1]))
    duals = np.zeros((len(codewords), n_codewords))
    duals[np.arange(len(codewords)), codewords] = costs
    scratch, rng = np.empty(n_codewords), np.random.default_rng(0)
    work = len(codewords) * book.size
    for _ in range(min(max(_BUDGET // work, _FEWEST_PASSES), _MOST_PASSES)):
        order = rng.permutation(np.flatnonzero(lengths > 1e-12))
        violations = [
            _ascend(part, outputs, codewords, lengths, costs, duals, book, scratch)
            for part in np.array_split(order, 1 + work // _WORK_PER_CALL)
        ]
        if max(violations) < _TOLERANCE:
            break
    return book


@compiled_loop
def _ascend(
    samples: Array,
    outputs: Array,
    codewords: Array,
    lengths: Array,
    costs: Array,
    duals: Array,
    book: Array,
    slopes: Array,
) -> float:
    """Optimise each sample's duals in turn, and return the worst violation of optimality met.

    A sample shares its cost out among the codewords. Codeword k is the sum over samples
    of (cost if k is the true codeword, less k's share) times the outputs.
    """
    worst = 0.0
    for sample in samples:
        output, shares = outputs[sample], duals[sample]
        highest, lowest = -np.inf, np.inf
        for codeword in range(len(slopes)):
            slopes[codeword] = (codeword != codewords[sample]) + dot(
                output, book[codeword], len(output)
            )
            highest = max(highest, slopes[codeword])
            lowest = min(lowest, slopes[codeword] if shares[codeword] > 0 else np.inf)
            slopes[codeword] = shares[codeword] + slopes[codeword] / lengths[sample]
        if highest <= lowest:
            continue
        worst = max(worst, highest - lowest)
        level = _simplex_threshold(slopes, costs[sample])
        for codeword in range(len(slopes)):
            share = max(slopes[codeword] - level, 0.0)
            change, shares[codeword] = shares[codeword] - share, share
            if change != 0:
                for column in range(len(output)):
                    book[codeword, column] += change * output[column]
    return worst


@compiled_step
def _simplex_threshold(values: Array, volume: float) -> float:
    """Return the level above which the values' excesses add up to `volume` (Michelot, 1986)."""
    level = -np.inf
    while True:
        total, count = -volume, 0
        for value in values:
            if value >= level:
                total, count = total + value, count + 1
        if count == 0 or not total / count > level:
            return level
        level = total / count
