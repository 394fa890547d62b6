"""Two-way splits of classes, ranked by quadratic mutual information with the features."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from ecoc._typing import Array, Matrix
from ecoc.codes._helpers.features import design_points
from ecoc.codes._helpers.sampling import design_sample
from ecoc.engine import Task

#: Up to this many classes, trying every split is quicker than searching.
_ENUMERATED = 12
_BLOCK = 2**18


class Information:
    """Parzen estimates of how much the features tell about the side of a split.

    They need only the mean of a Gaussian kernel over each pair of classes, which is found once.
    """

    def __init__(self, task: Task, max_samples: int | None, rng: np.random.Generator) -> None:
        samples = design_sample(task, max_samples, rng)
        samples = samples[np.argsort(task.y[samples], kind="stable")]
        points = design_points(task, samples)
        self.sizes = np.bincount(task.y, task.weights)
        self.means = _block_means(points, task.y[samples], task.weights_of(samples))
        # Among classes that the features cannot tell apart, this prefers an even split.
        self.means[np.diag_indices_from(self.means)] += 1e-9

    def form(self, classes: Array) -> Array:
        """Return A, such that ``s @ A @ s`` is the information of the side with 0/1 mask s."""
        shares = self.sizes[classes] / self.sizes[classes].sum()
        means = self.means[np.ix_(classes, classes)]
        to_all = means @ shares
        centred = means - to_all - to_all[:, None] + shares @ to_all
        return np.asarray(2 * centred * np.outer(shares, shares))

    def columns(self, classes: Array, apart: tuple[int, int] | None = None) -> Iterator[Array]:
        """Yield columns that split the sorted `classes`, the most informative first.

        The first class gets -1. `apart` names two positions in `classes` that must be opposed.
        """
        form = self.form(classes)
        if apart is not None:  # A reward for parting them that outweighs every other term.
            form[np.ix_(apart, apart)] += 2 * np.abs(form).sum() * np.array([[1, -1], [-1, 1]])
        sides = _every_side(len(form)) if len(form) <= _ENUMERATED else floating_search(form)
        values = np.einsum("ij,ij->i", sides @ form, sides)
        for index in np.argsort(-values, kind="stable"):
            column = np.zeros(len(self.sizes), dtype=np.int8)
            column[classes] = np.where(sides[index] == sides[index, 0], -1, 1)
            yield column


def floating_search(form: Array) -> Array:
    """Return, for each size from 1 to n - 1, the best 0/1 mask s found for ``s @ form @ s``.

    This is sequential floating forward search: add the best member, then drop members for as
    long as that beats the record for the smaller size.
    """
    n = len(form)
    diagonal, noise = form.diagonal().copy(), 1e-12 * np.abs(form).max()
    best_sides, records = np.zeros((n, n)), np.full(n, -np.inf)
    side, gradient = np.zeros(n, dtype=bool), np.zeros(n)  # That is 2 * form @ side.
    size, value = 0, 0.0
    while size < n - 1:
        gains = np.where(side, diagonal - gradient, -np.inf)
        member, step = gains.argmax(), -1
        if size <= 2 or value + gains[member] <= records[size - 1] + noise:
            gains = np.where(side, -np.inf, diagonal + gradient)
            member, step = gains.argmax(), 1
        side[member] ^= True
        gradient += 2 * step * form[member]
        size, value = size + step, value + gains[member]
        if value > records[size]:
            records[size], best_sides[size] = value, side
    return best_sides[1:]


@cache
def _every_side(n: int) -> Array:
    return (np.arange(1, 2 ** (n - 1))[:, None] >> np.arange(n) & 1).astype(float)


def _block_means(points: Matrix, y: Array, weights: Array) -> Array:
    """Average exp(-distance^2 / diameter^2) over each pair of classes; `y` must be sorted."""
    shares = weights / np.bincount(y, weights)[y]
    averaging = sparse.csc_array((shares, (y, np.arange(len(y)))))
    diameter = max(block.max() for _, block in _squared_distances(points)) or 1.0
    means = np.zeros((averaging.shape[0],) * 2)
    for batch, block in _squared_distances(points):
        block *= -1 / diameter
        present = slice(y[batch][0], y[batch][-1] + 1)
        sums = averaging @ np.exp(block, out=block)
        means[present] += averaging[present, batch] @ sums.T
    return means


def _squared_distances(points: Matrix) -> Iterator[tuple[slice, Array]]:
    """Yield batches of points, with their distances from all: (n_points, batch size)."""
    norms = row_norms(points, squared=True)
    for batch in gen_batches(len(norms), max(64, _BLOCK // len(norms))):
        block = safe_sparse_dot(points, -2 * points[batch].T, dense_output=True)
        block += norms[batch]
        block += norms[:, None]
        yield batch, np.maximum(block, 0, out=block)
