"""Newton's method with conjugate gradients, compiled, for one column of wide rows at a time.

A column's rows stay in the processor's cache while it is fitted, and its vectors hold only the
features that those rows have.
"""

from typing import NamedTuple

import numpy as np

from ecoc._dot import dot
from ecoc._native.compiling import compiled_loop, compiled_step, compiled_sums
from ecoc._native.simd import PADDING
from ecoc._typing import Array
from ecoc.learners.logistic.margins import (
    CURVATURE,
    MARGIN,
    MISS,
    SHIFT,
    WEIGHT,
    has_converged,
    line_search,
    move,
)
from ecoc.learners.logistic.problem import DIAGONAL_SHARE, FORCING, MOST_STEPS, SLIGHT, TINY
from ecoc.learners.logistic.wide_rows import GROUP, WideRows, add_rows, dots, entries
from ecoc.solver.frame import aligned

#: Further rows of the work array: each sample's sign, and the factors of a list of samples.
SIGN, FACTOR = 5, 6
#: The rows of the array of vectors.
RESIDUAL, STEP, DIRECTION, PRODUCT, INVERSE = range(5)


class Workspace(NamedTuple):
    #: The column's samples, and those of them that count in its Hessian.
    samples: Array
    curved: Array
    work: Array
    w: Array
    vectors: Array
    #: The column's own features; the place among them of each feature, and of each value's.
    present: Array
    numbers: Array
    places: Array


def workspace(rows: WideRows, n_samples: int, size: int) -> Workspace:
    """Allocate for columns of up to `n_samples`, and `size` coefficients."""
    capacity, width = n_samples + GROUP, size + -size % PADDING
    return Workspace(
        samples=np.empty(capacity, np.intp),
        curved=np.empty(capacity, np.intp),
        work=np.empty((FACTOR + 1, capacity)),
        w=np.empty(width),
        vectors=aligned((INVERSE + 1) * width, rows.values.dtype).reshape(-1, width),
        present=np.arange(size),
        numbers=np.empty(size, np.uint32),
        places=np.empty_like(rows.features),
    )


