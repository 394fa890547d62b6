"""A comparison's tables. `score` is the figure that has intervals and is ranked and tested."""

import numpy as np
import pandas as pd

from ecoc.evaluation import (
    BASELINE,
    METHOD,
    SCORES,
    Comparison,
    DatasetFacts,
    Ranking,
    is_best,
    score_text,
)
from ecoc.report._text_table import ABSENT, TextTable, formatted, labelled, records

#: More methods than this make a table too wide to read, so they are split into panels.
_MOST_SIDE_BY_SIDE = 10


def dataset_tables(comparison: Comparison, score: str) -> dict[str, list[TextTable]]:
    """Every figure of every method, in two tables for each data set."""
    tables, settings = {}, comparison.settings
    for name, summary in comparison.summary().groupby("dataset", sort=False):
        facts = settings["datasets"][name]
        methods = summary.set_index(METHOD if len(settings["decoders"]) > 1 else METHOD[:2])
        scores = _score_table(name, facts, methods, score, settings["calibrate"])
        tables[name] = [scores, _model_table(name, summary)]
    return tables


def _score_table(
    name: str, facts: DatasetFacts, summary: pd.DataFrame, score: str, calibrated: bool
) -> TextTable:
    cells, best = {}, {}
    has_interval = bool(summary[f"{score}_margin"].notna().any())
    heading = SCORES[score] + " ± t" * has_interval
    cells[heading], best[heading] = _with_margin(summary, score), is_best(summary[score], score)
    if has_interval:
        cells["± NB"] = score_text(summary[f"{score}_corrected"], score)
    for other in _recorded(summary):
        if other != score:
            heading = SCORES[other]
            cells[heading] = score_text(summary[other], other)
            best[heading] = is_best(summary[other], other)
    notes = ["Accuracies and F1 are in per cent."]
    if has_interval:
        notes.append("The 95% intervals are Student's t and Nadeau-Bengio (NB) corrected.")
    if not calibrated and (summary["log_loss"].isna() & summary["accuracy"].notna()).any():
        notes.append("An SVM has a log loss only if calibrated (--calibrate).")
    if untested := facts["untested_classes"]:
        notes.append(f"Classes that no fold tests: {untested:,}.")
    title = "{}: {rows:,} rows, {features:,} features, {classes:,} classes, {protocol}"
    bold = pd.DataFrame({heading: best.get(heading, False) for heading in cells})
    note = " ".join(notes + facts["notes"])
    return labelled(pd.DataFrame(cells), title.format(name, **facts), note, bold)


def _model_table(name: str, summary: pd.DataFrame) -> TextTable:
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


def ranking_table(
    comparison: Comparison, ranking: Ranking, score: str, control: str | None
) -> TextTable:
    methods, ranked = ranking.mean_ranks.index, comparison.ranked()
    if control in comparison.scores(score) and control not in methods:
        control = None  # It failed, which the report must still be able to say.
    wilcoxon, rival = comparison.wilcoxon(score, control=control), control or methods[0]
    assert wilcoxon is not None
    cells = {"mean rank": formatted(ranking.mean_ranks, "{:.2f}")}
    for one in _recorded(comparison.folds):
        means = ranked.scores(one).mean(skipna=False)
        if one == score or means[methods].notna().all():
            cells[SCORES[one]] = score_text(means, one)
    counts = comparison.win_tie_loss(score).xs(rival, level="rival")
    cells["win/tie/loss"] = records(counts).drop(rival)
    for heading, column in ("p", "p_value"), ("Holm p", "p_holm"):
        cells[heading] = formatted(wilcoxon[column].xs(rival, level="rival"), "{:.2g}")
    # The first method is known only from the results, so all pairs count as tested.
    family = "this table's pairs" if control else "all pairs of methods"
    note = (
        f"{verdict(ranking)} The last three columns are against {rival}; p is Wilcoxon's, and "
        f"Holm's corrects it for {family}."
    )
    table = pd.DataFrame(cells).loc[methods].fillna(ABSENT).rename_axis("method")
    return labelled(table, f"Ranking over {ranking.n_datasets} data sets, by {SCORES[score]}", note)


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


