"""A comparison's tables as text, which the terminal, LaTeX and HTML then only lay out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ecoc.evaluation import Comparison
from ecoc.evaluation.comparison import BASELINE, METHOD, SCORES
from ecoc.evaluation.statistics import Ranking, rounded

#: More methods than this make a table too wide to read, so they are split into panels.
_MOST_SIDE_BY_SIDE = 10
_ABSENT = "-"


@dataclass(frozen=True, eq=False)
class Sheet:
    title: str
    note: str
    #: Strings. The first `n_labels` columns name the row, and the others hold figures.
    cells: pd.DataFrame
    n_labels: int = 1
    #: The (row, column) positions to set in bold.
    best: set[tuple[int, int]] = field(default_factory=set)

    def rows(self) -> Iterator[list[tuple[str, bool]]]:
        """Yield each row's cells, with whether each is bold."""
        for i, row in enumerate(self.cells.to_numpy()):
            yield [(cell, (i, j) in self.best) for j, cell in enumerate(row)]


def formatted(values: Any, pattern: str | Callable[[Any], str]) -> Any:
    """Turn a Series or a DataFrame into strings, with a dash for what is undefined."""
    write = pattern.format if isinstance(pattern, str) else pattern
    return values.map(lambda value: _ABSENT if pd.isna(value) else write(value)).astype(str)


def labelled(cells: pd.DataFrame, title: str, note: str, best: Any = None) -> Sheet:
    """Make a sheet whose labels are the index of `cells`; `best` is a mask of the same shape."""
    n_labels = cells.index.nlevels
    bold = [] if best is None else np.argwhere(np.asarray(best)).tolist()
    table = cells.reset_index(allow_duplicates=True)
    return Sheet(title, note, table, n_labels, {(i, j + n_labels) for i, j in bold})


def records(counts: pd.DataFrame) -> pd.Series:
    """Write wins, ties and losses as ``5/1/3``."""
    wins, ties, losses = (counts[name].astype(str) for name in ("win", "tie", "loss"))
    return wins + "/" + ties + "/" + losses


def dataset_sheets(comparison: Comparison) -> dict[str, list[Sheet]]:
    """Every figure of every method, in two sheets for each data set."""
    sheets = {}
    for name, summary in comparison.summary().groupby("dataset", sort=False):
        facts = comparison.settings["datasets"][name]
        sheets[name] = [_accuracy_sheet(name, facts, summary), _model_sheet(name, summary)]
    return sheets


def _accuracy_sheet(name: str, facts: dict[str, Any], summary: pd.DataFrame) -> Sheet:
    summary = summary.set_index(METHOD)
    columns = []
    for score in SCORES:
        columns.append(_with_margin(summary[score], summary[f"{score}_margin"]))
        columns.append(formatted(100 * summary[f"{score}_corrected"], "{:.2f}"))
    headings = ["accuracy ± t", "± NB", "balanced ± t", "± NB"]
    cells = pd.concat(columns, axis=1).set_axis(headings, axis=1)
    best = np.zeros(cells.shape, dtype=bool)
    best[:, 0], best[:, 2] = _highest(summary["accuracy"]), _highest(summary["balanced_accuracy"])
    title = "{}: {rows:,} rows, {features:,} features, {classes:,} classes, {folds} folds"
    note = "Per cent, with the 95% t interval and the Nadeau-Bengio (NB) corrected one."
    if untested := facts["untested_classes"]:
        note += f" Classes of one row ({untested}) are trained on in every fold and never tested."
    return labelled(cells, title.format(name, **facts), note, best)


def _model_sheet(name: str, summary: pd.DataFrame) -> Sheet:
    models = summary.groupby(["code", "learner"], sort=False).first()
    cells = {
        "length": formatted(models["length"], _count),
        "distance": formatted(models["min_distance"], _count),
        "fit s": formatted(models["fit_time"], _seconds),
        "predict s": formatted(models["predict_time"], _seconds),
        "Q": formatted(models["yule_q"], "{:.2f}"),
        "Q pairs": formatted(models["q_pairs"], _count),
    }
    note = (
        "Means over folds. Times are on one thread, with the first decoder. Q is Yule's, over the "
        "pairs of columns on which it is defined; lower is more diverse."
    )
    return labelled(pd.DataFrame(cells), f"{name}: the fitted models", note)


def ranking_sheet(comparison: Comparison, ranking: Ranking) -> Sheet:
    methods = ranking.mean_ranks.index
    against_first = comparison.win_tie_loss().xs(methods[0], level="rival")
    cells = {
        "mean rank": formatted(ranking.mean_ranks, "{:.2f}"),
        "accuracy": formatted(100 * comparison.scores().mean(), "{:.2f}"),
        "balanced": formatted(100 * comparison.scores("balanced_accuracy").mean(), "{:.2f}"),
        "win/tie/loss": records(against_first).mask(against_first.index == methods[0], _ABSENT),
    }
    note = f"{verdict(ranking)} Win/tie/loss is against the first method."
    table = pd.DataFrame(cells).loc[methods].rename_axis("method")
    return labelled(table, f"Ranking over {ranking.n_datasets} data sets", note)


