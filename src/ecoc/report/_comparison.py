"""A comparison in the terminal, and as a page, LaTeX tables and diagrams."""

import io
from itertools import chain
from pathlib import Path

from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ecoc._output import FilePath, atomic_write, printable
from ecoc.evaluation import SCORES, Comparison, results_folder
from ecoc.report import _comparison_tables as tables
from ecoc.report._claim_tables import claim_tables, markdown
from ecoc.report._comparison_plots import diagram, illustration
from ecoc.report._latex import latex_document
from ecoc.report._page import embedded, render_page
from ecoc.report._text_table import TextTable


def print_comparison(
    comparison: Comparison,
    *,
    rank_by: str = "accuracy",
    control: str | None = None,
    paper: bool = False,
    console: Console | None = None,
) -> None:
    """Print each data set's figures and the ranking or, for the paper's protocol, its claims.

    `rank_by` is "accuracy", "balanced_accuracy", "macro_f1" or "log_loss". With `control`, a
    method's name, the ranking tests that method against each other one.
    """
    _check_score(rank_by)
    if paper:
        shown = claim_tables(comparison)
    else:
        shown = [
            table for pair in tables.dataset_tables(comparison, rank_by).values() for table in pair
        ]
        if ranking := comparison.ranking(rank_by):
            shown.append(tables.ranking_table(comparison, ranking, rank_by, control))
    console = console or Console()
    for table in shown + tables.trouble_tables(comparison):
        console.print(_text(console, table.title, "bold"))
        grid = _terminal_table(table, console)
        if not console.is_terminal:  # A file has no edge to fold the cells at.
            grid.width = console.measure(grid, options=console.options.update_width(999)).maximum
        console.print(grid, crop=False)
        console.print(_text(console, table.note, "dim"), end="\n\n")


def _terminal_table(table: TextTable, console: Console) -> Table:
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, heading in enumerate(table.cells.columns):
        title, is_label = _text(console, heading), place < table.n_labels
        grid.add_column(title, justify="left" if is_label else "right", overflow="fold")
    for row in table.rows():
        grid.add_row(*(_text(console, cell, "bold" * bold) for cell, bold in row))
    return grid


def _text(console: Console, text: str, style: str = "") -> Text:
    """Escape, before the columns are measured, what the console's encoding cannot write."""
    encoding = console.encoding
    return Text(printable(text).encode(encoding, "backslashreplace").decode(encoding), style=style)


def write_comparison(
    comparison: Comparison,
    folder: FilePath,
    *,
    rank_by: str = "accuracy",
    control: str | None = None,
    paper: bool = False,
) -> Path:
    """Write ``report.html``, ``tables.tex`` and ``critical-difference.pdf``; return the first.

    The diagram needs two or more data sets. With `paper`, for a run of the paper's protocol,
    ``claims.md`` and ``illustration.pdf`` are written too. The rest are as for `print_comparison`.
    """
    _check_score(rank_by)
    folder = results_folder(folder)
    panels = tables.panels(comparison)
    ranking = comparison.ranking(rank_by)
    rankings = {name: panel.ranking(rank_by) for name, panel in panels.items() if len(panels) > 1}
    diagrams = {name: diagram(r, name) for name, r in {"": ranking, **rankings}.items() if r}
    pictures = [illustration()] if paper else []
    claims = claim_tables(comparison) if paper else []
    overall = [tables.ranking_table(comparison, ranking, rank_by, control)] if ranking else []
    by_panel = {name: tables.panel_tables(name, panel, rank_by) for name, panel in panels.items()}
    by_dataset = tables.dataset_tables(comparison, rank_by)
    trouble = tables.trouble_tables(comparison)
    settings = tables.settings_lines(comparison)

    page = render_page(
        "comparison.html",
        trouble=trouble,
        claims=claims,
        pictures=[embedded(picture) for picture in pictures],
        panels=by_panel,
        verdicts={name: tables.verdict(r) for name, r in rankings.items() if r},
        diagrams={name: embedded(figure) for name, figure in diagrams.items()},
        overall=overall,
        datasets=by_dataset,
        settings=settings,
    )
    every = chain(claims, *by_panel.values(), overall, *by_dataset.values(), trouble)
    contents = {
        "report.html": page.encode(),
        "tables.tex": latex_document(list(every), settings).encode(),
        "critical-difference.pdf": _pdf(list(diagrams.values())),
        "claims.md": markdown(claims).encode(),
        "illustration.pdf": _pdf(pictures),
    }
    for name, content in contents.items():
        _replace(folder / name, content)
    return folder / "report.html"


def _check_score(rank_by: str) -> None:
    if rank_by not in SCORES:
        raise ValueError(f"Cannot rank by {rank_by!r}. Choose from {', '.join(SCORES)}.")


def _pdf(figures: list[Figure]) -> bytes:
    file = io.BytesIO()
    if figures:
        with PdfPages(file, metadata={"CreationDate": None}) as pages:
            for figure in figures:
                pages.savefig(figure, bbox_inches="tight")
    return file.getvalue()


def _replace(path: Path, content: bytes) -> None:
    """Write a file. With no content, remove what an earlier run left, which is out of date."""
    if content:
        with atomic_write(path) as file:
            file.write(content)
    else:
        path.unlink(missing_ok=True)
