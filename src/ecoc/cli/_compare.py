"""``ecoc compare``: cross-validate codes, learners and decoders, and write the tables."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ecoc.cli._reading import Category, Decimal, Drop, Encoding, Header, Keep, Sep, Text
from ecoc.cli._terminal import console, note, progress_bar, say

if TYPE_CHECKING:
    from ecoc.data import Table

Repeated = list[str] | None


def _option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, show_default=False)


def compare(
    data: Annotated[
        Repeated, typer.Argument(metavar="DATA...", help="Files, or bundled sets' names.")
    ] = None,
    codes: Annotated[
        Repeated,
        _option(
            "A,B",
            "Such as dense, hecoc:n_trees=5 or ward=own.py:Ward:method=average, where ward is its "
            "name in the tables. [default: hecoc,ovo,ova]",
        ),
    ] = None,
    learners: Annotated[
        Repeated,
        _option(
            "A,B",
            "svm, poly-svm, linear-svm, logistic, structured, tree or FILE.py:name; set "
            "parameters as in svm:C=10:gamma=0.1. [default: svm]",
        ),
    ] = None,
    decoders: Annotated[
        Repeated, _option("A,B", "Such as hamming or FILE.py:name. [default: likelihood]")
    ] = None,
    cv: Annotated[
        Repeated,
        _option(
            "FOLDS",
            "A number, official, a splitter such as ShuffleSplit:n_splits=20, or FILE.py:name. "
            "[default: 10]",
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(metavar="N", help="How many times to shuffle.")] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="Seeds the folds and the methods.")] = 0,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose C and gamma inside each training fold.")
    ] = False,
    calibrate: Annotated[
        bool | None,
        typer.Option(
            help="Calibrate inside each training fold, which gives SVMs a log loss. "
            "[default: if ranking by it]",
            show_default=False,
        ),
    ] = None,
    metric: Annotated[
        Literal["none", "diagonal", "full"],
        typer.Option(help="Learn a metric inside each training fold, for all methods."),
    ] = "none",
    rank_by: Annotated[
        Literal["accuracy", "balanced_accuracy", "macro_f1", "log_loss"],
        typer.Option(help="The score that is ranked and tested."),
    ] = "accuracy",
    control: Annotated[
        str | None, _option("METHOD", "Test this method against each other one, not all pairs.")
    ] = None,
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
        int | None, _option("N", "Fits to run at once. [default: one per core]")
    ] = None,
    scheduler: Annotated[str | None, _option("ADDRESS", "Run the folds on a Dask cluster.")] = None,
    target: Annotated[Repeated, _option("COL", "Column of labels: a name or a number.")] = None,
    group: Annotated[Repeated, _option("COL", "Hold out rows that share it together.")] = None,
    weight: Annotated[Repeated, _option("COL", "Column of row weights.")] = None,
    drop: Drop = None,
    keep: Keep = None,
    text: Text = None,
    category: Category = None,
    sheet: Annotated[Repeated, _option("NAME", "Sheet of a workbook.")] = None,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
) -> None:
    """Cross-validate codes, learners and decoders on the same folds.

    To give one data set its own folds, column or sheet, put its name first, as in
    --cv vowel=official or --target cars.csv=make.
    """
    if paper and (data or codes or learners or decoders or tune or cv or group):
        raise ValueError("--paper fixes the data, the methods and the folds. Leave those out.")
    if quick and not paper:
        raise ValueError("--quick shortens the paper's protocol. Add --paper.")
    if not paper and not data:
        raise ValueError("Name some data, as in `ecoc compare iris wine`, or pass --paper.")

    from ecoc import evaluation
    from ecoc.report import print_comparison, write_comparison

    options: dict[str, Any] = {"repeats": repeats, "random_state": seed, "out": out}
    calibrate = rank_by == "log_loss" if calibrate is None else calibrate
    options |= {"calibrate": calibrate, "metric": metric, "on_note": note}
    options |= _methods(codes=codes, learners=learners, decoders=decoders)
    options["n_jobs"] = "auto" if jobs is None else jobs

    cluster = evaluation.on_cluster(scheduler) if scheduler else nullcontext()
    with cluster, progress_bar() as progress:
        sources = list(dict.fromkeys(data or []))
        protocols = _one_each("--cv", cv, sources, sources)
        tables = _read(
            sources,
            single={"target": target, "group": group, "weight": weight, "sheet": sheet},
            several={"drop": drop, "keep": keep, "text": text, "categories": category},
            form={"header": header, "sep": sep, "encoding": encoding, "decimal": decimal},
        )
        try:
            if paper:
                result = evaluation.compare_paper(quick=quick, progress=progress, **options)
            else:
                options["cv"] = {
                    n: protocols[s] or 10 for n, s in zip(tables, sources, strict=True)
                }
                result = evaluation.compare(
                    tables, tune=tune, baselines=baselines, progress=progress, **options
                )
        except KeyboardInterrupt:
            note(f"Stopped. The finished folds are in {out}; the same command resumes.")
            raise

    # The files come first, in case the pipe below is closed.
    page = write_comparison(result, out, rank_by=rank_by, control=control, paper=paper)
    print_comparison(result, rank_by=rank_by, control=control, paper=paper, console=console())
    say(f"Report: {page}")
    if (result.folds["status"] == "failed").all():
        raise ValueError(f"Every method failed. {result.folds['error'].iloc[0]}")


def _methods(**options: Repeated) -> dict[str, list[str]]:
    from ecoc.codes import DESIGNS
    from ecoc.decoding import DECODERS
    from ecoc.tabular import LEARNERS, split_specs

    built_in = {"codes": [*DESIGNS], "learners": [*LEARNERS], "decoders": [*DECODERS]}
    return {kind: split_specs(given, built_in[kind]) for kind, given in options.items() if given}


def _read(
    sources: list[str],
    single: dict[str, Repeated],
    several: dict[str, Repeated],
    form: dict[str, Any],
) -> dict[str, "Table"]:
    """Read each source with its own options. Beside files, bundled sets take only their own."""
    from ecoc.data import DATASETS, read_table

    files = [one for one in sources if one not in DATASETS or Path(one).is_file()] or sources
    chosen: dict[str, dict[str, Any]] = {}
    for option, given in single.items():
        chosen[option] = _one_each(f"--{option}", given, sources, files)
    for option, given in several.items():
        shared, own = _by_source(given, sources)
        chosen[option] = {one: shared * (one in files) + own[one] for one in sources}
    tables = {
        one: read_table(one, **form, **{option: chosen[option][one] for option in chosen})
        for one in sources
    }
    n_uses = Counter(table.name for table in tables.values())
    return {one if n_uses[table.name] > 1 else table.name: table for one, table in tables.items()}


def _one_each(
    option: str, given: Repeated, sources: list[str], takers: list[str]
) -> dict[str, str | None]:
    """Values without a name are one for all the `takers`, or one for each of them in order."""
    shared, own = _by_source(given, sources)
    takers = sources if len(shared) == len(sources) else [one for one in takers if not own[one]]
    if len(shared) > 1 and len(shared) != len(takers):
        raise ValueError(
            f"{option} is given {len(shared)} times without a data set's name. Give it once for "
            f"all, once for each in order, or as in {option} {sources[0]}={shared[0]}."
        )
    for one, value in zip(takers, shared * len(takers), strict=False):
        own[one].append(value)
    for one, values in own.items():
        if len(set(values)) > 1:
            raise ValueError(f"{option} gives {one} both {values[0]} and {values[-1]}. Choose one.")
    return {one: values[0] if values else None for one, values in own.items()}


def _by_source(given: Repeated, sources: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Set apart the values written ``NAME=VALUE``. NAME is a source, or its file's name or stem."""
    shared, own = [], {one: list[str]() for one in sources}
    for text in given or []:
        owners = {
            one: text.removeprefix(f"{name}=")
            for one, file in zip(sources, map(Path, sources), strict=True)
            for name in (Path(file.stem).stem, file.stem, file.name, one)
            if text.startswith(f"{name}=")
        }
        shared += [] if owners else [text]
        for one, value in owners.items():
            own[one].append(value)
    return shared, own
