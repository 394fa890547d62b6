"""The record of a training file's columns."""

from ecoc.persistence._schema import field, record

record(
    "table-layout",
    "ecoc.data:Layout",
    "The columns of the training file, by which later files are read.",
    field("columns", "list[str]", "Every column, in file order."),
    field("target", "str | None", "The column of labels."),
    field("numeric", "list[str]", "The numeric features."),
    field("text", "list[str]", "The other features."),
    field("identifiers", "list[str]", "The columns that name a row."),
    field("named", "bool", "Whether the file named its columns."),
    field("n_sparse", "size[_]", "The number of features of a sparse table, or 0."),
    field("first_index", "int", "The index of a LIBSVM file's first feature."),
    field("telltales", "list[str] | absent", "Labels that the target's neighbours never held."),
)