def verdict(ranking: Ranking) -> str:
    found = "differ" if ranking.p_value < ranking.alpha else "are not shown to differ"
    return (
        f"Friedman: chi-square {ranking.chi_square:.2f}, F {ranking.f_statistic:.2f}, "
        f"p = {ranking.p_value:.2g}, so the methods {found}. Nemenyi's critical difference in "
        f"mean rank is {ranking.critical_difference:.2f} at the {ranking.alpha:.0%} level."
    )


def panels(comparison: Comparison) -> dict[str, Comparison]:
    """Split the methods into groups few enough to stand side by side, each with the baselines."""
    folds = comparison.folds
    is_baseline = folds["code"] == BASELINE
    if len(folds[METHOD].drop_duplicates()) <= _MOST_SIDE_BY_SIDE:
        return {"All methods": comparison}
    compared = folds.loc[~is_baseline, METHOD].nunique().idxmax()
    held = [part for part in METHOD if part != compared]
    return {
        ", ".join(names): Comparison(pd.concat([rows, folds[is_baseline]]), comparison.settings)
        for names, rows in folds[~is_baseline].groupby(held, sort=False)
    }


def panel_sheets(name: str, panel: Comparison) -> list[Sheet]:
    """Accuracy with a column per method, and each pair's wins, ties and losses."""
    scores = panel.scores()
    cells = _with_margin(scores, panel.scores("accuracy_margin"))
    note = "Per cent, with the 95% t interval. The best of each data set is in bold."
    best = scores.apply(_highest, axis=1)
    accuracy = labelled(cells.rename_axis("data set"), f"{name}: accuracy", note, best)
    if scores.shape[1] == 1:
        return [accuracy]
    pairs = records(panel.win_tie_loss()).unstack().loc[scores.columns, scores.columns]
    pairs = pairs.mask(np.eye(len(pairs), dtype=bool), _ABSENT).rename_axis("method")
    note = "Data sets on which the row's accuracy, as printed, is above, at and below the column's."
    return [accuracy, labelled(pairs, f"{name}: win/tie/loss", note)]


def trouble_sheets(comparison: Comparison) -> list[Sheet]:
    """The methods that failed, and the columns that did not converge, if there are any."""
    summary = comparison.summary()
    sheets = []
    failed = summary[summary["failed_folds"] > 0]
    if len(failed):
        # A fit that fails does so under every decoder, which needs only one line.
        same = ["dataset", "code", "learner", "failed_folds", "error"]
        cells = failed.groupby(same, sort=False)["decoder"].agg(", ".join).reset_index()
        cells = cells[["dataset", *METHOD, "failed_folds", "error"]].astype(str)
        note = "These have no figures for the set, and are left out of the rankings."
        sheets.append(Sheet("Failed", note, cells.rename(columns={"failed_folds": "folds"}), 6))
    counts = summary.groupby(["dataset", "code", "learner"], sort=False)[["unconverged"]].max()
    if len(counts := counts[counts["unconverged"] > 0]):
        cells = formatted(counts, "{:,.0f}").set_axis(["columns"], axis=1)
        note = (
            "Summed over folds. They stopped at the learner's max_iter, and were used as they were."
        )
        sheets.append(labelled(cells, "Columns that did not converge", note))
    return sheets


def settings_lines(comparison: Comparison) -> list[str]:
    settings = comparison.settings
    versions = ", ".join(" ".join(pair) for pair in settings["versions"].items())
    tuning = "C and gamma tuned in each training fold" if settings["tune"] else "no tuning"
    return [
        f"Seed {settings['seed']}, repeats {settings['repeats']}, {tuning}. {versions}.",
        *(f"Code {name}: {text}" for name, text in settings["codes"].items()),
        *(f"Learner {name}: {text}" for name, text in settings["learners"].items()),
        f"Decoders: {', '.join(settings['decoders'])}",
    ]


def _with_margin(means: Any, margins: Any) -> Any:
    text = formatted(100 * rounded(means), "{:.2f}") + formatted(100 * margins, " ± {:.2f}")
    return text.mask(means.isna(), "failed")


def _highest(scores: pd.Series) -> pd.Series:
    return rounded(scores) == rounded(scores.max())


def _count(mean: float) -> str:
    return f"{mean:,.1f}".removesuffix(".0")


def _seconds(seconds: float) -> str:
    return f"{seconds:.4f}" if seconds < 1 else f"{seconds:,.2f}"
