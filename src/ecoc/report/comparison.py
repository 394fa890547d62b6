"""A comparison in the terminal, and as a page, LaTeX tables and diagrams."""

from pathlib import Path

from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ecoc._output import FilePath, atomic_write, printable
from ecoc.evaluation import Comparison
from ecoc.evaluation.statistics import Ranking
from ecoc.evaluation.store import claim_folder
from ecoc.report import sheets
from ecoc.report.claim_sheets import claim_sheets, markdown
from ecoc.report.comparison_plots import diagram_size, illustration, plot_critical_difference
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
        console.print(_terminal_table(sheet))
        console.print(Text(sheet.note + "\n", style="dim"))


def _terminal_table(sheet: Sheet) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    for place, heading in enumerate(sheet.cells.columns):
        side = "left" if place < sheet.n_labels else "right"
        table.add_column(Text(printable(heading)), justify=side, overflow="fold")
    for row in sheet.rows():
        table.add_row(*(Text(printable(cell), style="bold" * bold) for cell, bold in row))
    return table


def write_comparison(comparison: Comparison, folder: FilePath, *, paper: bool = False) -> Path:
    """Write ``report.html``, ``tables.tex`` and ``critical-difference.pdf``; return the first.

    The diagram needs two or more data sets. With `paper`, for a run of the paper's protocol,
    ``claims.md`` and ``illustration.pdf`` are written too.
    """
    folder = claim_folder(folder)
    ranking = comparison.ranking()
    diagram = _diagram(ranking) if ranking else None
    picture = illustration() if paper else None
    claims = claim_sheets(comparison) if paper else []
    trouble = sheets.trouble_sheets(comparison)
    overall = [sheets.ranking_sheet(comparison, ranking)] if ranking else []
    panels = sheets.panels(comparison)
    by_panel = {name: sheets.panel_sheets(name, panel) for name, panel in panels.items()}
    by_dataset = sheets.dataset_sheets(comparison)
    settings = sheets.settings_lines(comparison)
    panel_rankings = {name: panel.ranking() for name, panel in panels.items() if len(panels) > 1}

    page = render_page(
        "comparison.html",
        trouble=trouble,
        claims=claims,
        illustration=picture and embedded(picture),
        overall=overall,
        diagram=diagram and embedded(diagram),
        panels=by_panel,
        panel_tests={
            name: (sheets.verdict(ranks), embedded(_diagram(ranks)))
            for name, ranks in panel_rankings.items()
            if ranks
        },
        datasets=by_dataset,
        settings=settings,
    )
    grouped = [claims, overall, *by_panel.values(), *by_dataset.values(), trouble]
    tables = latex_document([sheet for group in grouped for sheet in group], settings)
    _replace(folder / "report.html", page)
    _replace(folder / "tables.tex", tables)
    _replace(folder / "critical-difference.pdf", diagram)
    _replace(folder / "claims.md", markdown(claims))
    _replace(folder / "illustration.pdf", picture)
    return folder / "report.html"


def _diagram(ranking: Ranking) -> Figure:
    figure = Figure(figsize=diagram_size(ranking))
    plot_critical_difference(ranking, ax=figure.add_axes((0, 0, 1, 1)))
    return figure


def _replace(path: Path, content: str | Figure | None) -> None:
    """Write a file. With no content, remove what an earlier run left, which is out of date."""
    if not content:
        path.unlink(missing_ok=True)
        return
    with atomic_write(path, text=isinstance(content, str)) as file:
        if isinstance(content, str):
            file.write(content)
        else:
            content.savefig(
                file, format="pdf", bbox_inches="tight", metadata={"CreationDate": None}
            )
