"""``ecoc compare``: cross-validate codes, learners and decoders, and write the tables."""

from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ecoc.cli._parser import Parser
from ecoc.cli._reading import declare_training_file
from ecoc.cli._terminal import console, note, progress_bar, say

if TYPE_CHECKING:
    from ecoc.data import Table

Repeated = list[str] | None


def declare(parser: Parser) -> None:
    parser.argument("[DATA...]", "Files, or bundled sets' names.")
    parser.repeated(
        "--codes",
        "A,B",
        "Such as dense, hecoc:n_trees=5 or ward=own.py:Ward:method=average, where ward is its "
        "name in the tables. [default: hecoc,ovo,ova]",
    )
    parser.repeated(
        "--learners",
        "A,B",
        "svm, poly-svm, linear-svm, logistic, structured, tree or FILE.py:name; set "
        "parameters as in svm:C=10:gamma=0.1. [default: svm]",
    )
    parser.repeated("--decoders", "A,B", "Such as hamming or FILE.py:name. [default: likelihood]")
    parser.repeated(
        "--cv",
        "FOLDS",
        "A number, official, a splitter such as ShuffleSplit:n_splits=20, or FILE.py:name. "
        "[default: 10]",
    )
    parser.option("--repeats", "N", "How many times to shuffle.", type=int, default=1)
    parser.option("--seed", "N", "Seeds the folds and the methods.", type=int, default=0)
    parser.flag("--tune", "Choose C and gamma inside each training fold.")
    parser.switch(
        "--calibrate",
        "Calibrate inside each training fold, which gives SVMs a log loss. "
        "[default: if ranking by it]",
    )
    parser.option(
        "--metric",
        "KIND",
        "Learn a metric inside each training fold, for all methods: %(choices)s.",
        choices=["none", "diagonal", "full"],
        default="none",
    )
    parser.option(
        "--rank-by",
        "SCORE",
        "The score that is ranked and tested: %(choices)s.",
        choices=["accuracy", "balanced_accuracy", "macro_f1", "log_loss"],
        default="accuracy",
    )
    parser.option("--control", "METHOD", "Test this method against each other one, not all pairs.")
    parser.switch(
        "--baselines",
        "Add plain SVC and multinomial logistic regression. [default: baselines]",
        True,
    )
    parser.option(
        "-o --out",
        "DIR",
        "Results go here, and resume from here.",
        type=Path,
        default="ecoc-results",
    )
    parser.flag("--paper", "Run the HECOC paper's protocol on the bundled sets.")
    parser.flag("--quick", "With --paper: only the sets under 1,000 rows.")
    parser.option("--jobs", "N", "Fits to run at once. [default: one per core]", type=int)
    parser.option("--scheduler", "ADDRESS", "Run the folds on a Dask cluster.")
    declare_training_file(parser, per_file=True)
    parser.epilog = (
        "To give one data set its own folds, column or sheet, put its name first, as in "
        "--cv vowel=official or --target cars.csv=make."
    )


def compare(
    data: list[str],
    codes: Repeated,
    learners: Repeated,
    decoders: Repeated,
    cv: Repeated,
    repeats: int,
    seed: int,
    tune: bool,
    calibrate: bool | None,
    metric: str,
    rank_by: str,
    control: str | None,
    baselines: bool,
    out: Path,
    paper: bool,
    quick: bool,
    jobs: int | None,
    scheduler: str | None,
    **reading: Any,
) -> None:
    """Cross-validate codes, learners and decoders on the same folds."""
    if paper and (data or codes or learners or decoders or tune or cv or reading["group"]):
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
        sources = list(dict.fromkeys(data))
        protocols = _one_each("--cv", cv, sources, sources)
        tables = _read(sources, reading)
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


def _read(sources: list[str], reading: dict[str, Any]) -> dict[str, "Table"]:
    """Read each source with its own options. Beside files, bundled sets take only their own."""
    from ecoc.data import DATASETS, read_table

    files = [one for one in sources if one not in DATASETS or Path(one).is_file()] or sources
    chosen: dict[str, dict[str, Any]] = {}
    for option in "target", "group", "weight", "sheet":
        chosen[option] = _one_each(f"--{option}", reading[option], sources, files)
    for option in "drop", "keep", "text", "categories":
        shared, own = _by_source(reading[option], sources)
        chosen[option] = {one: shared * (one in files) + own[one] for one in sources}
    tables = {
        one: read_table(one, **reading | {option: chosen[option][one] for option in chosen})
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
