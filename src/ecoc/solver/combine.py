"""Weighted sums of kernel rows: a gradient update in training, a score in prediction."""

import numpy as np

from ecoc._native.compiling import compiled_step
from ecoc._native.simd import add_to, fma, full, lanes, load, scalar_fma
from ecoc._typing import Array

#: Rows to add at a time from main memory, where the CPU follows only so many streams.
STREAMS = 12


@compiled_step
def add_rows(
    values: Array,
    offsets: Array,
    weights: Array,
    length: int,
    totals: Array,
    start: int,
    sign: float,
) -> None:
    """Add the rows at ``values[offsets[r]:]``, times `weights` and `sign`, to ``totals[start:]``.

    The sum is in the kernel's precision, so give few rows at a time: then little rounding gathers
    before it is added to the float64 totals.
    """
    width, column = lanes(values), 0
    while column + 4 * width <= length:
        a = b = c = d = full(values, 0)
        for row in range(len(weights)):
            at, weight = offsets[row] + column, weights[row]
            a = fma(load(values, at), weight, a)
            b = fma(load(values, at + width), weight, b)
            c = fma(load(values, at + 2 * width), weight, c)
            d = fma(load(values, at + 3 * width), weight, d)
        add_to(totals, start + column, a * sign)
        add_to(totals, start + column + width, b * sign)
        add_to(totals, start + column + 2 * width, c * sign)
        add_to(totals, start + column + 3 * width, d * sign)
        column += 4 * width
    while column < length:
        a = full(values, 0)
        for row in range(len(weights)):
            a = fma(load(values, offsets[row] + column), weights[row], a)
        add_to(totals, start + column, a * sign)
        column += width


@compiled_step
def weighted_sum(values: Array, offsets: Array, weights: Array) -> float:
    """What `add_rows` adds, to the last digit, for rows of one value each."""
    total = values.dtype.type(0)
    for row in range(len(weights)):
        total = scalar_fma(values[np.uintp(offsets[row])], weights[row], total)
    return total
