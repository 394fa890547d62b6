"""The figures that bear on each of the paper's four claims for HECOC."""

import numpy as np
import pandas as pd

from ecoc.evaluation import _statistics as statistics
from ecoc.evaluation._comparison import Comparison
from ecoc.evaluation._paper import CODES

_PROPOSED = "hecoc"


def mean_accuracy(comparison: Comparison) -> pd.DataFrame:
    """Each learner's and code's accuracy under each decoder, averaged over the data sets."""
    summary = comparison.summary()
    means = summary.groupby(["learner", "code", "decoder"], sort=False)["accuracy"].agg(
        lambda scores: scores.mean(skipna=False)
    )
    return means.unstack(sort=False)


def accuracy_standing(comparison: Comparison) -> pd.DataFrame:
    """Claim (a): how HECOC stands among the paper's seven codes, by learner and decoder."""
    rows = {}
    for (learner, decoder), _ in comparison.folds.groupby(["learner", "decoder"], sort=False):
        scores = comparison.select(code=CODES, learner=learner, decoder=decoder).scores()
        scores = statistics.rounded(scores)
        lead = scores[_PROPOSED] - scores.drop(columns=_PROPOSED).max(axis=1)
        row = rows[learner, decoder] = {
            "best_alone": (lead > 0).sum(),
            "best_tied": (lead == 0).sum(),
        }
        complete = scores.dropna(axis=1)
        if _PROPOSED in complete and min(complete.shape) > 1:
            ranking = statistics.friedman(complete)
            behind = ranking.mean_ranks - ranking.mean_ranks[_PROPOSED]
            row["mean_rank"] = ranking.mean_ranks[_PROPOSED]
            row["first"] = behind.index[0]
            row["p_value"] = ranking.p_value
            row["beats"] = " ".join(behind.index[behind >= ranking.critical_difference])
            row["beaten_by"] = " ".join(behind.index[-behind >= ranking.critical_difference])
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["learner", "decoder"])


def code_properties(comparison: Comparison) -> pd.DataFrame:
    """Claims (b), (c) and (d): size, speed, diversity and correction, by learner and code.

    Times and repairs are those under attenuated Hamming, the decoder that a code's distance
    makes a promise about.
    """
    learners = comparison.folds["learner"].unique()
    tables = {
        learner: _against_proposed(comparison.select(learner=learner, decoder="attenuated-hamming"))
        for learner in learners
    }
    return pd.concat(tables, names=["learner", "code"])


def _against_proposed(comparison: Comparison) -> pd.DataFrame:
    table = {"length": comparison.scores("length").mean()}
    for figure in "fit_time", "predict_time":
        seconds = comparison.scores(figure)
        ratios = seconds.div(seconds[_PROPOSED], axis=0)
        table[figure] = np.exp(np.log(ratios).mean())
        table[f"{figure}_slower"] = (ratios > 1).sum()

    q = comparison.scores("yule_q")
    # Means over differing sets could not be compared.
    table["yule_q"], table["q_sets"] = q.dropna().mean(), len(q.dropna())
    table["q_pairs"] = comparison.scores("q_pairs").loc[q.dropna().index].mean()
    table |= dict(statistics.win_tie_loss(-q).loc[_PROPOSED].items())

    distance = comparison.scores("min_distance")
    table["least_distance"], table["most_distance"] = distance.min(), distance.max()
    table["correcting_sets"] = (distance >= 3).sum()
    table["repaired"] = comparison.scores("repaired").dropna().mean()
    return pd.DataFrame(table).loc[q.columns]
