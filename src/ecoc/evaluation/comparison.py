"""The result of a comparison: every fold's figures, and what follows from them."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ecoc._output import FilePath, atomic_write, spreadsheet_safe
from ecoc.evaluation import statistics
from ecoc.evaluation.store import claim_folder

FORMAT_VERSION = 1
#: What stands in the code and decoder columns for a model that has neither.
BASELINE, NO_DECODER = "(baseline)", "(none)"

METHOD = ["code", "learner", "decoder"]
SCORES = ["accuracy", "balanced_accuracy"]
_AVERAGED = [
    *SCORES,
    "length",
    "min_distance",
    "fit_time",
    "predict_time",
    "yule_q",
    "q_pairs",
    "repaired",
]
FIGURES = [*_AVERAGED, "unconverged"]
COLUMNS = ["dataset", *METHOD, "fold", "repeat", "n_test", *FIGURES, "tuned", "status", "error"]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `compare` returns.

    Attributes
    ----------
    folds : DataFrame
        A row for each data set, code, learner, decoder and fold.
    settings : dict
        The seed, the options, each data set's size and digest, and the packages' versions.
    """

    folds: pd.DataFrame = field(repr=False)
    settings: dict[str, Any]

    def select(self, **wanted: Any) -> Self:
        """Keep folds with these values, as in ``select(learner="svm", code=["ovo", "ova"])``."""
        folds = self.folds
        for column, values in wanted.items():
            folds = folds[folds[column].isin(np.atleast_1d(values))]
        if folds.empty:
            raise ValueError(f"No fold has {wanted}.")
        return replace(self, folds=folds)

    def summary(self) -> pd.DataFrame:
        """Return the means over folds, in a row for each data set and method.

        ``accuracy_margin`` is half the width of the 95% t interval, and ``accuracy_corrected``
        of Nadeau and Bengio's; balanced accuracy has the same. A method that failed in any fold
        has no figures for that set, since the folds that it survived may be the easy ones.
        """
        folds = self.folds.assign(failed=self.folds["status"] == "failed")
        groups = folds.groupby(["dataset", *METHOD], sort=False)
        table = groups[_AVERAGED].mean()
        n_scores = groups.size().to_numpy()
        n_folds = n_scores / groups["repeat"].nunique().to_numpy()
        for score in SCORES:
            spread = groups[score].std().to_numpy()
            table[f"{score}_margin"] = statistics.t_margin(spread, n_scores)
            table[f"{score}_corrected"] = statistics.corrected_margin(spread, n_scores, n_folds)
        table["unconverged"] = groups["unconverged"].sum()
        table[groups["failed"].any()] = np.nan
        table["failed_folds"] = groups["failed"].sum()
        table["error"] = groups["error"].max()
        return table.reset_index()

    def scores(self, figure: str = "accuracy") -> pd.DataFrame:
        """Return a column of `summary` with a row per data set and a column per method."""
        summary = self.summary()
        summary["method"] = _method_names(summary)
        table = summary.pivot(index="dataset", columns="method", values=figure)
        return table.loc[summary["dataset"].unique(), summary["method"].unique()]

    def win_tie_loss(self, figure: str = "accuracy") -> pd.DataFrame:
        """Count the data sets on which each method's figure is above, at and below each other's."""
        return statistics.win_tie_loss(self.scores(figure))

    def ranking(
        self, figure: str = "accuracy", *, alpha: float = 0.05
    ) -> statistics.Ranking | None:
        """Return Friedman's and Nemenyi's tests, with one block per data set.

        Methods that failed anywhere are left out. With under two sets or methods, return None.
        """
        scores = self.scores(figure).dropna(axis=1)
        return statistics.friedman(scores, alpha=alpha) if min(scores.shape) > 1 else None

    def save(self, folder: FilePath) -> None:
        """Write ``comparison.json``, which `load` reads, ``folds.csv`` and ``summary.csv``."""
        path = claim_folder(folder)
        cells = self.folds.astype(object).where(self.folds.notna(), None)
        content = {
            "format_version": FORMAT_VERSION,
            "settings": self.settings,
            "folds": cells.to_dict("list"),
        }
        with atomic_write(path / "comparison.json", text=True) as file:
            file.write(json.dumps(content))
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
                return cls(folds_table(content["folds"]), dict(content["settings"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged, or is not a comparison.") from error
        raise ValueError(f"{path} was written by a later release. Upgrade ecoc to open it.")


def folds_table(rows: Any) -> pd.DataFrame:
    """Give rows of figures every column, in order, with NaN or "" for what is absent."""
    table = pd.DataFrame(rows).reindex(columns=COLUMNS)
    for text in "tuned", "error":
        table[text] = table[text].astype(object).where(table[text].notna(), "").astype(str)
    table["status"] = np.where(table["error"] == "", "ok", "failed")
    return table.astype(dict.fromkeys(FIGURES, float))


def _method_names(summary: pd.DataFrame) -> pd.Series:
    """Name each row's method by the parts in which the methods differ."""
    coded = summary["code"] != BASELINE
    parts = [part for part in METHOD if summary.loc[coded, part].nunique() > 1] or ["code"]
    names = pd.Series(map(", ".join, summary[parts].to_numpy()), summary.index)
    return names.where(coded, summary["learner"] + " " + BASELINE)
