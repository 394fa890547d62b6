"""Records of the encoding of a table's cells."""

from typing import Any

from ecoc.persistence._schema import check, field, fitted, record, require

record(
    "numeric-columns",
    "ecoc.tabular.encoder:NumericColumns",
    "The numeric columns, which become `(value - centre) / scale`.",
    field("names", "list[str, columns]", "Their names."),
    field("fill", "float[columns]", "The value of a missing cell."),
    field("centre", "float[columns]", "The mean."),
    field("scale", "real[columns]", "The standard deviation; infinite for a constant."),
    field("had_gaps", "bool[columns]", "Which have a 0/1 feature for missing cells."),
)
record(
    "text-column",
    "ecoc.tabular.encoder:TextColumn",
    "A column of categories.",
    field("name", "str", "Its name."),
    field("categories", "list[str]", "The values that have a 0/1 feature."),
    field("n_rare", "int", "How many were too rare to have one."),
)
record(
    "date-column",
    "ecoc.tabular.encoder:DateColumn",
    "A column of dates, which counts as a number of days.",
    field("name", "str", "Its name."),
    field("form", "str", "How its dates are written."),
    field("first", "float", "The earliest day in training."),
    field("last", "float", "The latest."),
)
record(
    "table-encoder",
    "ecoc.tabular.encoder:TableEncoder",
    "`TableEncoder`.",
    fitted("n_features_in", "size[inputs]", "The number of columns."),
    fitted("sparse_factors", "float[inputs] | None", "What multiplies a sparse table's columns."),
    fitted("features", "list[str]", "The columns' names."),
    fitted("numeric", "numeric-columns | absent", "The numeric columns."),
    fitted("text", "list[text-column]", "The columns of categories."),
    fitted("dates", "list[date-column] | absent", "The columns of dates."),
)


@check("table-encoder")
def _check_encoder(encoder: Any) -> None:
    if encoder.sparse_factors_ is None:
        names = [*encoder.numeric_.names, *(column.name for column in encoder.text_)]
        require(sorted(names) == sorted(encoder.features_), "the encoder's columns")
