"""Whether new rows still look like the training rows, column by column.

Each column's cells are counted in a few bins. A column has drifted if its shares differ from
those of training both by enough to matter and by more than chance explains.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ecoc._typing import Array
from ecoc._wording import listed
from ecoc.tabular.encoding._frames import numbered, sample_rows

#: A number's bins: far below the training range, below it, eight within, above, far above, empty.
#: A category's bins: ten common values, the other known ones, unknown ones, empty.
N_BINS = 13
_FAR, _OUTSIDE, _N_INSIDE = [0, 11], [0, 1, 10, 11], 8
_N_COMMON, _OTHER, _UNKNOWN, _EMPTY = 10, 10, 11, 12
_LEAST_COMMON = 10
#: Widths of the training range past which a number is far outside it.
_FAR_WIDTHS = 50
#: The share of rows that must have moved, or have left the training range, for it to matter.
_MOVED, _LEFT_RANGE = 0.25, 0.05
#: A bound on the chance that any column of fresh rows from the same source is called drifted.
_FALSE_ALARMS = 0.01
#: Rows that are counted, of the training rows and of each batch.
SAMPLE_ROWS = 4096
_MOST_SENTENCES = 8


class DriftWarning(UserWarning):
    """Some columns differ so much from the training rows that answers may be wrong."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DriftProfile:
    #: The columns of numbers, and then those of categories.
    names: list[str]
    #: Of shape (n_numbers, 11): the bounds between the bins.
    edges: Array
    #: Of shape (n_categories, 11): the indices of the common values, and last that of an empty one.
    common: Array
    #: Of shape (n_names, 13): training rows by bin; all 0 for a column that counts for nothing.
    counts: Array
    #: Rows of one group resemble each other, and so are evidence only as one row is.
    rows_per_group: float

    def __post_init__(self) -> None:
        n_numbers, n_names = len(self.edges), len(self.names)
        shapes = (n_numbers, N_BINS - 2), (n_names - n_numbers, _N_COMMON + 1), (n_names, N_BINS)
        if (self.edges.shape, self.common.shape, self.counts.shape) != shapes:
            raise ValueError("The profile does not match its columns.")
        if not (np.isfinite(self.counts).all() and (self.counts >= 0).all()):
            raise ValueError("The profile's counts are out of range.")
        if not 1 <= self.rows_per_group < np.inf:
            raise ValueError("The profile's groups are out of range.")

    @classmethod
    def learn(
        cls,
        names: list[str],
        numbers: Array,
        found: Array,
        *,
        is_constant: Array,
        empty: list[int],
        least_count: list[int],
        groups: object,
    ) -> Self:
        """Profile numbers and category indices, each with a row for each of the table's.

        For each category column, `empty` is the index that an empty cell has, and `least_count`
        how often a value had to occur to be known.
        """
        rows = sample_rows(len(numbers), SAMPLE_ROWS)
        edges = np.full((numbers.shape[1], N_BINS - 2), np.inf)
        for j in np.flatnonzero(~is_constant).tolist():
            edges[j] = _edges(numbers[:, j], rows)
        common = np.full((found.shape[1], _N_COMMON + 1), np.iinfo(np.int32).max)
        common[:, -1] = empty
        group_of = np.arange(len(found)) if groups is None else numbered(groups)
        found = found.copy()
        for j, column in enumerate(found.T):
            pairs = pd.unique((column * np.int64(len(group_of)) + group_of)[column >= 0])
            sizes = np.bincount(pairs // len(group_of), minlength=1)  # In groups.
            ranked = np.argsort(-sizes, kind="stable")[:_N_COMMON]
            ranked = ranked[(sizes[ranked] >= _LEAST_COMMON) & (ranked != empty[j])]
            common[j, : len(ranked)] = ranked
            # Without its own group, a value that only just became known would be unknown. That
            # estimates how often new rows bring unknown values (Good and Turing).
            column[(sizes[column.clip(0)] <= least_count[j]) & (column != empty[j])] = -1
        counts = _binned(edges, common, numbers[rows], found[rows])
        counts[: len(edges)][is_constant] = 0
        n_rows = np.bincount(group_of)
        per_group = float(n_rows @ n_rows / n_rows.sum())
        return cls(names=names, edges=edges, common=common, counts=counts, rows_per_group=per_group)

    def extended(self, numbers: Array, found: Array, empty: list[int]) -> Self:
        """Return a copy that counts these rows among those of training."""
        rows = sample_rows(len(numbers), SAMPLE_ROWS)
        common = self.common.copy()
        common[:, -1] = empty
        added = _binned(self.edges, common, numbers[rows], found[rows])
        counts = self.counts + added * self.counts.any(axis=1, keepdims=True)
        return replace(self, common=common, counts=counts)


def _edges(column: Array, rows: Array | slice) -> Array:
    """Bins of about equal shares, with edges midway between values so that rounding moves none."""
    is_finite = np.isfinite(column)
    if not is_finite.any():
        return np.full(N_BINS - 2, np.inf)
    ends = column.min(initial=np.inf, where=is_finite), column.max(initial=-np.inf, where=is_finite)
    values, sizes = np.unique(np.append(column[rows][is_finite[rows]], ends), return_counts=True)
    if len(values) == 1:
        return np.full(N_BINS - 2, np.inf)
    # A value that most rows have, often 0, takes one bin and leaves the rest to the others.
    totals = np.minimum(sizes, (sizes.sum() - sizes.max()) / (_N_INSIDE - 2)).cumsum()
    cuts = np.searchsorted(totals, totals[-1] * np.arange(1, _N_INSIDE) / _N_INSIDE)
    cuts = cuts.clip(max=len(values) - 2)
    with np.errstate(over="ignore"):
        far = _FAR_WIDTHS * (values[-1] - values[0])
        below = values[0] - far, values[0] - (values[1] - values[0]) / 2
        above = values[-1] + (values[-1] - values[-2]) / 2, values[-1] + far
    return np.concatenate([below, values[cuts] / 2 + values[cuts + 1] / 2, above])


def _binned(edges: Array, common: Array, numbers: Array, found: Array) -> Array:
    """Return the count in each bin of each column."""
    of_numbers = np.where(np.isfinite(numbers), (numbers[:, :, None] > edges).sum(axis=2), _EMPTY)
    matches = found[:, :, None] == common
    of_categories = np.where(found >= 0, _OTHER, _UNKNOWN)
    of_categories = np.where(matches.any(axis=2), matches.argmax(axis=2), of_categories)
    of_categories[matches[:, :, -1]] = _EMPTY
    bins = np.concatenate([of_numbers, of_categories], axis=1)
    bins += np.arange(0, bins.shape[1] * N_BINS, N_BINS)
    return np.bincount(bins.ravel(), minlength=bins.shape[1] * N_BINS).reshape(-1, N_BINS)


class DriftCounts:
    """New rows by the bins of a profile, over any number of batches."""

    def __init__(self) -> None:
        self._profile: DriftProfile | None = None
        self._counts = np.zeros((1, N_BINS))
        self._n_rows = self._sum_of_squared_weights = 0.0

    def add(self, profile: DriftProfile, numbers: Array, found: Array) -> None:
        if not len(numbers):
            return
        rows = sample_rows(len(numbers), SAMPLE_ROWS)
        weight = max(1.0, len(numbers) / SAMPLE_ROWS)
        counts = _binned(profile.edges, profile.common, numbers[rows], found[rows])
        self._profile, self._counts = profile, self._counts + weight * counts
        self._n_rows += len(numbers)
        self._sum_of_squared_weights += weight * len(numbers)

    def by_column(self) -> pd.DataFrame:
        names, distances, changes = [], np.zeros(0), self._changes()
        if self._profile is not None:
            names, old = self._profile.names, self._expected(self._profile)
            distances = _moved(old, self._counts)[0] * old.any(axis=1)
        return pd.DataFrame(
            {
                "distance": distances,
                "drifted": np.array([name in changes for name in names], bool),
                "change": [changes.get(name, "") for name in names],
            },
            index=pd.Index(names, name="column"),
        ).sort_values(["drifted", "distance"], ascending=False)

    def sentences(self) -> list[str]:
        changes = [*self._changes().items()]
        lines = [
            f"Column {name!r} has drifted: {change}." for name, change in changes[:_MOST_SENTENCES]
        ]
        if rest := [name for name, _ in changes[_MOST_SENTENCES:]]:
            lines.append(f"So have {listed(rest, 20)}.")
        if lines:
            lines.append("Answers may be wrong: check the units and the source, or fit again.")
        return lines

    def _expected(self, profile: DriftProfile) -> Array:
        """Return the training counts. Fewer unknown values than they foretell are no drift."""
        old = profile.counts.astype(float)
        categories, new = old[len(profile.edges) :], self._counts[len(profile.edges) :]
        spare = categories[:, _UNKNOWN] - categories.sum(axis=1) * new[:, _UNKNOWN] / self._n_rows
        categories[:, _UNKNOWN] -= spare.clip(0)
        categories[:, _OTHER] += spare.clip(0)
        return old

    def _changes(self) -> dict[str, str]:
        """Return what has changed in each column that has drifted, the worst first."""
        if (profile := self._profile) is None:
            return {}
        # No test can reject a single row, but no fresh number lies so far out either.
        n_numbers, drifted = len(profile.edges), np.zeros(len(profile.names), bool)
        is_far = self._counts[:n_numbers, _FAR].sum(axis=1) > self._n_rows / 2
        if self._n_rows == 1 and not is_far.any():
            return {}
        old, size = self._expected(profile), profile.rows_per_group
        new = self._counts * (self._n_rows / self._sum_of_squared_weights)
        drifted[:n_numbers] = is_far & ~old[:n_numbers, _FAR].any(axis=1)
        drifted |= _differ(old / size, new / size, n_numbers)
        columns = np.flatnonzero(drifted & old.any(axis=1))
        columns = columns[np.argsort(-_moved(old[columns], new[columns])[0], kind="stable")]
        return {
            profile.names[j]: _in_words(old[j], new[j], j < n_numbers) for j in columns.tolist()
        }


def _shares(counts: Array) -> Array:
    return np.asarray(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-300))


