"""Programs as the compiled loop takes them, and their results as it leaves them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ecoc._typing import Array
from ecoc.solver.layout import Layout
from ecoc.solver.programs import Programs
from ecoc.solver.state import NEXT_COEF, OUTCOME, RUNNING, Batch, Setting

#: A batch's programs have about this many rows in all, which bounds the room for their results.
_BATCH_ROWS = 2**24


class Ledger:
    """Hands out programs in batches, and keeps the latest result of each."""

    def __init__(self, layout: Layout, programs: Programs) -> None:
        self.layout, self.programs = layout, programs
        self.groups = np.where(layout.is_padding, -1, programs.groups[layout.samples])
        self.outcomes = np.zeros(programs.signs.shape[1], OUTCOME)
        self._found: list[tuple[Array, Array]] = []

    def setting(self, errors: Array) -> Setting:
        programs, samples = self.programs, self.layout.samples
        return Setting(
            np.maximum(self.groups, 0).astype(np.int32),
            np.where(self.groups < 0, 0.0, programs.cost * programs.weights[samples]),
            np.zeros(len(samples)) if programs.diagonal is None else programs.diagonal[samples],
            errors[samples],
            float(programs.margin),
            float(programs.tol),
            int(programs.max_steps),
        )

    def batches(self, which: Array, start: Any) -> Iterator[Batch]:
        """Yield the programs `which`, starting from `start`. Solve each batch before the next."""
        signs, groups, firsts = self.programs.signs, self.groups, self.layout.starts[:-1]
        block_groups = np.empty((len(firsts), 2), np.int64)
        block_groups[:, 0] = np.minimum.reduceat(np.where(groups < 0, len(signs), groups), firsts)
        block_groups[:, 1] = np.maximum.reduceat(groups, firsts)
        group_sizes = np.bincount(groups + 1, minlength=len(signs) + 1)[1:]
        n_rows = np.einsum("g,gp,gp->p", group_sizes, signs, signs)
        smaller_side = (n_rows - np.abs(np.einsum("g,gp->p", group_sizes, signs))) / 2
        # The hardest go first, so that the threads finish together.
        which = which[np.argsort(-(n_rows * smaller_side)[which], kind="stable")]
        numbers = np.cumsum(n_rows[which] + len(signs)) // _BATCH_ROWS
        for some in np.split(which, np.flatnonzero(np.diff(numbers)) + 1):
            outcomes, room = self.outcomes[some], n_rows[some].sum()
            outcomes["status"], outcomes["noise"] = RUNNING, 0
            batch = Batch(
                np.ascontiguousarray(signs.T[some], np.int8),
                block_groups,
                *self._start(start, some),
                np.zeros(4, np.int64),
                outcomes,
                np.empty(room, np.int32),
                np.empty(room),
            )
            yield batch
            self._record(some, batch)

    def _start(self, start: Any, some: Array) -> tuple[Array, Array, Array]:
        if start is None:
            return np.zeros(len(some) + 1, np.int64), np.empty(0, np.int64), np.empty(0)
        start = start if start.shape[1] == 1 else start[:, some]
        positions = self.layout.positions[start.indices]
        return start.indptr.astype(np.int64), positions, start.data.astype(np.float64)

    def _record(self, some: Array, batch: Batch) -> None:
        batch.outcomes["first_coef"] += sum(len(coefs) for _, coefs in self._found)
        self.outcomes[some] = batch.outcomes
        count = batch.counters[NEXT_COEF]
        self._found.append((batch.found_positions[:count].copy(), batch.found_coefs[:count].copy()))

    def coefs(self) -> Any:
        """Return the coefficients found, as CSC of shape (rows, programs)."""
        positions, coefs = map(np.concatenate, zip(*self._found, strict=True))
        counts = self.outcomes["n_coefs"]
        indptr = np.concatenate([[0], np.cumsum(counts)])
        entries = np.repeat(self.outcomes["first_coef"] - indptr[:-1], counts)
        entries += np.arange(indptr[-1])
        return sparse.csc_array(
            (coefs[entries], self.layout.samples[positions[entries]], indptr),
            shape=(len(self.layout.positions), len(counts)),
        )
