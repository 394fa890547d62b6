"""NumPy arrays in the forms that compiled code wants."""

from ctypes import addressof, c_char

import numpy as np
from numpy.typing import DTypeLike

from ecoc._typing import Array

VECTOR_BYTES = 64
#: A length that is a multiple of this holds whole vectors in either precision.
PADDING = 16


def aligned(size: int, dtype: DTypeLike) -> Array:
    """An uninitialised array in which no vector straddles two cache lines."""
    memory = np.empty(size + VECTOR_BYTES, dtype)
    first = -addressof(c_char.from_buffer(memory.data)) % VECTOR_BYTES // memory.itemsize
    return memory[first : first + size]


def aligned_rows(n_rows: int, length: int, dtype: DTypeLike) -> Array:
    """An uninitialised matrix whose rows hold at least `length` values, a multiple of PADDING.

    The rows lie an odd number of vectors apart, so they do not compete for the same cache sets.
    """
    return aligned(n_rows * (length | PADDING), dtype).reshape(n_rows, length | PADDING)


def padded_length(count: int) -> int:
    return max(1, -(-count // PADDING)) * PADDING


def even_parts(count: int, most: int, n_threads: int) -> list[slice]:
    """Cut a range into parts of about `most` or less, as many for each thread, of whole vectors."""
    n_parts = max(1, -(-count // (most * n_threads))) * n_threads
    step = padded_length(-(-count // n_parts))
    return [slice(first, first + step) for first in range(0, count, step)]
