"""What the records of all column models share, and the column models made of others."""

from ecoc.persistence._records.common import INPUTS
from ecoc.persistence._schema import field, fitted, record

COLUMNS = (
    field("scale", "positive", "The log-odds that one unit of score is worth."),
    field("n_iter", "int[columns]", "The solver's iterations."),
    field("converged", "bool[columns]", "Whether it reached its tolerance."),
)
BINARY_LEARNER = (
    *INPUTS,
    fitted("classes", "label[2]", "The labels of the -1 and +1 sides."),
    fitted("model", "columns[features, 1]", "The one column."),
    fitted("n_iter", "int[1]", "The solver's iterations."),
)

record(
    "joined-columns",
    "ecoc.engine:JoinedColumns",
    "Several column models side by side.",
    COLUMNS,
    field("parts", "list[columns[features, _]]", "The models."),
    field("order", "int[columns]", "Each column's place among the parts' columns."),
    is_a="columns[features, columns]",
)
record(
    "masked-columns",
    "ecoc.engine:MaskedColumns",
    "Columns that see only some of the features.",
    COLUMNS,
    field("features", "index(features)[seen]", "The features that they see."),
    field("model", "columns[seen, columns]", "Their model."),
    is_a="columns[features, columns]",
)
record(
    "constant-columns",
    "ecoc.engine:ConstantColumns",
    "Columns that had nothing to learn.",
    COLUMNS,
    field("values", "float[columns]", "Their scores."),
    is_a="columns[features, columns]",
)
