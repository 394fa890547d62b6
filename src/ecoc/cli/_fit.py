"""``ecoc fit``: from a labelled file to a saved model."""

import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from ecoc._output import check_output
from ecoc.cli._models import Json, save_and_describe
from ecoc.cli._reading import (
    Category,
    Decimal,
    Drop,
    Encoding,
    Group,
    Header,
    Keep,
    Sep,
    Sheet,
    Target,
    Text,
    Weight,
)
from ecoc.cli._terminal import note, progress_bar, say


def fit(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A labelled table, or a bundled set's name.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="MODEL", help="Where to save the model."),
    ] = None,
    code: Annotated[
        str, typer.Option(metavar="NAME", help="Such as ovo, ova, dense or hecoc:n_trees=5.")
    ] = "hecoc",
    learner: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="svm, poly-svm, linear-svm, logistic or structured. Parameters given as in "
            "svm:kernel=rbf,C=3 are not tuned.",
        ),
    ] = "svm",
    decoder: Annotated[
        str, typer.Option(metavar="NAME", help="Such as vote, hamming or loss-weighted:hinge.")
    ] = "likelihood",
    metric: Annotated[
        str, typer.Option(metavar="KIND", help="The distance to learn: none, diagonal or full.")
    ] = "auto",
    tune: Annotated[bool, typer.Option(help="Choose the other settings by validation.")] = True,
    balanced: Annotated[
        bool, typer.Option("--balanced", help="Give every class the same say, however small.")
    ] = False,
    reject: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Answer 'unknown' for odd rows, and this share of known ones."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Seeds every random choice.")
    ] = 0,
    held_out: Annotated[
        str | None,
        typer.Option(metavar="FILE.csv", help="Write each row's held-out answer, suspects first."),
    ] = None,
    as_json: Json = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Fit a large table on a Dask cluster.")
    ] = None,
    target: Target = None,
    group: Group = None,
    weight: Weight = None,
    text: Text = None,
    category: Category = None,
    drop: Drop = None,
    keep: Keep = None,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Tune a model on a labelled file, measure it on held-out rows, and save it."""
    for path in filter(None, (output, held_out)):
        check_output(path, file)
    if held_out is not None:
        if Path(held_out).suffix.lower() not in (".csv", ".txt", ""):
            raise ValueError(f"The held-out answers are plain CSV, not {held_out}. Use .csv.")
        if output is not None and Path(held_out).resolve() == Path(output).resolve():
            raise ValueError(f"-o and --held-out both name {output}. Give each its own file.")

    import ecoc
    from ecoc.persistence import check_savable
    from ecoc.tabular import GroupWarning, Spec, code_from_spec, decoder_from_spec, make_learner

    def is_name(spec: str) -> bool:
        parsed = Spec.parse(spec)
        return parsed.name == spec and parsed.path is None

    model = ecoc.TableModel(
        code=code if is_name(code) else code_from_spec(code),
        learner=learner if Spec.parse(learner).path is None else make_learner(learner),
        decoder=decoder if is_name(decoder) else decoder_from_spec(decoder),
        metric=metric,
        tune=tune,
        class_weight="balanced" if balanced else None,
        reject=reject,
        random_state=seed,
    )
    if output is not None:
        check_savable(make_learner(learner))
    cluster = nullcontext() if scheduler is None else ecoc.evaluation.on_cluster(scheduler)
    with cluster, progress_bar() as progress, warnings.catch_warnings():
        warnings.simplefilter("ignore", GroupWarning)  # Both figures are printed.
        progress("Reading", 0, 1)
        table = ecoc.read_table(
            file,
            target,
            drop=drop,
            keep=keep,
            group=group,
            weight=weight,
            text=text,
            categories=category,
            header=header,
            sep=sep,
            encoding=encoding,
            decimal=decimal,
            sheet=sheet,
        )
        # A wrong guess is best seen before a long fit.
        for line in table.notes:
            (note if as_json else say)(line)
        model.fit(table, hold_out_all=held_out is not None, progress=progress)
    save_and_describe(model, output, as_json, held_out, n_notes_shown=len(table.notes))
