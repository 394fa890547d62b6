"""Truncated Newton: each step is solved roughly by conjugate gradients. It suits many features.

One column is fitted at a time, so its samples stay in the processor's cache, and its vectors hold
only the features that they have.
"""

from typing import NamedTuple

import numpy as np

from ecoc._dot import dot
from ecoc._native.arrays import PADDING, aligned
from ecoc._native.compiling import compiled_loop, compiled_step, compiled_sums
from ecoc._typing import Array
from ecoc.learners._logistic.loss import (
    CURVATURE,
    ERROR,
    MARGIN,
    SHIFT,
    WEIGHT,
    has_converged,
    line_search,
    move_margins,
)
from ecoc.learners._logistic.wide_samples import GROUP, WideSamples, add_samples, dots, entries

#: Conjugate gradients end at this share of the squared residual, or after so many steps.
FORCING, MAX_STEPS = 0.01, 200
#: Their preconditioner is the penalty plus this share of the loss's diagonal. The whole diagonal
#: would spread out the many equal eigenvalues that wide data leaves to the penalty.
DIAGONAL_SHARE = 0.01
#: A sample is left out of the Hessian if its curvature is under this share of both the penalty
#: and the mean curvature. That changes the steps a little, and the answer not at all.
MIN_CURVATURE = 0.3
#: Keeps a column that has nothing left to do from dividing zero by zero.
TINY = 1e-30

#: Further rows of the work array: each sample's sign, and the factors of a list of samples.
SIGN, FACTOR = 5, 6
#: The rows of the array of vectors. INVERSE is the preconditioner's.
RESIDUAL, STEP, DIRECTION, PRODUCT, INVERSE = range(5)


class CGWorkspace(NamedTuple):
    #: The column's samples, and those of them in its Hessian.
    samples: Array
    active: Array
    work: Array
    w: Array
    vectors: Array
    #: The column's own features; the place among them of each feature, and of each value's.
    present: Array
    numbers: Array
    places: Array


def workspace(X: WideSamples, n_samples: int, size: int) -> CGWorkspace:
    """Allocate for columns of up to `n_samples`, and `size` coefficients."""
    capacity, width = n_samples + GROUP, size + -size % PADDING
    return CGWorkspace(
        samples=np.empty(capacity, np.intp),
        active=np.empty(capacity, np.intp),
        work=np.empty((FACTOR + 1, capacity)),
        w=np.empty(width),
        vectors=aligned((INVERSE + 1) * width, X.values.dtype).reshape(-1, width),
        present=np.arange(size),
        numbers=np.empty(size, np.uint32),
        places=np.empty_like(X.features),
    )


@compiled_loop
def fit_columns(
    X: WideSamples,
    weights: Array,
    order: Array,
    starts: Array,
    signs: Array,
    ridge: float,
    tol: float,
    max_iter: int,
    stop: Array,
    coef: Array,
    n_iter: Array,
    converged: Array,
    decrements: Array,
    space: CGWorkspace,
) -> None:
    """Improve `coef`, in which each column has a row, as it has in `signs`.

    A later call goes on from the `n_iter` and the last steps' `decrements` that this one leaves.
    """
    own = WideSamples(X.values, X.starts, space.places, X.squared_norms)
    for j in range(len(signs)):
        n, total = _list_samples(weights, order, starts, signs[j], space.samples, space.work)
        w = space.w[: _renumber(X, n, space) if len(X.features) else coef.shape[1]]
        for a in range(len(w)):
            w[a] = coef[j, space.present[a]]
        _start(own, n, w, space)
        taken, converged[j], decrements[j] = _minimise(
            own, n, total, w, ridge, tol, max_iter - n_iter[j], decrements[j], stop, space
        )
        n_iter[j] += taken
        for a in range(len(w)):
            coef[j, space.present[a]] = w[a]


@compiled_step
def _list_samples(
    weights: Array, order: Array, starts: Array, signs: Array, samples: Array, work: Array
) -> tuple[int, float]:
    """Return the number of the column's samples, and their total weight."""
    n, total = 0, 0.0
    for k in range(len(signs)):
        for place in range(starts[k], starts[k + 1] if signs[k] else 0):
            samples[n] = i = order[place]
            work[SIGN, n], work[WEIGHT, n], work[MARGIN, n] = signs[k], weights[i], 0.0
            n, total = n + 1, total + weights[i]
    _pad(samples, work, n)
    return n, total


@compiled_step
def _pad(samples: Array, work: Array, n: int) -> None:
    """Fill up the last group with samples that count for nothing."""
    for i in range(n, n + GROUP):
        samples[i], work[FACTOR, i] = samples[0], 0.0


@compiled_step
def _renumber(X: WideSamples, n: int, space: CGWorkspace) -> int:
    """Number the features that the column's samples have, and count them."""
    numbers, size = space.numbers, 0
    for feature in range(len(numbers)):
        numbers[feature] = 0
    for sample in space.samples[:n]:
        for k in entries(X, sample):
            numbers[X.features[k]] = 1
    for feature in range(len(numbers)):
        space.present[size] = feature
        numbers[feature], size = size, size + numbers[feature]
    for sample in space.samples[:n]:
        for k in entries(X, sample):
            space.places[k] = numbers[X.features[k]]
    return size


@compiled_step
def _start(X: WideSamples, n: int, w: Array, space: CGWorkspace) -> None:
    """Bring the margins to those of `w`, and clear the vectors' padding."""
    vectors = space.vectors
    for a in range(len(w), len(w) + -len(w) % PADDING):
        vectors[STEP, a] = vectors[DIRECTION, a] = 0
        vectors[RESIDUAL, a] = vectors[PRODUCT, a] = vectors[INVERSE, a] = 0
    for i in range(n):
        space.work[SHIFT, i] = 0.0
    if dot(w, w, len(w)):
        for a in range(len(w)):
            vectors[STEP, a] = w[a]
        _project(X, space.samples, n, vectors[STEP], space.work)
    move_margins(space.work, n, 1.0)


