"""A table model and its figures, as lines for a terminal and as JSON."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd
from rich.cells import cell_len

from ecoc._output import printable
from ecoc._wording import counted

if TYPE_CHECKING:
    from ecoc.tabular import Assessment, TableModel

_N_COLUMNS_NAMED = 5


def model_lines(model: "TableModel") -> Iterator[str]:
    """Yield what a model was trained on, what was chosen, and its held-out figures."""
    rows = counted(int(model.class_counts_.sum()), "row")
    features = counted(model.n_features_in_, "feature")
    yield f"Trained on {rows}, {features} and {len(model.classes_):,} classes."
    settings = model.settings_
    others = settings.pop("averaged with", None)
    yield "Settings: " + ", ".join(f"{name} {value}" for name, value in settings.items())
    if others is not None:
        yield f"  averaged with {others}"
    if (importances := model.importances_) is not None and len(importances) > 1:
        top = importances.iloc[:_N_COLUMNS_NAMED]
        shares = [f"{name} {_percent(share)}" for name, share in top.items() if share >= 0.001]
        yield "Columns that matter most: " + (", ".join(shares) or "none stands out")
    if (found := model.assessment_) is None:
        yield "Held-out accuracy: unknown, as no class has a row to spare."
        return
    for part in filter(None, (found, found.new_values)):
        yield from _headline(part, "Held-out accuracy", f" by {part.method}")
    if found.new_values is not None:
        yield (
            "If the rows to come will have new values, go by the lower figure, and fit again "
            "with that column as the --group."
        )
    yield from _confusions(found)


def evaluation_lines(found: "Assessment") -> Iterator[str]:
    """Yield all the figures of `TableModel.evaluate`."""
    yield from found.notes
    yield from _headline(found, "Accuracy", "")
    yield f"Macro F1: {found.macro_f1:.4f}"
    yield f"Log loss: {found.log_loss:.4f}"
    yield ""
    by_class = found.by_class.dropna(subset="f1")
    cells = by_class.map(lambda share: "-" if pd.isna(share) else f"{share:.3f}")
    yield from _aligned(cells.assign(count=by_class["count"].map("{:,}".format)).reset_index())
    yield ""
    yield from _confusions(found)
    if found.drift is None:
        yield "Drift: unknown, as the model holds no profile of its training columns."
    else:
        drifted = [name for name, column in found.drift.items() if column["drifted"]]
        distances = [f"{name} {found.drift[name]['distance']:.2f}" for name in drifted]
        yield "Drift, from 0 to 1: " + ", ".join(distances) if drifted else "Drift: none found."


def model_json(model: "TableModel") -> dict[str, object]:
    """Return the keys of `Assessment.to_dict`, and beside them those that describe the model."""
    figures = {"accuracy": None} if model.assessment_ is None else model.assessment_.to_dict()
    return figures | {
        "notes": model.notes_,
        "n_training_rows": int(model.class_counts_.sum()),
        "n_features": model.n_features_in_,
        "settings": model.settings_,
        "importances": None if model.importances_ is None else model.importances_.to_dict(),
    }


def rows_in_words(found: "Assessment") -> str:
    rows = counted(found.n_rows, "row" if found.weighted_confusion is None else "weighted row")
    if found.n_groups is None:
        return rows
    if found.only_copies:
        return f"{rows} ({found.n_groups:,} distinct)"
    return f"{rows} in {counted(found.n_groups, 'group')}"


def _headline(found: "Assessment", title: str, how: str) -> Iterator[str]:
    (low, high), scope = found.interval, f" on {found.scope}" if found.scope else ""
    yield f"{title}{scope}: {found.accuracy:.4f} (95% interval {low:.3f} to {high:.3f})"
    yield f"Balanced accuracy{scope}: {found.balanced_accuracy:.4f}"
    yield (
        f"Measured on {rows_in_words(found)}{how}; "
        f"always answering the largest class scores {found.baseline:.4f}."
    )


def _confusions(found: "Assessment") -> Iterator[str]:
    if pairs := found.confused_pairs():
        yield f"Most confused on {found.scope}:" if found.scope else "Most confused:"
    for true, answered, count in pairs:
        tested = counted(int(found.confusion[true].sum()), "row")
        yield f"  {found.labels[true]} taken for {found.labels[answered]}: {count:,} of {tested}"


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else f"{share:.1%}"


def _aligned(table: pd.DataFrame) -> Iterator[str]:
    """Set the first column to the left and the others to the right."""
    lines = [list(table), *table.map(printable).to_numpy().tolist()]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        padded = map(str.rjust, cells, widths[1:])
        yield "  ".join([name + " " * (widths[0] - cell_len(name)), *padded])
