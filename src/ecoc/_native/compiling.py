"""The one way in which this package calls Numba."""

import logging
import signal
import sys
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import config, njit
from numba.core import event
from numba.core.caching import FunctionCache

from ecoc._typing import Array

if config.DISABLE_JIT:
    raise RuntimeError(
        "ecoc cannot run with NUMBA_DISABLE_JIT set: its loops use vector instructions that have "
        "no Python form. Unset it, or set it to 0."
    )

# Without `_nrt` a function may allocate nothing, and counts no references: counting those to
# shared arrays makes threads fight over one cache line.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def compiled_loop(function: Callable[..., Any]) -> Any:
    """Compile, on first use, a function that Python calls; it runs without the GIL."""
    return _cached(function, nogil=True)


def compiled_indirect(function: Callable[..., Any]) -> Any:
    """Compile a function for a `FunctionPointer`. It is compiled once, whoever calls it."""
    return _cached(function, no_cpython_wrapper=True)


def compiled_step(function: Callable[..., Any]) -> Any:
    """Compile a part of a `compiled_loop`. Python cannot call it, which saves compile time."""
    return njit(function, no_cpython_wrapper=True, **_OPTIONS)


def compiled_inline(function: Callable[..., Any]) -> Any:
    """A `compiled_step` that is pasted into its caller, so its callees are optimised once less."""
    return njit(function, inline="always", no_cpython_wrapper=True, **_OPTIONS)


def compiled_sums(function: Callable[..., Any]) -> Any:
    """A `compiled_step` whose sums may be reordered, without which they do not vectorise."""
    fastmath = {"reassoc", "contract", "nsz"}
    return njit(function, fastmath=fastmath, no_cpython_wrapper=True, **_OPTIONS)


def plain(values: Array) -> Array:
    """Return contiguous, writeable float64 values: any other type of array would compile anew."""
    return np.require(values, np.float64, ["C", "W"])


def _cached(function: Callable[..., Any], **options: bool) -> Any:
    # Numba notices edits to a function's own file only, not to those of its callees. The cache
    # file is named after the function, so a digest of their folders in that name covers them.
    function.__qualname__ += "_" + _digest(_folders_used_by(function))
    jit = njit(function, **options, **_OPTIONS)
    with suppress(RuntimeError):  # With no writable folder, every process compiles.
        jit._cache = _ForgivingCache(function)
    return jit


def _folders_used_by(function: Callable[..., Any]) -> frozenset[Path]:
    """Return its own folder, this one, and those of the compiled functions that it imports."""
    imported = function.__globals__.values()
    callees = [value for value in imported if type(value).__module__.startswith("numba.core")]
    names = {__name__, function.__module__, *(callee.__module__ for callee in callees)}
    return frozenset(Path(str(sys.modules[name].__file__)).parent for name in names)


@cache
def _digest(folders: frozenset[Path]) -> str:
    paths = sorted(path for folder in folders for path in folder.glob("*.py"))
    return f"{zlib.crc32(b''.join(path.read_bytes() for path in paths)):08x}"


class _ForgivingCache(FunctionCache):
    """Numba's cache on disk, where a file that cannot be read or written is only a miss."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can leave one signature's code under the other's name.
        return found if found and found.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


class _CompileWatcher(event.Listener):
    """Logs that compiling has begun, and holds Ctrl-C back until the function in hand is done.

    LLVM calls back into Python, and an exception raised in such a call would be lost.
    """

    def __init__(self) -> None:
        self.has_logged = self.is_interrupted = False
        #: While Ctrl-C is held back: the compilation that began it, and the usual handler.
        self.held: tuple[Any, Callable[..., Any]] | None = None

    def on_start(self, started: Any) -> None:
        if not str(started.data["dispatcher"].py_func.__module__).startswith("ecoc."):
            return
        if not self.has_logged:
            self.has_logged = True
            logging.getLogger("ecoc.compile").info(
                "Compiling for this machine. The result is kept, so only this run waits for it."
            )
        handler = signal.getsignal(signal.SIGINT)
        if not self.held and callable(handler) and _is_main_thread():
            self.held = started.data, handler
            signal.signal(signal.SIGINT, lambda *_: setattr(self, "is_interrupted", True))

    def on_end(self, ended: Any) -> None:
        if not (self.held and _is_main_thread()):
            return
        outermost, handler = self.held
        if ended.data is outermost:
            self.held = None
            signal.signal(signal.SIGINT, handler)
        if self.is_interrupted:
            self.is_interrupted = False
            handler(signal.SIGINT, None)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


event.register("numba:compile", _CompileWatcher())
