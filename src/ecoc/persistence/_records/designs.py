"""Records of the code designs. Prediction reads none of them."""

from ecoc.persistence._schema import Field, fitted, options, record

_SAMPLED = "max_samples random_state"
_ERRORS = fitted("errors", "real[_] | absent", "The validation error after each step.")
_MASKS = fitted("feature_masks", "bool[_, _] | None | absent", "The features of each column.")


def _design(name: str, kind: str, parameters: str = "", *fields: Field) -> None:
    record(
        name if kind == "Custom" else f"code:{name}",
        f"ecoc.codes:{kind}",
        f"The design `{kind}`.",
        options(parameters),
        fitted("classes", "label[classes]", "The sorted labels."),
        fitted("code_book", "sign[codewords, columns]", "The code book."),
        fitted("row_classes", "label[codewords]", "Each codeword's label."),
        fields,
        is_a="design",
    )


_design("custom-code", "Custom", "code")
_design("ovo", "OneVsOne")
_design("ova", "OneVsAll")
_design("ordinal", "Ordinal", "order")
_design("exhaustive", "Exhaustive")
_design("ternary", "Ternary")
_design("dense", "Dense", "n_columns random_state")
_design("sparse", "Sparse", "n_columns random_state")
_design("hadamard", "Hadamard")
_design("bch", "BCH", "n_columns")
_design("minimal", "Minimal")
_design("decoc", "DECOC", _SAMPLED)
_design("forest", "Forest", f"n_trees {_SAMPLED}")
_design("ecoc-one", "ECOCOne", f"initial max_added target_error {_SAMPLED}", _ERRORS)
_design("subclass", "Subclass", f"max_error min_size min_gain {_SAMPLED}")
_design("subspace", "Subspace", "base share n_repeats random_state", _MASKS)
_design(
    "hecoc",
    "HECOC",
    f"gamma nu C separability standardize n_trees n_neighbors {_SAMPLED}",
    fitted("fitted_separability", "real[_, _] | absent", "How far apart each two classes are."),
    fitted("class_balls", "list[ball] | absent", "Each class's ball."),
    fitted("linkages", "list[real[_, 4]] | absent", "Each tree, in SciPy's linkage form."),
)
_design(
    "subclass-pairs",
    "SubclassPairs",
    f"max_subclasses max_columns {_SAMPLED}",
    fitted("n_subclasses", "int | absent", "The number of subclasses chosen."),
    fitted("validation_errors", "real[_, 2] | absent", "Each number tried, and its error."),
)
_design(
    "confusion",
    "Confusion",
    f"preliminary threshold max_group_size {_SAMPLED}",
    fitted("similarity", "real[_, _] | absent", "How much each two classes are confused."),
    fitted("groups", "int[_] | absent", "Each class's group."),
)
_design(
    "genetic",
    "Genetic",
    f"initial budget n_generations length_penalty select_features {_SAMPLED}",
    _ERRORS,
    fitted("n_trained", "int | absent", "The number of columns trained."),
    _MASKS,
)
