"""Intervals over folds, and tests over data sets."""

from dataclasses import dataclass
from itertools import combinations, permutations
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import stats

from ecoc._typing import Array

Scores = TypeVar("Scores", Array, pd.Series, pd.DataFrame, float)

_MOST_ENUMERATED = 13


def rounded(scores: Scores) -> Scores:
    """Round to 0.01 of a percentage point. Scores are printed so, and tie if they print alike."""
    return np.round(scores, 4)


def t_margin(deviation: Array, n_scores: Array) -> Array:
    """Half the width of the 95% t interval of a mean of `n_scores` independent scores."""
    return stats.t.ppf(0.975, n_scores - 1) * deviation / np.sqrt(n_scores)


def corrected_margin(deviation: Array, n_scores: Array, test_over_train: Array) -> Array:
    """`t_margin` widened for the overlap of the training sets (Nadeau and Bengio, 2003)."""
    return t_margin(deviation, n_scores) * np.sqrt(1 + n_scores * test_over_train)


def win_tie_loss(scores: pd.DataFrame) -> pd.DataFrame:
    """Count the rows on which each column of `scores` beats, equals and trails each other one.

    The result is indexed by (method, rival). A row counts only where both have a score.
    """
    values = rounded(scores.to_numpy(dtype=float))
    differences = values[:, :, None] - values[:, None, :]
    counts = {"win": differences > 0, "tie": differences == 0, "loss": differences < 0}
    pairs = pd.MultiIndex.from_product([scores.columns] * 2, names=["method", "rival"])
    return pd.DataFrame({name: hits.sum(axis=0).ravel() for name, hits in counts.items()}, pairs)


def wilcoxon_holm(scores: pd.DataFrame, control: str | None = None) -> pd.DataFrame:
    """Test every pair of columns, or each with a `control`, by Wilcoxon's two-sided test.

    The result is indexed by (method, rival), with each pair in both orders. ``p_holm`` is the
    p-value under Holm's (1979) correction for the number of pairs.
    """
    pairs = [pair for pair in combinations(scores.columns, 2) if control in (None, *pair)]
    values = {name: rounded(column.to_numpy()) for name, column in scores.items()}
    # Rounded again, so that equal differences tie in spite of floating point.
    tests = [_signed_rank(rounded(values[a] - values[b])) for a, b in pairs]
    table = pd.DataFrame(tests, columns=["statistic", "p_value"], dtype=float)
    rising = table["p_value"].sort_values()
    table["p_holm"] = (rising * np.arange(len(pairs), 0, -1)).cummax().clip(upper=1)
    both = [*pairs, *((b, a) for a, b in pairs)]
    index = pd.MultiIndex.from_tuples(both, names=["method", "rival"])
    order = [pair for pair in permutations(scores.columns, 2) if control in (None, *pair)]
    return pd.concat([table, table]).set_axis(index).reindex(order)


def _signed_rank(differences: Array) -> tuple[float, float]:
    """Return the statistic and p-value of ``scipy.stats.wilcoxon(differences)``."""
    nonzero = differences[differences != 0]
    if len(differences) > _MOST_ENUMERATED and len(nonzero):
        return tuple(stats.wilcoxon(differences))
    # With so few, and ties, SciPy tries every pattern of signs too, but takes a second a pair.
    ranks = stats.rankdata(abs(nonzero))
    statistic = min(ranks[nonzero > 0].sum(), ranks[nonzero < 0].sum())
    is_positive = (np.arange(2 ** len(ranks))[:, None] >> np.arange(len(ranks))) & 1
    return statistic, min(1.0, 2 * np.mean(is_positive @ ranks <= statistic))


@dataclass(frozen=True, eq=False)
class Ranking:
    """Friedman's test and Nemenyi's critical difference, as Demšar (2006) gives them."""

    #: Each method's mean rank, best first. The best possible is 1.
    mean_ranks: pd.Series
    n_datasets: int
    #: Friedman's statistic, without a correction for ties.
    chi_square: float
    #: Iman and Davenport's form of it, from which the p-value comes.
    f_statistic: float
    p_value: float
    alpha: float
    #: Two methods differ at level `alpha` if their mean ranks are at least this far apart.
    critical_difference: float

    def groups(self) -> list[tuple[int, int]]:
        """The first and last positions of each longest run of methods that do not differ."""
        ranks = self.mean_ranks.to_numpy()
        lasts = np.searchsorted(ranks, ranks + self.critical_difference) - 1
        longest = np.diff(lasts, prepend=0) > 0
        return [(i, int(last)) for i, last in enumerate(lasts) if longest[i] and last > i]


def friedman(scores: pd.DataFrame, *, alpha: float = 0.05) -> Ranking:
    """Rank the methods (columns) within each data set (row); a higher score is better."""
    n, k = scores.shape
    if n < 2 or k < 2 or scores.isna().any(axis=None):
        raise ValueError("Friedman's test needs the scores of 2 or more methods on 2 or more sets.")
    means = rounded(scores).rank(axis=1, ascending=False).mean()
    chi_square = 12 * n / (k * (k + 1)) * ((means - (k + 1) / 2) ** 2).sum()
    slack = n * (k - 1) - chi_square  # Zero when every set ranks the methods alike.
    f_statistic = (n - 1) * chi_square / slack if slack > 1e-9 else np.inf
    # There F is infinite, but the chance of such agreement is known exactly, and is not zero.
    least_p_value = np.exp((1 - n) * np.log(np.arange(1, k + 1)).sum())
    q = stats.studentized_range.ppf(1 - alpha, k, np.inf) / np.sqrt(2)
    return Ranking(
        mean_ranks=means.sort_values(kind="stable"),
        n_datasets=n,
        chi_square=float(chi_square),
        f_statistic=float(f_statistic),
        p_value=float(max(stats.f.sf(f_statistic, k - 1, (k - 1) * (n - 1)), least_p_value)),
        alpha=alpha,
        critical_difference=float(q * np.sqrt(k * (k + 1) / (6 * n))),
    )
