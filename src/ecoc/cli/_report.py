"""``ecoc report``"""

from pathlib import Path
from typing import Any

from ecoc._output import atomic_write, check_output
from ecoc.cli._models import as_table_model, declare_model
from ecoc.cli._parser import Parser
from ecoc.cli._reading import declare_later_file
from ecoc.cli._terminal import say


def declare(parser: Parser) -> None:
    declare_model(parser)
    parser.argument("[FILE]", "Labelled rows to show in place of the held-out ones.")
    parser.option("-o --output", "PAGE.html", "By default, MODEL with the ending .html.")
    declare_later_file(parser)


def report(model: str, file: str | None, output: str | None, **reading: Any) -> None:
    """Write one HTML page on a model: how well it does, what it goes by and where it errs."""
    output = output or f"{Path(model).with_suffix('')}.html"
    check_output(output, model, file or model)

    from ecoc import load
    from ecoc.data import read_like
    from ecoc.report import model_page

    loaded, found, title = load(model), None, Path(model).name
    if file is not None:
        loaded = as_table_model(loaded, model)
        table = read_like(file, loaded.layout_, **reading)
        found = loaded.evaluate(table)
        title += f" on {Path(file).name}"
    page = model_page(loaded, title=title, assessment=found)
    with atomic_write(output, text=True) as out:
        out.write(page)
    say(f"Wrote {output}")
