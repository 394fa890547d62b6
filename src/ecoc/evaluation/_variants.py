"""Data sets with a feature that may be a group, which are scored on its known and new values."""

import numpy as np
import pandas as pd

from ecoc.evaluation._format import METHOD, DatasetFacts
from ecoc.evaluation._splits import Split

#: Smaller differences in accuracy do not matter, however sure they are.
_LEAST_DIFFERENCE = 0.03


def with_telling_variants(
    folds: pd.DataFrame, facts: dict[str, DatasetFacts], splits: list[Split]
) -> tuple[pd.DataFrame, dict[str, DatasetFacts]]:
    """Keep the folds of new values where they score clearly worse, and then label both kinds."""
    telling: dict[str, list[str]] = {}
    for data in dict.fromkeys(split.data for split in splits):
        if data.variant_of is None:
            continue
        name, column = data.variant_of
        if _is_clearly_worse(folds[folds["dataset"] == data.name], folds[folds["dataset"] == name]):
            facts[data.name]["ranked"] = name not in telling
            telling.setdefault(name, []).append(column)
        else:
            folds = folds[folds["dataset"] != data.name]
            del facts[data.name]
    names = {name: f"{name} (known {', '.join(columns)})" for name, columns in telling.items()}
    for name, columns in telling.items():
        facts[name]["ranked"] = False
        facts[name]["notes"].append(
            f"These test rows share their {columns[0]!r} with training rows. Rows with a new value "
            "score worse, and rankings use those. For one figure, name it as the group, or in keep."
        )
    folds = folds.replace({"dataset": names}).reset_index(drop=True)
    return folds, {names.get(name, name): one for name, one in facts.items()}


def _is_clearly_worse(new: pd.DataFrame, known: pd.DataFrame) -> bool:
    """Whether any method loses more than twice the standard error of the difference."""
    new, known = (one.groupby(METHOD)["accuracy"].agg(["mean", "sem"]) for one in (new, known))
    error = np.hypot(new["sem"], known["sem"]).fillna(0)
    return bool((known["mean"] - new["mean"] > np.maximum(2 * error, _LEAST_DIFFERENCE)).any())