def _moved(old: Array, new: Array) -> tuple[Array, Array]:
    """Return the total variation distance, and a mask of the bins that gained."""
    gains = _shares(new) - _shares(old)
    return gains.clip(0).sum(axis=1), gains > 0


def _differ(old: Array, new: Array, n_numbers: int) -> Array:
    # Chernoff's bound, taken over every set of bins in every column.
    threshold = np.log(2**N_BINS * len(old) / _FALSE_ALARMS)
    drifted = np.zeros(len(old), bool)
    # Where most rows share a bin, such as that of 0, a change in the others moves few rows.
    is_minor = _shares(old) <= 0.5
    is_minor[n_numbers:, _OTHER] = True
    for bins in np.ones_like(is_minor), is_minor:
        distance, gained = _moved(old * bins, new * bins)
        drifted |= (distance >= _MOVED) & (_evidence(old * bins, new * bins, gained) > threshold)
    outside = np.isin(np.arange(N_BINS), _OUTSIDE) & (np.arange(len(old)) < n_numbers)[:, None]
    has_left = ((_shares(new) - _shares(old)) * outside).sum(axis=1) >= _LEFT_RANGE
    drifted |= has_left & (_evidence(old, new, outside) > threshold)
    empty = np.arange(N_BINS) == _EMPTY
    return drifted | (~new[:, ~empty].any(axis=1) & (_evidence(old, new, empty) > threshold))


