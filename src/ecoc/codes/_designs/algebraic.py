"""Binary codes from coding theory: minimal, Hadamard and BCH."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import hadamard

from ecoc._typing import Array
from ecoc.codes._base import DataFreeDesign
from ecoc.codes._helpers.columns import digits, fewest_columns
from ecoc.engine import Code

#: For each BCH length 2^m - 1, the bits of a primitive polynomial of degree m.
_PRIMITIVE = {7: 0b1011, 15: 0b10011, 31: 0b100101, 63: 0b1000011, 127: 0b10001001, 255: 0x11D}


class Minimal(DataFreeDesign):
    """The shortest code: class k's codeword is k in binary, in ceil(log2 K) columns."""

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        return 2 * _counting(n_classes)[:, ::-1] - 1


class Hadamard(DataFreeDesign):
    """The first K rows of Sylvester's matrix of order m, the least power of two from K up.

    It has m - 1 columns, and any two codewords differ in m / 2 of them.
    """

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        order = 2 ** fewest_columns(n_classes)
        matrix: Array = hadamard(order, dtype=np.int8)[:n_classes, 1:]
        return matrix


class BCH(DataFreeDesign):
    """K words of the strongest binary BCH code that has so many, less the invalid columns.

    Parameters
    ----------
    n_columns : {7, 15, 31, 63, 127, 255}, default=None
        The length before columns are dropped. None is the least from K - 1 up, but at most 127.
    """

    def __init__(self, *, n_columns: int | None = None) -> None:
        self.n_columns = n_columns

    def _matrix(self, n_classes: int, rng: np.random.Generator) -> Array:
        n_bits = fewest_columns(n_classes)
        length = 2 ** min(max(n_bits, 3), 7) - 1 if self.n_columns is None else self.n_columns
        if length not in _PRIMITIVE:
            raise ValueError(f"BCH's n_columns must be one of {list(_PRIMITIVE)}; got {length!r}.")
        shortest = min(n for n in _PRIMITIVE if n - n.bit_length() >= n_bits)
        if length < shortest:
            raise ValueError(
                f"A BCH code of {length} columns is too short for {n_classes} classes. "
                f"Set n_columns to at least {shortest}."
            )
        polynomial = max((g for g in generators(length) if len(g) + n_bits <= length + 1), key=len)
        shifts = [np.pad(polynomial, (shift, n_bits - shift)) for shift in range(n_bits)]
        words = 2 * (_counting(n_classes) @ shifts % 2) - 1
        return Code.of_classes(words, np.arange(n_classes)).without_invalid_columns().matrix


def generators(length: int) -> Iterator[list[int]]:
    """Yield ever stronger BCH generator polynomials, as coefficients from the constant up."""
    powers = [1]
    for _ in range(length - 1):
        doubled = powers[-1] << 1
        powers.append(doubled ^ _PRIMITIVE[length] if doubled > length else doubled)
    logs = {value: exponent for exponent, value in enumerate(powers)}

    polynomial, roots = [1], set[int]()
    for exponent in range(1, length, 2):
        conjugates = {(exponent << shift) % length for shift in range(int(length).bit_length())}
        for root in conjugates - roots:
            times_root = [c and powers[(logs[c] + root) % length] for c in polynomial]
            polynomial = [a ^ b for a, b in zip([*times_root, 0], [0, *polynomial], strict=True)]
        roots |= conjugates
        yield polynomial


def _counting(n_classes: int) -> Array:
    return digits(np.arange(n_classes), 2, fewest_columns(n_classes)).T