@compiled_step
def _minimise(
    X: WideSamples,
    n: int,
    total: float,
    w: Array,
    ridge: float,
    tol: float,
    max_iter: int,
    decrement: float,
    stop: Array,
    space: CGWorkspace,
) -> tuple[int, bool, float]:
    """Improve `w` in place, and return the iterations, convergence and the last decrement."""
    work, step, d, last_decrement = space.work, space.vectors[STEP], len(w) - 1, np.inf
    for iteration in range(max_iter + 1):
        gradient_norm = _find_descent(X, n, w, ridge, space)
        if X.values.itemsize == 4:
            gradient_norm = 0.0  # Rounding may keep it above the limit, so float64 will judge it.
        penalty = ridge / 2 * dot(w, w, d)
        if has_converged(work, n, total, penalty, gradient_norm, decrement, last_decrement, tol):
            return iteration, True, decrement
        if iteration == max_iter or stop[0]:
            return iteration, False, decrement
        n_active = _list_active(X, n, ridge, space)
        decrement, last_decrement = (
            _conjugate_gradients(X, n_active, d, ridge, stop, space),
            decrement,
        )
        if not decrement < np.inf:
            return iteration, False, np.inf
        _project(X, space.samples, n, step, work)
        length = line_search(
            work, n, decrement, ridge * dot(w, step, d), ridge * dot(step, step, d)
        )
        for a in range(d + 1):
            w[a] += length * step[a]
    return max_iter, False, decrement


@compiled_step
def _find_descent(X: WideSamples, n: int, w: Array, ridge: float, space: CGWorkspace) -> float:
    """Put minus the gradient in the residual, and return the size of its largest entry."""
    work, descent = space.work, space.vectors[RESIDUAL]
    for i in range(n):
        work[FACTOR, i] = work[ERROR, i] * work[SIGN, i]
    for a in range(len(w)):
        descent[a] = -ridge * w[a]
    descent[len(w) - 1] = 0
    _pad(space.samples, work, n)
    _combine(X, space.samples, n, work[FACTOR], False, descent)
    gradient_norm = 0.0
    for a in range(len(w)):
        gradient_norm = max(gradient_norm, abs(descent[a]))
    return gradient_norm


@compiled_step
def _list_active(X: WideSamples, n: int, ridge: float, space: CGWorkspace) -> int:
    """List the samples that count in the Hessian, with their curvatures, and count them."""
    curvature = space.work[CURVATURE]
    mean, count = curvature[:n].sum() / n, 0
    for i in range(n):
        sample = space.active[count] = space.samples[i]
        own = space.work[FACTOR, count] = curvature[i]
        count += (own > MIN_CURVATURE * mean) | (
            own * X.squared_norms[sample] > MIN_CURVATURE * ridge
        )
    _pad(space.active, space.work, count)
    return count


@compiled_sums
def _conjugate_gradients(
    X: WideSamples, n: int, d: int, ridge: float, stop: Array, space: CGWorkspace
) -> float:
    """Solve ``hessian @ step = residual`` roughly, and return the step's decrement."""
    vectors, curvature = space.vectors, space.work[FACTOR]
    residual, step, inverse = vectors[RESIDUAL], vectors[STEP], vectors[INVERSE]
    direction, product = vectors[DIRECTION], vectors[PRODUCT]
    for a in range(d + 1):
        inverse[a] = step[a] = 0
    _combine(X, space.active, n, curvature, True, inverse)
    for a in range(d + 1):
        diagonal = DIAGONAL_SHARE * inverse[a] + (ridge if a < d else 0.0) + TINY
        inverse[a] = 1 / diagonal if diagonal < np.inf else np.nan
        direction[a] = inverse[a] * residual[a]
    size = dot(residual, direction, d + 1)
    decrement, enough = 0.0 * size, FORCING * size
    for _ in range(MAX_STEPS):
        if stop[0] or not size > enough:
            break
        for a in range(d + 1):
            product[a] = ridge * direction[a] if a < d else 0.0
        _add_hessian_product(X, space.active, n, curvature, direction, product)
        length = size / (dot(direction, product, d + 1) + TINY * size)
        decrement, previous, size = decrement + length * size, size, 0.0
        for a in range(d + 1):
            step[a] += length * direction[a]
            residual[a] -= length * product[a]
            size += np.float64(residual[a]) * residual[a] * inverse[a]
        for a in range(d + 1):
            direction[a] = inverse[a] * residual[a] + size / previous * direction[a]
    return abs(decrement)


@compiled_step
def _project(X: WideSamples, samples: Array, n: int, step: Array, work: Array) -> None:
    """Find how far the step moves each sample's margin."""
    for at in range(0, n, GROUP):
        for i, score in enumerate(dots(X, samples, at, step), at):
            work[SHIFT, i] = score * work[SIGN, i]


@compiled_step
def _combine(
    X: WideSamples, samples: Array, n: int, factors: Array, squared: bool, sums: Array
) -> None:
    for at in range(0, n, GROUP):
        group = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        add_samples(X, samples, at, group, squared, sums)


@compiled_step
def _add_hessian_product(
    X: WideSamples, samples: Array, n: int, curvature: Array, vector: Array, sums: Array
) -> None:
    for at in range(0, n, GROUP):
        s0, s1, s2, s3 = dots(X, samples, at, vector)
        c = curvature[at:]
        add_samples(X, samples, at, (c[0] * s0, c[1] * s1, c[2] * s2, c[3] * s3), False, sums)
