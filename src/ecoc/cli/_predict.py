"""``ecoc predict``: a saved model's answers to a file, as CSV."""

import io
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, nullcontext
from typing import TYPE_CHECKING, Any

from ecoc._output import atomic_write, check_output, printable
from ecoc.cli._models import declare_model
from ecoc.cli._parser import Parser, whole_number
from ecoc.cli._reading import declare_later_file
from ecoc.cli._terminal import note, progress_bar

if TYPE_CHECKING:
    import pandas as pd

_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".tsv", ".gz", ".zip")


def declare(parser: Parser) -> None:
    declare_model(parser)
    parser.argument(
        "[FILE]",
        "Rows with the model's columns; labels optional. By default, standard input.",
        default="-",
    )
    parser.option("-o --output", "OUT.csv", "By default, standard output.")
    parser.option("--top", "N", "Give the N likeliest classes.", type=whole_number(1), default=1)
    declare_later_file(parser)


def predict(model: str, file: str, output: str | None, top: int, **reading: Any) -> None:
    """Write a prediction and its probability for each row of a file."""
    output = None if output == "-" else output
    if output is not None:
        check_output(output, model, file)
        if output.lower().endswith(_NOT_CSV):
            raise ValueError(f"The answers are plain CSV, but the output is {output}. Use .csv.")

    from ecoc.data import read_chunks
    from ecoc.persistence import load_predictor
    from ecoc.tabular import Scoring, write_csv

    scoring = Scoring(load_predictor(model), top, name=model)
    answers = scoring.answers(read_chunks(file, scoring.layout, **reading))
    if output is None and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if output is None and sys.stdout.isatty():
        write_csv(answers, sys.stdout, printable)
    else:
        opened = nullcontext(sys.stdout) if output is None else atomic_write(output, text=True)
        with opened as out, closing(_with_progress(answers)) as counted:
            write_csv(counted, out)
    sys.stdout.flush()
    for line in scoring.notes():
        note(line)


def _with_progress(parts: Iterator["pd.DataFrame"]) -> Generator["pd.DataFrame", None, None]:
    """Count the rows from the second part on, so that a short file never waits for a bar."""
    n_rows = 0
    with ExitStack() as stack:
        progress = None
        for part in parts:
            if n_rows:
                progress = progress or stack.enter_context(progress_bar())
                progress(f"Answered {n_rows + len(part):,} rows", 0, 0)
            n_rows += len(part)
            yield part
