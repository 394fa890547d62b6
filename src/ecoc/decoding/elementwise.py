"""Functions of each score, as vectorised loops. NumPy's take several passes or a call per value."""

from collections.abc import Callable

import numpy as np

from ecoc._decay import decay
from ecoc._native.compiling import compiled_loop, compiled_sums, plain
from ecoc._typing import Array

#: Below this, tanh(x) is x - x^3 / 3 to more digits than the exponentials would leave.
_SMALL = 1e-3
#: The series of 2 atanh(z) / z in z^2, highest power first. It is exact to rounding up to z = 1/3.
_ATANH = tuple(2 / power for power in range(29, 0, -2))


def signs(values: Array) -> Array:
    """Return -1, 0 or +1, as float32."""
    return _mapped(_signs, values, np.float32)


def tanh(values: Array) -> Array:
    return _mapped(_tanh, values, np.float64)


def log_one_plus_decay(values: Array) -> Array:
    """Return log(1 + exp(-|values|))."""
    return _mapped(_log_one_plus, np.exp(-np.abs(values)), np.float64)


def _mapped(loop: Callable[[Array, Array], None], values: Array, dtype: type) -> Array:
    results: Array = np.empty(values.shape, dtype)
    loop(plain(values).ravel(), results.ravel())
    return results


@compiled_loop
def _signs(values: Array, results: Array) -> None:
    for i in range(len(values)):
        results[i] = np.float32(values[i] > 0) - np.float32(values[i] < 0)


@compiled_loop
def _tanh(values: Array, results: Array) -> None:
    for i in range(len(values)):
        x = values[i]
        rest = decay(2 * abs(x))
        large = np.copysign((1 - rest) / (1 + rest), x)
        results[i] = x - x * x * x * (1 / 3) if abs(x) < _SMALL else large


@compiled_loop
def _log_one_plus(values: Array, results: Array) -> None:
    """For values from 0 to 1."""
    for i in range(len(values)):
        results[i] = _twice_atanh(values[i] / (2 + values[i]))


@compiled_sums
def _twice_atanh(z: float) -> float:
    series = 0.0
    for coefficient in _ATANH:
        series = series * (z * z) + coefficient
    return z * series
