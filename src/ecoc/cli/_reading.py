"""The options that say how to read a file, shared by every command that takes one."""

from typing import Annotated, Any

import typer


def _option(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel="Reading the file", show_default=False
    )


Target = Annotated[
    str | None,
    _option("--target", metavar="COL", help="Column of labels: a name, or a number from 1."),
]
Drop = Annotated[
    list[str] | None, _option("--drop", metavar="COL", help="Leave a column out. May be repeated.")
]
Keep = Annotated[
    list[str] | None,
    _option(
        "--keep", metavar="COL", help="Use a column that looks like an identifier or the label."
    ),
]
Group = Annotated[
    str | None,
    _option("--group", metavar="COL", help="Hold out rows that share its value together."),
]
Weight = Annotated[str | None, _option("--weight", metavar="COL", help="Column of row weights.")]
Text = Annotated[
    list[str] | None, _option("--text", metavar="COL", help="Read a column as free text.")
]
Category = Annotated[
    list[str] | None,
    _option("--category", metavar="COL", help="Read a column as categories, such as postcodes."),
]
Header = Annotated[
    bool | None, _option("--header/--no-header", help="Whether the first row names the columns.")
]
Sep = Annotated[
    str | None, _option("--sep", metavar="CHAR", help="Separator: one character, tab or space.")
]
Encoding = Annotated[
    str | None,
    _option("--encoding", metavar="NAME", help="Needed unless UTF-8, UTF-16 or Windows-1252."),
]
Decimal = Annotated[
    str | None, _option("--decimal", metavar="MARK", help="Decimal mark: a point or a comma.")
]
FirstIndex = Annotated[
    int | None,
    _option("--first-index", metavar="0|1", help="Index of the first feature in a LIBSVM file."),
]
Sheet = Annotated[str | None, _option("--sheet", metavar="NAME", help="Sheet of a workbook.")]
