"""``ecoc inspect``: what was understood of a file."""

from typing import Annotated

import typer

from ecoc.cli.reading import (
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
from ecoc.cli.terminal import say


def inspect(
    file: Annotated[
        str, typer.Argument(metavar="FILE", help="A labelled table, or a bundled set's name.")
    ],
    target: Target = None,
    drop: Drop = None,
    keep: Keep = None,
    group: Group = None,
    weight: Weight = None,
    text: Text = None,
    category: Category = None,
    header: Header = None,
    sep: Sep = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
) -> None:
    """Show how a file is read: its columns, its classes and every guess."""
    from ecoc.data import describe_table, read_table

    table = read_table(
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
    for line in describe_table(table):
        say(line)
