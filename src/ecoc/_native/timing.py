"""Timing work without the compiling that it happens to set off."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from numba.core.event import install_timer


@dataclass
class Stopwatch:
    #: Less the time that Numba spent compiling or loading compiled code.
    seconds: float = 0.0
    #: That time, in the last run.
    compiling: float = 0.0

    @contextmanager
    def running(self) -> Iterator[Self]:
        self.compiling, start = 0.0, time.perf_counter()
        with install_timer("numba:compiler_lock", partial(setattr, self, "compiling")):
            yield self
        self.seconds += max(0.0, time.perf_counter() - start - self.compiling)
