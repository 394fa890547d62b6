"""The one way in which this package calls Numba."""

import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from ecoc._typing import Array

_STEP = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}
#: Just over half of a megabyte, to which CPython rounds the chunk up.
_STACK_SLOTS = 70_000


def compiled_loop(function: Callable[..., Any]) -> Any:
    """Compile, on first use, a function that Python calls; it runs without the GIL.

    It may allocate nothing: counting references to shared arrays makes threads fight over one
    cache line.
    """
    # Numba notices edits to a function's own file only, not to those of its callees. The cache
    # file is named after the function, so a digest of their folders in that name covers them.
    function.__qualname__ += "_" + _digest(_folders_used_by(function))
    jit = njit(function, error_model="numpy", no_cfunc_wrapper=True, nogil=True, _nrt=False)
    with suppress(RuntimeError):  # With no writable folder, every process compiles.
        jit.enable_caching()
    jit.compile = _on_a_roomy_stack(jit.compile)
    return jit


def compiled_step(function: Callable[..., Any]) -> Any:
    """Compile a part of a `compiled_loop`. Python cannot call it, which saves compile time."""
    return njit(function, **_STEP)


def compiled_inline(function: Callable[..., Any]) -> Any:
    """A `compiled_step` that is pasted into its caller, so its callees are optimised once less."""
    return njit(function, inline="always", **_STEP)


def compiled_sums(function: Callable[..., Any]) -> Any:
    """A `compiled_step` whose sums may be reordered, without which they do not vectorise."""
    return njit(function, fastmath={"reassoc", "contract", "nsz"}, **_STEP)


def plain(values: Array) -> Array:
    """Return contiguous, writeable float64 values: any other type of array would compile anew."""
    return np.require(values, np.float64, ["C", "W"])


def _on_a_roomy_stack(function: Callable[..., Any]) -> Callable[..., Any]:
    """Call `function` from a frame so large that its chunk of memory holds all deeper ones.

    CPython maps and unmaps a small chunk whenever calls cross its edge. Numba's deep recursion
    does so some 70,000 times in a first fit, which would cost nearly a second.
    """

    def call(*arguments: Any) -> Any:
        return function(*arguments)

    call.__code__ = call.__code__.replace(co_stacksize=_STACK_SLOTS)
    return call


def _folders_used_by(function: Callable[..., Any]) -> frozenset[Path]:
    """Return its own folder, and those of the compiled functions that its module imports."""
    imported = function.__globals__.values()
    callees = [value for value in imported if type(value).__module__.startswith("numba.core")]
    names = {function.__module__, *(callee.__module__ for callee in callees)}
    return frozenset(Path(str(sys.modules[name].__file__)).parent for name in names)


@cache
def _digest(folders: frozenset[Path]) -> str:
    paths = sorted(path for folder in folders for path in folder.glob("*.py"))
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in paths)):08x}"