@compiled_loop
def fit_columns(
    rows: WideRows,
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
    gains: Array,
    space: Workspace,
) -> None:
    """Improve `coef`, in which each column has a row, as it has in `signs`.

    A later call goes on from the `n_iter` and the last steps' `gains` that this one leaves.
    """
    own = WideRows(rows.values, rows.starts, space.places, rows.squares)
    for j in range(len(signs)):
        n, total = _list_samples(weights, order, starts, signs[j], space.samples, space.work)
        w = space.w[: _renumber(rows, n, space) if len(rows.features) else coef.shape[1]]
        for a in range(len(w)):
            w[a] = coef[j, space.present[a]]
        _start(own, n, w, space)
        taken, converged[j], gains[j] = _minimise(
            own, n, total, w, ridge, tol, max_iter - n_iter[j], gains[j], stop, space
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
def _renumber(rows: WideRows, n: int, space: Workspace) -> int:
    """Number the features that the column's samples have, and count them."""
    numbers, size = space.numbers, 0
    for feature in range(len(numbers)):
        numbers[feature] = 0
    for row in space.samples[:n]:
        for k in entries(rows, row):
            numbers[rows.features[k]] = 1
    for feature in range(len(numbers)):
        space.present[size] = feature
        numbers[feature], size = size, size + numbers[feature]
    for row in space.samples[:n]:
        for k in entries(rows, row):
            space.places[k] = numbers[rows.features[k]]
    return size


@compiled_step
def _start(rows: WideRows, n: int, w: Array, space: Workspace) -> None:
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
        _project(rows, space.samples, n, vectors[STEP], space.work)
    move(space.work, n, 1.0)


@compiled_step
def _minimise(
    rows: WideRows,
    n: int,
    total: float,
    w: Array,
    ridge: float,
    tol: float,
    max_iter: int,
    gain: float,
    stop: Array,
    space: Workspace,
) -> tuple[int, bool, float]:
    """Improve `w` in place, and return the iterations, whether it converged and the last gain."""
    work, step, d, last_gain = space.work, space.vectors[STEP], len(w) - 1, np.inf
    for iteration in range(max_iter + 1):
        steepest = _find_descent(rows, n, w, ridge, space)
        if rows.values.itemsize == 4:
            steepest = 0.0  # Rounding may keep it above the limit, so float64 will judge it.
        penalty = ridge / 2 * dot(w, w, d)
        if has_converged(work, n, total, penalty, steepest, gain, last_gain, tol):
            return iteration, True, gain
        if iteration == max_iter or stop[0]:
            return iteration, False, gain
        n_curved = _list_curved(rows, n, ridge, space)
        gain, last_gain = _conjugate_gradients(rows, n_curved, d, ridge, stop, space), gain
        if not gain < np.inf:
            return iteration, False, np.inf
        _project(rows, space.samples, n, step, work)
        length = line_search(work, n, gain, ridge * dot(w, step, d), ridge * dot(step, step, d))
        for a in range(d + 1):
            w[a] += length * step[a]
    return max_iter, False, gain


@compiled_step
def _find_descent(rows: WideRows, n: int, w: Array, ridge: float, space: Workspace) -> float:
    """Put minus the gradient in the residual, and return the size of its largest entry."""
    work, descent = space.work, space.vectors[RESIDUAL]
    for i in range(n):
        work[FACTOR, i] = work[MISS, i] * work[SIGN, i]
    for a in range(len(w)):
        descent[a] = -ridge * w[a]
    descent[len(w) - 1] = 0
    _pad(space.samples, work, n)
    _combine(rows, space.samples, n, work[FACTOR], False, descent)
    steepest = 0.0
    for a in range(len(w)):
        steepest = max(steepest, abs(descent[a]))
    return steepest


@compiled_step
def _list_curved(rows: WideRows, n: int, ridge: float, space: Workspace) -> int:
    """List the samples that count in the Hessian, with their curvatures, and count them."""
    curvature = space.work[CURVATURE]
    mean, count = curvature[:n].sum() / n, 0
    for i in range(n):
        sample = space.curved[count] = space.samples[i]
        own = space.work[FACTOR, count] = curvature[i]
        count += (own > SLIGHT * mean) | (own * rows.squares[sample] > SLIGHT * ridge)
    _pad(space.curved, space.work, count)
    return count


@compiled_sums
def _conjugate_gradients(
    rows: WideRows, n: int, d: int, ridge: float, stop: Array, space: Workspace
) -> float:
    """Solve ``hessian @ step = residual`` roughly, and return the step's gain."""
    vectors, curvature = space.vectors, space.work[FACTOR]
    residual, step, inverse = vectors[RESIDUAL], vectors[STEP], vectors[INVERSE]
    direction, product = vectors[DIRECTION], vectors[PRODUCT]
    for a in range(d + 1):
        inverse[a] = step[a] = 0
    _combine(rows, space.curved, n, curvature, True, inverse)
    for a in range(d + 1):
        diagonal = DIAGONAL_SHARE * inverse[a] + (ridge if a < d else 0.0) + TINY
        inverse[a] = 1 / diagonal if diagonal < np.inf else np.nan
        direction[a] = inverse[a] * residual[a]
    size = dot(residual, direction, d + 1)
    gain, enough = 0.0 * size, FORCING * size
    for _ in range(MOST_STEPS):
        if stop[0] or not size > enough:
            break
        for a in range(d + 1):
            product[a] = ridge * direction[a] if a < d else 0.0
        _add_hessian_product(rows, space.curved, n, curvature, direction, product)
        length = size / (dot(direction, product, d + 1) + TINY * size)
        gain, previous, size = gain + length * size, size, 0.0
        for a in range(d + 1):
            step[a] += length * direction[a]
            residual[a] -= length * product[a]
            size += np.float64(residual[a]) * residual[a] * inverse[a]
        for a in range(d + 1):
            direction[a] = inverse[a] * residual[a] + size / previous * direction[a]
    return abs(gain)


@compiled_step
def _project(rows: WideRows, samples: Array, n: int, step: Array, work: Array) -> None:
    """Find how far the step moves each sample's margin."""
    for at in range(0, n, GROUP):
        for i, score in enumerate(dots(rows, samples, at, step), at):
            work[SHIFT, i] = score * work[SIGN, i]


@compiled_step
def _combine(
    rows: WideRows, samples: Array, n: int, factors: Array, squared: bool, sums: Array
) -> None:
    for at in range(0, n, GROUP):
        group = factors[at], factors[at + 1], factors[at + 2], factors[at + 3]
        add_rows(rows, samples, at, group, squared, sums)


@compiled_step
def _add_hessian_product(
    rows: WideRows, samples: Array, n: int, curvature: Array, vector: Array, sums: Array
) -> None:
    for at in range(0, n, GROUP):
        s0, s1, s2, s3 = dots(rows, samples, at, vector)
        c = curvature[at:]
        add_rows(rows, samples, at, (c[0] * s0, c[1] * s1, c[2] * s2, c[3] * s3), False, sums)
