"""``ecoc report``"""

from pathlib import Path
from typing import Annotated

import typer

from ecoc._output import atomic_write, check_output
from ecoc.cli.terminal import say


def report(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model saved by `ecoc fit`.")],
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="PAGE.html", help="By default, MODEL with the ending .html."
        ),
    ] = None,
) -> None:
    """Write one HTML page on a model: its class tree, its code and what it confuses."""
    output = output or f"{Path(model).with_suffix('')}.html"
    check_output(output, model)

    from ecoc import load
    from ecoc.report import model_page

    page = model_page(load(model), title=Path(model).name)
    with atomic_write(output, text=True) as file:
        file.write(page)
    say(f"Wrote {output}")
