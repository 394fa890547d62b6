"""``ecoc update``: a saved model and more labelled rows to a new model."""

from typing import Annotated

import typer

from ecoc._output import check_output
from ecoc.cli._models import Json, Labelled, Model, as_table_model, save_and_describe
from ecoc.cli._reading import Decimal, Encoding, FirstIndex, Header, Sep, Sheet
from ecoc.cli._terminal import progress_bar


def update(
    model: Model,
    file: Labelled,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="NEW", help="Where to save the new model.")
    ],
    as_json: Json = False,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    first_index: FirstIndex = None,
) -> None:
    """Teach a model new rows, classes and categories, without its old training file."""
    check_output(output, model, file)

    from ecoc import load
    from ecoc.data import read_like

    loaded = as_table_model(load(model), model)
    with progress_bar() as progress:
        progress("Reading", 0, 1)
        form = {"header": header, "sep": sep, "encoding": encoding, "decimal": decimal}
        table = read_like(file, loaded.layout_, sheet=sheet, first_index=first_index, **form)
        loaded.update(table, progress=progress)
    save_and_describe(loaded, output, as_json)
