"""The tables that set a run of the paper's protocol against the paper's four claims."""

import pandas as pd

from ecoc.evaluation import Comparison, accuracy_standing, code_properties, mean_accuracy
from ecoc.report._text_table import TextTable, formatted, labelled, records


def claim_tables(comparison: Comparison) -> list[TextTable]:
    n_sets = len(comparison.settings["datasets"])
    figures = code_properties(comparison)
    figures["record"] = records(figures).mask(figures.index.isin(["hecoc"], level="code"))
    figures["repaired"] *= 100
    # With spaces in them, the headings can wrap in a narrow terminal.
    accuracy = mean_accuracy(comparison).rename(columns=lambda name: name.replace("-", " "))
    return [
        labelled(
            formatted(100 * accuracy, "{:.2f}"),
            "Claim (a): mean accuracy",
            f"Per cent, over {n_sets} data sets.",
        ),
        _table(
            accuracy_standing(comparison),
            "Claim (a): HECOC among the paper's seven codes",
            f"Of {n_sets} data sets, those on which it is the most accurate, alone and tied. "
            "It beats, or is beaten by, the codes that Nemenyi's test tells from it at 5%.",
            best_alone=("best", "{}"),
            best_tied=("tied", "{}"),
            mean_rank=("rank", "{:.2f}"),
            first=("first", "{}"),
            p_value=("p", "{:.1g}"),
            beats=("beats", "{}"),
            beaten_by=("beaten by", "{}"),
        ),
        _table(
            figures,
            "Claim (b): length and time",
            "Mean length. Times are geometric means of the ratio to HECOC's, and fit includes "
            f"design. Slower counts the sets, of {n_sets}, on which the code takes longer.",
            length=("length", "{:.1f}"),
            fit_time=("fit", "{:.2f}x"),
            fit_time_slower=("slower", "{}"),
            predict_time=("predict", "{:.2f}x"),
            predict_time_slower=("slower", "{}"),
        ),
        _table(
            figures,
            "Claim (c): diversity",
            "Mean Yule's Q, over the sets on which every code has one; lower is more diverse. "
            "HECOC wins a set on which both codes have a Q and its own is lower.",
            yule_q=("Q", "{:.2f}"),
            q_pairs=("pairs", "{:.1f}"),
            q_sets=("sets", "{}"),
            record=("HECOC's win/tie/loss", "{}"),
        ),
        _table(
            figures,
            "Claim (d): error correction",
            "The least and the greatest minimum distance over the sets, and the sets on which it "
            "is the 3 needed to correct an error. Repaired is the share of test rows with a wrong "
            "column that attenuated Hamming still gets right.",
            least_distance=("least", "{:.0f}"),
            most_distance=("greatest", "{:.0f}"),
            correcting_sets=("sets", "{}"),
            repaired=("repaired", "{:.1f}%"),
        ),
    ]


def markdown(tables: list[TextTable]) -> str:
    """Lay out tables that hold no text of a user's."""
    lines = []
    for table in tables:
        rules = ["---"] * table.n_labels + ["---:"] * (table.cells.shape[1] - table.n_labels)
        rows = [table.cells.columns, rules, *table.cells.to_numpy()]
        lines += [f"## {table.title}", "", table.note, ""]
        lines += [f"| {' | '.join(row)} |" for row in rows] + [""]
    return "\n".join(lines)


def _table(figures: pd.DataFrame, title: str, note: str, **columns: tuple[str, str]) -> TextTable:
    """Show the named columns, each under a heading and in a format."""
    figures = figures.reindex(columns=list(columns))
    cells = [formatted(figures[name], form).rename(head) for name, (head, form) in columns.items()]
    return labelled(pd.concat(cells, axis=1), title, note)
