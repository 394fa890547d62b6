"""Records of kernels and of the learners that use them."""

from ecoc.persistence._description import Node
from ecoc.persistence._records.columns import BINARY_LEARNER, COLUMNS
from ecoc.persistence._records.common import INPUTS
from ecoc.persistence._schema import check_sizes, field, fitted, options, record, require, upgrade

_KERNEL_OPTIONS = options("kernel gamma degree coef0 tol max_iter cache_size", n_jobs="jobs")
_VECTORS = "float[vectors, features] | csr[vectors, features] | None"

record(
    "kernel",
    "ecoc.solver:Kernel",
    "A kernel function, with scikit-learn's meanings.",
    field("name", "str", "Which one."),
    field("gamma", "float", "Its scale."),
    field("degree", "int", "The polynomial's degree."),
    field("coef0", "float", "The constant term."),
)
record(
    "expansion",
    "ecoc.solver:Expansion",
    "The function `kernel(X, vectors) @ coef + intercept`.",
    field("kernel", "kernel", "The kernel."),
    field("vectors", _VECTORS, "The support vectors; none for a precomputed kernel."),
    field("support", "index(_)[vectors]", "Their places among the training samples."),
    field("coef", "csc[vectors, outputs]", "The dual coefficients."),
    field("intercept", "float[outputs]", "The intercepts."),
    field("use_float32", "bool", "Whether float32 kernel values suffice."),
    is_a="expansion[features, outputs]",
)
record(
    "kernel-columns",
    "ecoc.learners._kernel_columns:KernelColumns",
    "SVM columns that share their support vectors.",
    COLUMNS,
    field("expansion", "expansion[features, columns]", "The columns' scores."),
    is_a="columns[features, columns]",
)
record(
    "svm",
    "ecoc.learners:SVM",
    "`SVM`.",
    options("C"),
    _KERNEL_OPTIONS,
    BINARY_LEARNER,
    is_a="model[features, 2]",
)
record(
    "svdd",
    "ecoc.learners:SVDD",
    "`SVDD`.",
    options("nu C"),
    _KERNEL_OPTIONS,
    INPUTS,
    fitted("centre", "expansion[features, 1]", "A sample's inner product with the centre."),
    fitted("fitted_kernel", "kernel", "The kernel, with gamma resolved."),
    fitted("support", "int[vectors]", "The support vectors' places among the samples."),
    fitted("support_vectors", _VECTORS, "The support vectors."),
    fitted("dual_coef", "float[1, vectors]", "Their weights."),
    fitted("coef", "float[1, features] | absent", "The centre, for the linear kernel."),
    fitted("n_iter", "int | absent", "The solver's iterations."),
    fitted("radius", "float", "The radius."),
    fitted("offset", "float", "Minus its square."),
    fitted("boundary", "float", "The greatest squared distance that counts as inside."),
    fitted("centre_norm", "float", "The centre's squared norm."),
    fitted("constant_diagonal", "float | None | absent", "k(x, x), if precomputed and constant."),
    fitted("training_diagonal", "float[_] | absent", "k(x, x) of the samples, if precomputed."),
    is_a="svdd[features]",
)
record(
    "ball",
    "ecoc.learners._ball:Ball",
    "The SVDD ball of one class, as HECOC keeps it.",
    field("kernel", "kernel", "The kernel."),
    field("width", "size[features]", "The number of features."),
    field("support", "int[vectors]", "The support vectors' places among the samples."),
    field("vectors", _VECTORS, "The support vectors."),
    field("coef", "float[vectors]", "Their weights."),
    field("centre_norm", "float", "The centre's squared norm."),
    field("radius", "float", "The radius."),
    field("boundary", "float", "The greatest squared distance that counts as inside."),
)


@check_sizes("expansion")
def _check_support(node: Node, sizes: dict[str, int]) -> None:
    if node["vectors"] is None:  # The support then picks columns of the precomputed kernel.
        require((node["support"] < sizes["features"]).all(), "the kernel and its support")


@upgrade(1, "expansion")
def _expansion_1(node: Node) -> Node:
    node["use_float32"] = node.pop("single")
    return node
