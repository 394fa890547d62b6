"""Measurements as z-scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ecoc._typing import Array
from ecoc.tabular.encoding._frames import sample_rows

#: Standard deviations at which any value is clipped, so that its square cannot overflow.
MAX_Z = 1e6
_SAMPLE_ROWS = 2048
#: Cells that are worked on at a time, which then stay in the processor's cache.
_BLOCK_CELLS = 2**17
#: A value is absurd if it lies this many times farther out than nearly all distinct values.
_ABSURD = 1e3


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberScaling:
    """``clip((x - centre) / scale, low, high)`` for each column, where a missing x is `fill`."""

    fill: Array
    centre: Array
    #: Infinite for a column that was constant: whatever it holds later counts for nothing.
    scale: Array
    low: Array
    high: Array
    #: Boolean: the columns that had missing cells in training, each of which gains a 0/1 column.
    flagged: Array

    def __post_init__(self) -> None:
        parts = self.fill, self.centre, self.scale, self.low, self.high, self.flagged
        if any(part.shape != (self.fill.size,) for part in parts) or self.flagged.dtype != bool:
            raise ValueError("The scaling does not match the numeric columns.")
        if not (np.isfinite([self.low, self.high]).all() and (self.scale > 0).all()):
            raise ValueError("The scaling is out of range.")

    @classmethod
    def learn(cls, values: Array) -> Self:
        step = _BLOCK_CELLS // len(values) + 1
        starts = range(0, max(values.shape[1], 1), step)
        sample = sample_rows(len(values), _SAMPLE_ROWS)
        blocks = [_statistics(values[:, start : start + step].T.copy(), sample) for start in starts]
        return cls(**{name: np.concatenate([part[name] for part in blocks]) for name in blocks[0]})

    @property
    def n_outputs(self) -> int:
        return len(self.fill) + int(np.count_nonzero(self.flagged))

    def encode(self, values: Array, out: Array) -> Array:
        """Write the z-scores and then the 0/1 columns; return each column's missing cells."""
        n_columns = len(self.fill)
        n_missing = np.zeros(n_columns, np.int64)
        step = _BLOCK_CELLS // max(n_columns, 1) + 1
        for start in range(0, len(values), step):
            block, rows = values[start : start + step], slice(start, start + step)
            if (missing := ~np.isfinite(block)).any():
                block = np.where(missing, self.fill, block)
                out[rows, n_columns : self.n_outputs] = missing[:, self.flagged]
                n_missing += missing.sum(axis=0)
            with np.errstate(over="ignore", invalid="ignore"):
                scores = block - self.centre
                scores /= self.scale
            # Unlike clip, these also remove the NaN of an overflow in a constant column.
            out[rows, :n_columns] = np.fmin(np.fmax(scores, self.low, scores), self.high, scores)
        return n_missing


def _statistics(columns: Array, sample: Array | slice) -> dict[str, Array]:
    """Return the fields of a `NumberScaling`. Each row of `columns` is one, and is overwritten."""
    missing = ~np.isfinite(columns)
    flagged = missing.any(axis=1) & ~missing.all(axis=1)
    fill = np.zeros(len(columns))
    for j in np.flatnonzero(flagged):
        fill[j] = 2 * np.median(columns[j, ~missing[j]] / 2)
    np.copyto(columns, fill[:, None], where=missing)
    least, most = columns.min(axis=1), columns.max(axis=1)
    # Sums and squares of huge or tiny values would overflow or vanish.
    unit = _magnitude(least, most)
    ordered = np.sort(np.column_stack([least, columns[:, sample], most]), axis=1) / unit[:, None]
    steps, width = np.diff(ordered, axis=1), ordered[:, -1] - ordered[:, 0]
    n_distinct = 1 + np.count_nonzero(steps, axis=1)

    is_constant = width == 0
    for j in np.flatnonzero(~is_constant & ((width < 1e-6) | (unit < 1e-9))):
        is_constant[j] = _differ_by_rounding(np.unique(ordered[j]) * unit[j])
    floor, ceiling = np.full(len(columns), -np.inf), np.full(len(columns), np.inf)
    for j in np.flatnonzero(~is_constant & (n_distinct > 2) & (steps.max(axis=1) > width / 5)):
        floor[j], ceiling[j] = _sane_range(columns[j], np.unique(ordered[j]) * unit[j])
        np.clip(columns[j], floor[j], ceiling[j], out=columns[j])

    unit = _magnitude(np.maximum(least, floor), np.minimum(most, ceiling))
    columns /= unit[:, None]
    centre = columns.mean(axis=1) * unit
    scale = columns.std(axis=1) * unit
    is_constant |= scale == 0
    scale[is_constant] = np.inf
    with np.errstate(over="ignore", invalid="ignore"):
        low = np.where(is_constant, 0, np.fmax((floor - centre) / scale, -MAX_Z))
        high = np.where(is_constant, 0, np.fmin((ceiling - centre) / scale, MAX_Z))
    fill = np.where(flagged, fill, centre)
    return {
        "fill": fill,
        "centre": centre,
        "scale": scale,
        "low": low,
        "high": high,
        "flagged": flagged,
    }


def _magnitude(least: Array, most: Array) -> Array:
    return np.asarray(np.maximum(np.maximum(most, -least), np.finfo(float).tiny))


def _differ_by_rounding(distinct: Array) -> bool:
    """Whether sorted values are one number that was computed or stored in several ways."""
    magnitude, width = abs(distinct).max(), distinct[-1] - distinct[0]
    if magnitude < 2**53 and (distinct == np.rint(distinct)).all():
        return False
    if width <= (5e-7 if len(distinct) <= 8 else 1e-13) * magnitude:  # In float32, or float64.
        return True
    # What is left of a - b where the two should cancel has few significant bits, which a real
    # measurement in tiny units does not.
    bits = np.frexp(distinct)[0] * 2**12
    return bool(magnitude < 1e-9 and (abs(bits - np.rint(bits)) < 1e-6).all())


def _sane_range(values: Array, distinct: Array) -> tuple[float, float]:
    """Return bounds that bring absurd values, such as 1e30 for "unknown", next to the others.

    Distinct values are judged, so that a sentinel counts once however many rows hold it.
    """
    middle = distinct[len(distinct) // 2]
    with np.errstate(over="ignore"):
        distances = np.sort(abs(distinct - middle))
        reach = _ABSURD * distances[max(1, len(distances) - 1 - max(3, len(distances) // 50))]
        sane = values[abs(values - middle) <= reach]
        least, most = sane.min(), sane.max()
        return (
            least - (most - least) if values.min() < least else -np.inf,
            most + (most - least) if values.max() > most else np.inf,
        )
