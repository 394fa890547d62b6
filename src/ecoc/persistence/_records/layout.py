"""The record of a training file's columns."""

from ecoc.persistence._description import Node
from ecoc.persistence._schema import field, record, upgrade

record(
    "table-layout",
    "ecoc.data:Layout",
    "The columns of the training file, by which later files are read.",
    field("columns", "list[str]", "Every column, in file order."),
    field("target", "str | None", "The column of labels."),
    field("numeric", "list[str]", "The numeric features."),
    field("text", "list[str]", "The other features."),
    field("identifiers", "list[str]", "The columns that name a row."),
    field("free_text", "list[str] | absent", "The text features that hold sentences."),
    field("categories", "list[str] | absent", "The text features that are never numbers or dates."),
    field("group", "str | None | absent", "The column whose rows were held out together."),
    field("weight", "str | None | absent", "The column of row weights."),
    field("possible_groups", "list[str] | absent", "The features with one sign of a group."),
    field("units", "dict[str, str] | absent", "The unit after the numbers of a feature."),
    field("with_words", "list[str] | absent", "The numeric features where a word is missing."),
    field("lists", "dict[str, size[_]] | absent", "The length of each column of lists."),
    field("named", "bool", "Whether the file named its columns."),
    field("n_sparse", "size[_]", "The number of features of a sparse table, or 0."),
    field("first_index", "int | None", "The index of a LIBSVM file's first feature, if known."),
    field(
        "unambiguous_labels",
        "list[str] | absent",
        "Labels that the target's neighbours never held.",
    ),
)


@upgrade(1, "table-layout")
def _layout_1(layout: Node) -> Node:
    layout["unambiguous_labels"] = layout.pop("telltales", [])
    # Format 1 gave the index 1 to every table, LIBSVM or not.
    if layout.get("named") and not layout.get("n_sparse"):
        layout["first_index"] = None
    return layout
