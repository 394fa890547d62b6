"""``ecoc report``"""

from pathlib import Path
from typing import Annotated

import typer

from ecoc._output import atomic_write, check_output
from ecoc.cli._models import Model, as_table_model
from ecoc.cli._reading import Decimal, Encoding, FirstIndex, Header, Sep, Sheet
from ecoc.cli._terminal import say


def report(
    model: Model,
    file: Annotated[
        str | None,
        typer.Argument(
            metavar="[FILE]", help="Labelled rows to show in place of the held-out ones."
        ),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="PAGE.html", help="By default, MODEL with the ending .html."
        ),
    ] = None,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    first_index: FirstIndex = None,
) -> None:
    """Write one HTML page on a model: how well it does, what it goes by and where it errs."""
    output = output or f"{Path(model).with_suffix('')}.html"
    check_output(output, model, file or model)

    from ecoc import load
    from ecoc.data import read_like
    from ecoc.report import model_page

    loaded, found, title = load(model), None, Path(model).name
    if file is not None:
        loaded = as_table_model(loaded, model)
        form = {"header": header, "sep": sep, "encoding": encoding, "decimal": decimal}
        table = read_like(file, loaded.layout_, sheet=sheet, first_index=first_index, **form)
        found = loaded.evaluate(table)
        title += f" on {Path(file).name}"
    page = model_page(loaded, title=title, assessment=found)
    with atomic_write(output, text=True) as out:
        out.write(page)
    say(f"Wrote {output}")
