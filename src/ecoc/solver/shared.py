"""One kernel over one set of rows, with the cache that every program solved on it shares."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ecoc._typing import Array, Matrix
from ecoc.solver._kernels import Kernel
from ecoc.solver.batches import Ledger
from ecoc.solver.frame import Frame
from ecoc.solver.layout import Layout, lay_out
from ecoc.solver.programs import Programs, Solution
from ecoc.solver.runner import Runner
from ecoc.solver.state import (
    CONVERGED,
    FINISHED,
    IMPRECISE,
    Batch,
)

#: Float32 is not even tried under this tolerance, or over this error in a kernel value.
_LEAST_SINGLE_TOL, _MOST_SINGLE_ERROR = 1e-5, 1.0


class SharedKernel:
    """Solves programs over the rows X, whose `classes` say which rows tend to go together.

    It serves one caller at a time.
    """

    def __init__(
        self, kernel: Kernel, X: Matrix, classes: Array, *, cache_bytes: int, n_threads: int
    ) -> None:
        self.X, self.cache_bytes, self.n_threads = X, cache_bytes, n_threads
        self.kernel, self._values = kernel, X
        if callable(kernel.name):
            kernel, self._values = Kernel("precomputed"), kernel.call(X, X)
        self.frame = Frame(kernel, self._values, centre_linear=True)
        self.classes = classes
        self.layout: Layout
        self._one_stretch = False
        self._runners: dict[Any, Runner] = {}

    def diagonal(self) -> Array:
        """Return k(x, x) for each row, as the solver sees it."""
        kernel = self.kernel
        return kernel.diagonal(self.frame.centred(self.X) if kernel.name == "linear" else self.X)

    def solve(
        self, programs: Programs, progress: Callable[[int, int], None] | None = None
    ) -> Solution:
        """Solve in float32, and go on in float64 wherever rounding came near the tolerance.

        `progress` is called now and then with the programs finished, and the programs in all.
        """
        share = np.count_nonzero(programs.signs) / programs.signs.size
        if not self._runners or (self._one_stretch and share < 1):
            self._lay_out(share)
        ledger = Ledger(self.layout, programs)
        outcomes, coefs = ledger.outcomes, programs.start
        which = np.arange(len(outcomes))
        for dtype in self._precisions(programs.tol):
            self._runner_for(dtype).expect(len(which), share)
            setting = ledger.setting(self._runner_for(dtype).errors)
            done = len(outcomes) - len(which)
            for batch in ledger.batches(which, coefs):
                poll = partial(_report, progress, done, len(outcomes), batch) if progress else None
                self._runner_for(dtype).run(setting, batch, poll)
                done += len(batch.outcomes)
            coefs, which = ledger.coefs(), np.flatnonzero(outcomes["status"] == IMPRECISE)
            if len(which) == 0:
                break
        return Solution(
            coefs=coefs,
            bias=outcomes["bias"].copy(),
            highest=outcomes["highest"],
            product=outcomes["product"],
            error=np.sqrt(outcomes["noise"]),
            steps=outcomes["steps"].copy(),
            converged=outcomes["status"] == CONVERGED,
            single=dtype is np.float32,
        )

    def _lay_out(self, share: float) -> None:
        """Suit the blocks to programs over this share of the rows. The cache starts anew.

        Long blocks are read faster, so the classes are kept apart only if programs leave some out.
        """
        n_rows, self._one_stretch = len(self.classes), share == 1
        shortest = n_rows + 1 if self._one_stretch else min(512, int(share * n_rows) // 4)
        self.layout = lay_out(self.classes, shortest)
        self._runners.clear()

    def _precisions(self, tol: float) -> list[Any]:
        if tol >= _LEAST_SINGLE_TOL:
            errors = self._runner_for(np.float32).errors
            if errors.max() <= _MOST_SINGLE_ERROR:
                return [np.float32, np.float64]
        if not self._runner_for(np.float64).errors.max() < 1e130:
            raise ValueError(
                "The kernel's values are too large to compute with. Scale the features "
                "(StandardScaler), or lower gamma or degree."
            )
        return [np.float64]

    def _runner_for(self, dtype: Any) -> Runner:
        if dtype not in self._runners:
            # Both precisions are kept only if both whole kernel matrices fit in the budget.
            if 16 * len(self.layout.samples) ** 2 > self.cache_bytes:
                self._runners.clear()
            self._runners[dtype] = Runner(
                self.frame, self._values, self.layout, dtype, self.cache_bytes, self.n_threads
            )
        return self._runners[dtype]


def _report(
    progress: Callable[[int, int], None], done_before: int, n_programs: int, batch: Batch
) -> None:
    progress(done_before + int(batch.counters[FINISHED]), n_programs)