def _evidence(old: Array, new: Array, bins: Array) -> Array:
    """Return the log likelihood ratio for the two having different shares in these bins."""
    table = np.array([[(rows * side).sum(axis=1) for side in (bins, ~bins)] for rows in (old, new)])
    expected = table.sum(axis=0) * table.sum(axis=1, keepdims=True)
    ratios = np.divide(
        table * table.sum(axis=(0, 1)), expected, out=np.ones_like(table), where=table > 0
    )
    return np.asarray((table * np.log(ratios)).sum(axis=(0, 1)))


def _in_words(old: Array, new: Array, is_number: bool) -> str:
    before, now = _shares(old), _shares(new)
    gains = now - before
    for bin_, what in (_EMPTY, "empty"), *([] if is_number else [(_UNKNOWN, "unknown values")]):
        if abs(gains[bin_]) >= gains.clip(0).sum() / 2:
            return (
                f"{now[bin_]:.0%} of its cells are {what}, against {before[bin_]:.0%} in training"
            )
    if not is_number:
        return "its values come in other shares than in training"
    below, above = now[_OUTSIDE[:2]].sum(), now[_OUTSIDE[2:]].sum()
    if below + above >= _LEFT_RANGE:
        side = "outside" if min(below, above) > 0.01 else "below" if below > above else "above"
        return f"{below + above:.0%} of its cells lie {side} the range of training"
    before, now = _shares(old[:_EMPTY]), _shares(new[:_EMPTY])
    ranks = before.cumsum() - before / 2 - 0.5
    shift, spread = now @ ranks, (now - before) @ abs(ranks)
    if abs(shift) >= abs(spread):
        return f"its values are {'higher' if shift > 0 else 'lower'} than in training"
    return f"its values vary {'more' if spread > 0 else 'less'} than in training"
