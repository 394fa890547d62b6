"""Weighted sums of kernel rows: a gradient update in training, a score in prediction."""

from typing import NamedTuple

from ecoc._compile import compiled_step
from ecoc._typing import Array
from ecoc.solver.simd import add_to, fma, full, lanes, load


class Terms(NamedTuple):
    """A sparse matrix of weights (kernel rows by outputs), cut into chunks of consecutive rows.

    A run holds one output's terms within one chunk. Runs are summed in the kernel's precision and
    are short, so that little rounding gathers before they are added to float64 totals.
    """

    #: Chunk c has the runs ``chunk_runs[c]`` to ``chunk_runs[c + 1]``.
    chunk_runs: Array
    run_outputs: Array
    run_starts: Array
    #: Per term: its row's number within the chunk, and its weight.
    rows: Array
    weights: Array


@compiled_step
def add_chunk(
    terms: Terms, chunk: int, values: Array, offsets: Array, length: int, totals: Array, start: int
) -> None:
    """Add one chunk's terms to ``totals[output, start : start + length]``.

    Row r of the chunk lies at ``values[offsets[r]:]``. Every output is served from one narrow
    strip of the rows before the next is read, so each value comes from memory once.
    """
    width, column = lanes(values), 0
    while column < length:
        whole_strip = column + 4 * width <= length
        for run in range(terms.chunk_runs[chunk], terms.chunk_runs[chunk + 1]):
            span = slice(terms.run_starts[run], terms.run_starts[run + 1])
            rows, weights = terms.rows[span], terms.weights[span]
            place = terms.run_outputs[run] * totals.shape[1] + start + column
            a = b = c = d = full(values, 0)
            if whole_strip:
                for term in range(len(rows)):
                    at, weight = offsets[rows[term]] + column, weights[term]
                    a = fma(load(values, at), weight, a)
                    b = fma(load(values, at + width), weight, b)
                    c = fma(load(values, at + 2 * width), weight, c)
                    d = fma(load(values, at + 3 * width), weight, d)
                add_to(totals, place + width, b)
                add_to(totals, place + 2 * width, c)
                add_to(totals, place + 3 * width, d)
            else:
                for term in range(len(rows)):
                    a = fma(load(values, offsets[rows[term]] + column), weights[term], a)
            add_to(totals, place, a)
        column += 4 * width if whole_strip else width
