"""``ecoc update``: a saved model and more labelled rows to a new model."""

from typing import Any

from ecoc._output import check_output
from ecoc.cli._models import (
    as_table_model,
    declare_json,
    declare_labelled,
    declare_model,
    save_and_describe,
)
from ecoc.cli._parser import Parser
from ecoc.cli._reading import declare_later_file
from ecoc.cli._terminal import progress_bar


def declare(parser: Parser) -> None:
    declare_model(parser)
    declare_labelled(parser)
    parser.option("-o --output", "NEW", "Where to save the new model.", required=True)
    declare_json(parser)
    declare_later_file(parser)


def update(model: str, file: str, output: str, as_json: bool, **reading: Any) -> None:
    """Teach a model new rows, classes and categories, without its old training file."""
    check_output(output, model, file)

    from ecoc import load
    from ecoc.data import read_like

    loaded = as_table_model(load(model), model)
    with progress_bar() as progress:
        progress("Reading", 0, 1)
        table = read_like(file, loaded.layout_, **reading)
        loaded.update(table, progress=progress)
    save_and_describe(loaded, output, as_json)
