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
from ecoc.evaluation import Comparison
from ecoc.evaluation.store import claim_folder
from ecoc.report import sheets
from ecoc.report.claim_sheets import claim_sheets, markdown
from ecoc.report.comparison_plots import diagram, illustration
from ecoc.report.latex import latex_document
from ecoc.report.page import embedded, render_page
from ecoc.report.sheets import Sheet


def print_comparison(
    comparison: Comparison, *, paper: bool = False, console: Console | None = None
) -> None:
    """Print each data set's figures and the ranking or, for the paper's protocol, its claims."""
    if paper:
        shown = claim_sheets(comparison)
    else:
        shown = [sheet for pair in sheets.dataset_sheets(comparison).values() for sheet in pair]
        if ranking := comparison.ranking():
            shown.append(sheets.ranking_sheet(comparison, ranking))
    console = console or Console()
    for sheet in shown + sheets.trouble_sheets(comparison):
        console.print(Text(printable(sheet.title), style="bold"))
        table = _terminal_table(sheet)
        if not console.is_terminal:  # A file has no edge to fold the cells at.
            table.width = console.measure(table, options=console.options.update_width(999)).maximum
        console.print(table, crop=False)
        console.print(Text(sheet.note + "\n", style="dim"))


def _terminal_table(sheet: Sheet) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, heading in enumerate(sheet.cells.columns):
        title, is_label = Text(printable(heading)), place < sheet.n_labels
        table.add_column(title, justify="left" if is_label else "right", overflow="fold")
    for row in sheet.rows():
        table.add_row(*(Text(printable(cell), style="bold" * bold) for cell, bold in row))
    return table


def write_comparison(comparison: Comparison, folder: FilePath, *, paper: bool = False) -> Path:
    """Write ``report.html``, ``tables.tex`` and ``critical-difference.pdf``; return the first.

    The diagram needs two or more data sets. With `paper`, for a run of the paper's protocol,
    ``claims.md`` and ``illustration.pdf`` are written too.
    """
    folder = claim_folder(folder)
    panels = sheets.panels(comparison)
    ranking = comparison.ranking()
    rankings = {name: panel.ranking() for name, panel in panels.items() if len(panels) > 1}
    diagrams = {name: diagram(r, name) for name, r in {"": ranking, **rankings}.items() if r}
    pictures = [illustration()] if paper else []
    claims = claim_sheets(comparison) if paper else []
    overall = [sheets.ranking_sheet(comparison, ranking)] if ranking else []
    by_panel = {name: sheets.panel_sheets(name, panel) for name, panel in panels.items()}
    by_dataset = sheets.dataset_sheets(comparison)
    trouble = sheets.trouble_sheets(comparison)
    settings = sheets.settings_lines(comparison)

    page = render_page(
        "comparison.html",
        trouble=trouble,
        claims=claims,
        pictures=[embedded(picture) for picture in pictures],
        panels=by_panel,
        verdicts={name: sheets.verdict(r) for name, r in rankings.items() if r},
        diagrams={name: embedded(figure) for name, figure in diagrams.items()},
        overall=overall,
        datasets=by_dataset,
        settings=settings,
    )
    tables = chain(claims, *by_panel.values(), overall, *by_dataset.values(), trouble)
    contents = {
        "report.html": page.encode(),
        "tables.tex": latex_document(list(tables), settings).encode(),
        "critical-difference.pdf": _pdf(list(diagrams.values())),
        "claims.md": markdown(claims).encode(),
        "illustration.pdf": _pdf(pictures),
    }
    for name, content in contents.items():
        _replace(folder / name, content)
    return folder / "report.html"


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