def panel_tables(name: str, panel: Comparison, score: str) -> list[TextTable]:
    """The score with a column per method, and each pair's wins, ties, losses and p-value."""
    scores, margins = panel.scores(score), panel.scores(f"{score}_margin")
    cells = scores.apply(lambda means: score_text(means, score, margins[means.name]))
    cells = cells.mask(panel.scores("failed_folds") > 0, "failed").rename_axis("data set")
    note = "Means with 95% t intervals. The best of each data set is in bold."
    note = note if score == "log_loss" else f"Per cent. {note}"
    best = scores.apply(is_best, axis=1, figure=score)
    tables = [labelled(cells, f"{name}: {SCORES[score]}", note, best)]
    if scores.shape[1] > 1:
        pairs = records(panel.win_tie_loss(score)).unstack()
        pairs = pairs.loc[scores.columns, scores.columns].rename_axis("method")
        pairs = pairs.mask(np.eye(len(pairs), dtype=bool), ABSENT)
        note = "Data sets on which the row, as printed, beats, equals and trails the column."
        tables.append(labelled(pairs, f"{name}: win/tie/loss", note))
    if (wilcoxon := panel.wilcoxon(score)) is not None:
        order = wilcoxon.index.unique("method")
        p_values = wilcoxon["p_holm"].unstack().loc[order, order]
        note = (
            "Two-sided p-values of the signed-rank test over the data sets, with Holm's correction "
            "for the pairs of this table. Those under 0.05 are in bold."
        )
        cells = formatted(p_values, "{:.2g}")
        tables.append(labelled(cells, f"{name}: Wilcoxon-Holm", note, p_values < 0.05))
    return tables


def trouble_tables(comparison: Comparison) -> list[TextTable]:
    """The methods that failed, and the columns that did not converge, if there are any."""
    summary = comparison.summary()
    tables = []
    failed = summary[summary["failed_folds"] > 0]
    if len(failed):
        # A fit that fails does so under every decoder, which needs only one line.
        same = ["dataset", "code", "learner", "failed_folds", "error"]
        cells = failed.groupby(same, sort=False)["decoder"].agg(", ".join).reset_index()
        cells = cells[["dataset", *METHOD, "failed_folds", "error"]].astype(str)
        note = "These have no figures for the set, and are left out of the rankings."
        tables.append(TextTable("Failed", note, cells.rename(columns={"failed_folds": "folds"}), 6))
    counts = summary.groupby(["dataset", "code", "learner"], sort=False)[["unconverged"]].max()
    if len(counts := counts[counts["unconverged"] > 0]):
        cells = formatted(counts, "{:,.0f}").set_axis(["columns"], axis=1)
        note = (
            "Summed over folds. They stopped at the learner's max_iter, and were used as they were."
        )
        tables.append(labelled(cells, "Columns that did not converge", note))
    return tables


def settings_lines(comparison: Comparison) -> list[str]:
    settings = comparison.settings
    versions = ", ".join(" ".join(pair) for pair in settings["versions"].items())
    steps = {
        f"a {settings['metric']} metric learned": settings["metric"],
        "C and gamma tuned": settings["tune"],
        "probabilities calibrated": settings["calibrate"],
    }
    taken = ", ".join(step for step, is_taken in steps.items() if is_taken)
    protocol = f"in each training fold: {taken}" if taken else "no tuning"
    definitions = {
        "Code": settings["codes"],
        "Learner": settings["learners"],
        "Decoder": settings["decoder_definitions"],
    }
    lines = [f"Seed {settings['seed']}, repeats {settings['repeats']}, {protocol}. {versions}."]
    for kind, named in definitions.items():
        lines += [f"{kind} {name}: {text}" for name, text in named.items()]
    for name, facts in settings["datasets"].items():
        lines += [f"{name}: {guess}" for guess in facts["guesses"]]
    return lines


def _recorded(figures: pd.DataFrame) -> list[str]:
    return [score for score in SCORES if figures[score].notna().any()]


def _with_margin(summary: pd.DataFrame, score: str) -> pd.Series:
    text = score_text(summary[score], score, summary[f"{score}_margin"])
    return text.mask(summary["failed_folds"] > 0, "failed")


def _count(mean: float) -> str:
    return f"{mean:,.1f}".removesuffix(".0")


def _seconds(seconds: float) -> str:
    return f"{seconds:.4f}" if seconds < 1 else f"{seconds:,.2f}"
