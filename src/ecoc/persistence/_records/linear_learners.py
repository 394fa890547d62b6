"""Records of the linear learners."""

from ecoc.persistence._records.columns import BINARY_LEARNER, COLUMNS
from ecoc.persistence._schema import field, options, record

record(
    "linear-columns",
    "ecoc.learners._linear:LinearColumns",
    "Columns that score `X @ coef + intercept`.",
    COLUMNS,
    field("coef", "float[features, columns]", "The weights."),
    field("intercept", "float[columns]", "The intercepts."),
    is_a="columns[features, columns]",
)
record(
    "logistic",
    "ecoc.learners:Logistic",
    "`Logistic`.",
    options("C tol max_iter", n_jobs="jobs"),
    BINARY_LEARNER,
    is_a="model[features, 2]",
)
record(
    "structured-svm",
    "ecoc.learners:StructuredSVM",
    "`StructuredSVM`.",
    options("C assumption strength n_neighbors tol max_iter cache_size", n_jobs="jobs"),
    BINARY_LEARNER,
    is_a="model[features, 2]",
)
