"""``ecoc compare``: cross-validate codes, learners and decoders, and write the tables."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from ecoc.cli.reading import Decimal, Drop, Encoding, Header, Keep, Sep, Sheet, Target
from ecoc.cli.terminal import console, note, progress_bar, say


def _names(help: str) -> Any:
    return typer.Option(metavar="A,B", help=help, show_default=False)


def compare(
    data: Annotated[
        list[str] | None, typer.Argument(metavar="DATA...", help="Files, or bundled sets' names.")
    ] = None,
    codes: Annotated[
        list[str] | None,
        _names("Such as dense, hecoc:n_trees=5 or FILE.py:function. [default: hecoc,ovo,ova]"),
    ] = None,
    learners: Annotated[
        list[str] | None,
        _names(
            "svm, poly-svm, linear-svm, logistic, structured, tree or FILE.py:name; set "
            "parameters as in svm:C=10:gamma=0.1. [default: svm]"
        ),
    ] = None,
    decoders: Annotated[
        list[str] | None, _names("Such as hamming or FILE.py:function. [default: likelihood]")
    ] = None,
    cv: Annotated[int | None, typer.Option(help="Number of folds. [default: 10]")] = None,
    repeats: Annotated[int, typer.Option(help="How many shuffles to cross-validate.")] = 1,
    seed: Annotated[int, typer.Option(help="Seeds the folds, codes and learners.")] = 0,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose C and gamma inside each training fold.")
    ] = False,
    baselines: Annotated[
        bool, typer.Option(help="Add plain SVC and multinomial logistic regression.")
    ] = True,
    out: Annotated[
        Path,
        typer.Option("--out", "-o", metavar="DIR", help="Results go here, and resume from here."),
    ] = Path("ecoc-results"),
    paper: Annotated[
        bool, typer.Option("--paper", help="Run the HECOC paper's protocol on the bundled sets.")
    ] = False,
    quick: Annotated[
        bool, typer.Option("--quick", help="With --paper: only the sets under 1,000 rows.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(help="Fits to run at once. [default: one per core]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run the folds on a Dask cluster.")
    ] = None,
    target: Target = None,
    drop: Drop = None,
    keep: Keep = None,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Cross-validate codes, learners and decoders on the same folds."""
    if paper and (data or codes or learners or decoders or tune or cv is not None):
        raise ValueError("--paper fixes the data, the methods and the folds. Leave those out.")
    if quick and not paper:
        raise ValueError("--quick shortens the paper's protocol. Add --paper.")
    if not paper and not data:
        raise ValueError("Name some data, as in `ecoc compare iris wine`, or pass --paper.")

    from ecoc import evaluation
    from ecoc.evaluation.cluster import on_cluster
    from ecoc.report.comparison import print_comparison, write_comparison
    from ecoc.tabular.specs import split_specs

    options: dict[str, Any] = {"repeats": repeats, "random_state": seed, "out": out}
    options |= {key: value for key, value in [("cv", cv), ("n_jobs", jobs)] if value is not None}
    for key, names in ("codes", codes), ("learners", learners), ("decoders", decoders):
        if names:
            options[key] = split_specs(names, ())
    reading = {"header": header, "sep": sep, "encoding": encoding, "decimal": decimal}
    tables = [
        _read(name, target=target, drop=drop, keep=keep, sheet=sheet, **reading)
        for name in dict.fromkeys(data or [])
    ]

    with on_cluster(scheduler) if scheduler else nullcontext(), progress_bar() as progress:
        options["progress"] = partial(_show_progress, progress, out)
        try:
            if paper:
                result = evaluation.compare_paper(quick=quick, **options)
            else:
                result = evaluation.compare(tables, tune=tune, baselines=baselines, **options)
        except KeyboardInterrupt:
            note(f"Stopped. The finished folds are in {out}; the same command resumes.")
            raise

    page = write_comparison(result, out, paper=paper)  # First, in case the pipe below is closed.
    print_comparison(result, paper=paper, console=console())
    say(f"Report: {page}")
    if (result.folds["status"] == "failed").all():
        raise ValueError(f"Every method failed. {result.folds['error'].iloc[0]}")


def _show_progress(bar: Any, out: Path, activity: str, done: int, total: int) -> None:
    from ecoc.evaluation.runner import STARTING

    if activity == STARTING and done:
        note(f"Resuming: {done:,} of {total:,} fits are already in {out}.")
    bar(activity, done, total)


def _read(name: str, **options: Any) -> Any:
    from ecoc.data import read_table

    table = read_table(name, **options)
    for guess in table.notes:
        note(f"{table.name}: {guess}")
    return table
