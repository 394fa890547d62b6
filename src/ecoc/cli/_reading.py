"""The options that say how to read a file. They are named as the readers' keywords are."""

from ecoc.cli._parser import Parser


def declare_training_file(parser: Parser, *, per_file: bool = False) -> None:
    """The options of `read_table`. With `per_file`, those that differ between files are lists."""
    single = parser.repeated if per_file else parser.option
    parser.section("roles of the columns")
    single("--target", "COL", "Column of labels: a name, or a number from 1.")
    single("--group", "COL", "Hold out rows that share its value together.")
    single("--weight", "COL", "Column of row weights.")
    parser.repeated("--drop", "COL", "Leave a column out. May be repeated.")
    parser.repeated("--keep", "COL", "Use a column that looks like an identifier or the label.")
    parser.repeated("--text", "COL", "Read a column as free text.")
    parser.repeated(
        "--category", "COL", "Read a column as categories, such as postcodes.", dest="categories"
    )
    _declare_format(parser, per_file)


def declare_later_file(parser: Parser) -> None:
    """The options of `read_like` and `read_chunks`, to which a model gives the columns' roles."""
    _declare_format(parser, per_file=False)
    parser.option("--first-index", "0|1", "Index of the first feature in a LIBSVM file.", type=int)


def _declare_format(parser: Parser, per_file: bool) -> None:
    parser.section("reading the file")
    parser.switch("--header", "Whether the first row names the columns.")
    parser.option("--sep", "CHAR", "Separator: one character, tab or space.")
    parser.option("--encoding", "NAME", "Needed unless UTF-8, UTF-16 or Windows-1252.")
    parser.option("--decimal", "MARK", "Decimal mark: a point or a comma.")
    (parser.repeated if per_file else parser.option)("--sheet", "NAME", "Sheet of a workbook.")
