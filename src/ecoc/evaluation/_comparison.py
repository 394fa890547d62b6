"""The result of a comparison: every fold's figures, and what follows from them."""

import html
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ecoc._output import FilePath, atomic_write, spreadsheet_safe
from ecoc._wording import listed
from ecoc.evaluation import _statistics as statistics
from ecoc.evaluation._folder import results_folder
from ecoc.evaluation._format import (
    COLUMNS,
    FIGURES,
    FORMAT_VERSION,
    METHOD,
    Settings,
    checked_content,
)

#: What stands in the code and decoder columns for a model that has neither.
BASELINE, NO_DECODER = "(baseline)", "(none)"

#: The figures that judge a method's answers, and what tables call them.
SCORES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "macro_f1": "macro F1",
    "log_loss": "log loss",
}
_LOWER_IS_BETTER = {"log_loss", "length", "fit_time", "predict_time", "yule_q"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns. It prints, and shows in Jupyter, as a table of the mean scores.

    Attributes
    ----------
    folds : DataFrame
        A row for each data set, code, learner, decoder and fold.
    settings : dict
        The seed, the options, each data set's size and digest, and the packages' versions.
    """

    folds: pd.DataFrame
    settings: Settings

    def select(self, **wanted: object) -> Self:
        """Keep folds with these values, as in ``select(learner="svm", code=["ovo", "ova"])``."""
        folds = self.folds
        for column, values in wanted.items():
            folds = folds[folds[column].isin(np.ravel(np.asarray(values)))]
        if folds.empty:
            raise ValueError(f"No fold has {wanted}.")
        return replace(self, folds=folds)

    def ranked(self) -> Self:
        """Keep the data sets that the tests count: of one that is listed twice, its new values."""
        twice = [name for name, facts in self.settings["datasets"].items() if not facts["ranked"]]
        once = self.folds[~self.folds["dataset"].isin(twice)]
        return replace(self, folds=once) if len(once) else self

    def summary(self) -> pd.DataFrame:
        """Return the means over folds, in a row for each data set and method.

        ``accuracy_margin`` is half the width of the 95% t interval, and ``accuracy_corrected``
        of Nadeau and Bengio's; the other scores have the same. A method that failed in any fold
        has no figures for that set, since the folds that it survived may be the easy ones.
        """
        folds = self.folds.assign(failed=self.folds["status"] == "failed")
        methods = folds.groupby(["dataset", *METHOD], sort=False)
        table = methods[[name for name in FIGURES if name != "unconverged"]].mean()
        n_scores = methods.size()
        # Format 1 has no n_train, but always has k folds.
        of_k_folds = 1 / (n_scores / methods["repeat"].nunique() - 1)
        test_over_train = (methods["n_test"].mean() / methods["n_train"].mean()).fillna(of_k_folds)
        for score in SCORES:
            spread = methods[score].std()
            table[f"{score}_margin"] = statistics.t_margin(spread, n_scores)
            corrected = statistics.corrected_margin(spread, n_scores, test_over_train)
            table[f"{score}_corrected"] = corrected
        table["unconverged"] = methods["unconverged"].sum()
        table[methods["failed"].any()] = np.nan
        table["failed_folds"] = methods["failed"].sum()
        table["error"] = methods["error"].max()
        return table.reset_index()

    def scores(self, figure: str = "accuracy") -> pd.DataFrame:
        """Return a column of `summary` with a row per data set and a column per method."""
        summary = self.summary()
        if figure not in summary:
            raise ValueError(f"Unknown figure {figure!r}. Choose from {', '.join(FIGURES)}.")
        summary["method"] = _method_names(summary)
        table = summary.pivot(index="dataset", columns="method", values=figure)
        return table.loc[summary["dataset"].unique(), summary["method"].unique()]

    def win_tie_loss(self, figure: str = "accuracy") -> pd.DataFrame:
        """Count the data sets on which each method beats, equals and trails each other one.

        Here and in the tests, less is better for log loss, length, times and Yule's Q.
        """
        return statistics.win_tie_loss(merits(self.ranked().scores(figure), figure))

    def ranking(
        self, figure: str = "accuracy", *, alpha: float = 0.05
    ) -> statistics.Ranking | None:
        """Return Friedman's and Nemenyi's tests, with one block per data set.

        Methods that lack the figure anywhere are left out. With under two sets or methods, return
        None.
        """
        scores = merits(self.ranked().scores(figure), figure).dropna(axis=1)
        return statistics.friedman(scores, alpha=alpha) if min(scores.shape) > 1 else None

    def wilcoxon(
        self, figure: str = "accuracy", *, control: str | None = None
    ) -> pd.DataFrame | None:
        """Return Wilcoxon's signed-rank test over the data sets, for each (method, rival).

        The columns are ``statistic``, ``p_value`` and ``p_holm``, which has Holm's correction for
        all the pairs, or for those with the method `control`. Methods are left out, or None is
        returned, as in `ranking`.
        """
        scores = self.ranked().scores(figure).dropna(axis=1)
        if control not in (None, *scores.columns):
            raise ValueError(
                f"The control {control!r} is not among the methods that have a {figure} on every "
                f"data set: {listed(scores.columns, 50)}."
            )
        return statistics.wilcoxon_holm(scores, control) if min(scores.shape) > 1 else None

    def save(self, folder: FilePath) -> None:
        """Write ``comparison.json``, which `load` reads, ``folds.csv`` and ``summary.csv``."""
        cells = self.folds.astype(object).where(self.folds.notna(), None).to_dict("list")
        text = json.dumps(
            {"format_version": FORMAT_VERSION, "settings": self.settings, "folds": cells}
        )
        try:
            checked_content(json.loads(text))
        except ValueError as error:
            raise ValueError(f"This comparison could not be opened again: {error}.") from None
        path = results_folder(folder)
        with atomic_write(path / "comparison.json", text=True) as file:
            file.write(text)
        for name, table in ("folds", self.folds), ("summary", self.summary()):
            with atomic_write(path / f"{name}.csv", text=True) as file:
                table.map(spreadsheet_safe).to_csv(file, index=False)

    @classmethod
    def load(cls, folder: FilePath) -> Self:
        """Open the results folder of this or any earlier release."""
        path = Path(folder) / "comparison.json"
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] <= FORMAT_VERSION:
                folds, settings = checked_content(content)
                return cls(folds_table(folds), settings)
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"{path} is damaged, or is not a comparison: {error}.") from error
        raise ValueError(f"{path} was written by a later release. Upgrade ecoc to open it.")

    def __repr__(self) -> str:
        most = pd.get_option("display.max_rows")
        table = self._overview().to_string(max_rows=most, max_colwidth=50)
        return "\n".join([table, *self._captions()])

    def _repr_html_(self) -> str:
        cells = self._overview()
        scores = self.summary().set_index(cells.index).groupby(level="dataset")
        styles = pd.DataFrame("", cells.index, cells.columns)
        for score in (score for score in SCORES if SCORES[score] in cells):
            best = scores[score].transform(is_best, score).astype(bool)
            styles[SCORES[score]] = np.where(best, "font-weight: bold; ", "")
            styles[SCORES[score]] += "white-space: nowrap"
        styled = cells.style.apply(lambda _: styles, axis=None).format(escape="html")
        styled.format_index(escape="html").set_caption(html.escape(" ".join(self._captions())))
        styled.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')  # A $ is no formula.
        return str(styled.to_html(max_rows=pd.get_option("display.max_rows")))

    def _captions(self) -> list[str]:
        facts = self.settings["datasets"]
        shown = (name for name in self.folds["dataset"].unique() if name in facts)
        notes = (f"{name}: {note}" for name in shown for note in facts[name]["notes"])
        return [
            "Means over folds, with 95% t intervals. Accuracies and F1 are in per cent.",
            *notes,
        ]

    def _overview(self) -> pd.DataFrame:
        summary = self.summary()
        summary = summary.set_index(["dataset", _method_names(summary).rename("method")])
        cells = {
            heading: score_text(summary[score], score, summary[f"{score}_margin"])
            for score, heading in SCORES.items()
            if score == "accuracy" or summary[score].notna().any()
        }
        cells["length"] = summary["length"].map("{:.4g}".format, na_action="ignore")
        cells["fit s"] = summary["fit_time"].map("{:.3f}".format, na_action="ignore")
        if summary["failed_folds"].any():
            cells["error"] = summary["error"]
        return pd.DataFrame(cells).astype(object).fillna("-")


def merits(values: statistics.Scores, figure: str) -> statistics.Scores:
    """Turn a figure's values so that more is better."""
    return -values if figure in _LOWER_IS_BETTER else values


def is_best(values: pd.Series, figure: str) -> pd.Series:
    rounded = statistics.rounded(merits(values, figure))
    return (rounded == rounded.max()) & (rounded.count() > 1)


def score_text(values: pd.Series, score: str, margins: pd.Series | None = None) -> pd.Series:
    """Write scores to the digits at which they tie: log loss as it is, the others in per cent."""
    unit, digits = (1, 4) if score == "log_loss" else (100, 2)
    texts = (unit * statistics.rounded(values)).map(f"{{:.{digits}f}}".format)
    if margins is not None:
        texts += (unit * margins).map(f" ± {{:.{digits}f}}".format).where(margins.notna(), "")
    return texts.where(values.notna(), "-")


def folds_table(rows: Any) -> pd.DataFrame:
    """Give rows of figures every column, in order, with NaN or "" for what is absent."""
    table = pd.DataFrame(rows).reindex(columns=list(COLUMNS))
    for text in "tuned", "error":
        table[text] = table[text].astype(object).where(table[text].notna(), "").astype(str)
    table["status"] = np.where(table["error"] == "", "ok", "failed")
    return table.astype(dict.fromkeys(["n_train", *FIGURES], float))


def _method_names(summary: pd.DataFrame) -> pd.Series:
    """Name each row's method by the parts in which the methods differ."""
    coded = summary["code"] != BASELINE
    parts = [part for part in METHOD if summary.loc[coded, part].nunique() > 1] or ["code"]
    names = pd.Series(map(", ".join, summary[parts].to_numpy()), summary.index)
    return names.where(coded, summary["learner"] + " " + BASELINE)
