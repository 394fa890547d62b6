"""``ecoc predict``: a saved model's answers to a file, as CSV."""

import io
import sys
from typing import Annotated

import typer

from ecoc._output import atomic_write, check_output, printable
from ecoc.cli.reading import Decimal, Encoding, Header, Sep, Sheet
from ecoc.cli.terminal import note

_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".tsv", ".gz", ".zip")


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model saved by `ecoc fit`.")],
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="Rows with the model's columns; labels optional.")
    ],
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT.csv", help="By default, standard output."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Give the N likeliest classes.")] = 1,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Write a prediction and its probability for each row of a file."""
    if output is not None:
        check_output(output, model, file)
        if output.lower().endswith(_NOT_CSV):
            raise ValueError(f"The answers are plain CSV, but the output is {output}. Use .csv.")

    from ecoc.data import read_chunks
    from ecoc.persistence import load
    from ecoc.tabular import TableModel
    from ecoc.tabular.scoring import Scoring, write_csv

    loaded = load(model)
    if not isinstance(loaded, TableModel):
        raise ValueError(
            f"{model} holds a bare {type(loaded).__name__}, which cannot read tables. "
            "Use it through ecoc.load, or name a model made by `ecoc fit` or TableModel."
        )
    chunks = read_chunks(
        file,
        loaded.layout_,
        header=header,
        sep=sep,
        encoding=encoding,
        decimal=decimal,
        sheet=sheet,
    )
    scoring = Scoring(loaded, top)
    answers = scoring.answers(chunks)
    if output is not None:
        with atomic_write(output, text=True) as out:
            write_csv(answers, out)
    else:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        write_csv(answers, sys.stdout, printable if sys.stdout.isatty() else str)
        sys.stdout.flush()
    for line in scoring.notes():
        note(line)
