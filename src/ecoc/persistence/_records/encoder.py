"""Records of the encoding of a table's cells."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ecoc.persistence._description import Node
from ecoc.persistence._schema import (
    Sizes,
    check_sizes,
    field,
    fitted,
    options,
    predictor,
    record,
    upgrade,
)

_HOME = "ecoc.tabular.encoding"

record(
    "number-scaling",
    f"{_HOME}:NumberScaling",
    "Measurements, which become `clip((value - centre) / scale, low, high)`.",
    field("fill", "float[columns]", "The value of a missing cell."),
    field("centre", "float[columns]", "The mean."),
    field("scale", "real[columns]", "The standard deviation; infinite for a constant."),
    field("low", "float[columns]", "The least output."),
    field("high", "float[columns]", "The greatest output."),
    field("flagged", "bool[columns]", "Which have a 0/1 output for missing cells."),
)
record(
    "date-column",
    f"{_HOME}:DateColumn",
    "A column of dates, or of times of day.",
    field("name", "str", "Its name."),
    field("form", "str", "As for `strptime`, `ISO8601`, `clock`, `YYYYMMDD` or a Unix time."),
    field("first", "float", "The earliest day in training, since 1970."),
    field("last", "float", "The latest."),
    field("is_absolute", "bool", "Whether the date, clipped to those days, is a measurement."),
    field("cycles", "list['season' | 'weekday' | 'time of day']", "The cycles that are outputs."),
    field("may_be_trend", "bool | absent", "Whether other dates are reported though not clipped."),
)
record(
    "dates",
    f"{_HOME}:Dates",
    "A table's dates.",
    field("columns", "list[date-column]", "The columns."),
    field("differences", "list[tuple[str, str]]", "Pairs whose difference is a measurement."),
)
record(
    "category-column",
    f"{_HOME}:CategoryColumn",
    "A column of categories.",
    field("name", "str", "Its name."),
    field("categories", "list[str, values]", "The known values; an empty one is a missing cell."),
    field("indicators", "int[values]", "Each one's place among the categories' outputs, or -1."),
    field("frequencies", "float[values, _]", "Each one's class frequencies."),
    field("n_rare", "int", "How many values were too rare to be known."),
    field("are_codes", "bool", 'Whether 7, 7.0 and "07" are the value "7".'),
)
record(
    "vocabulary",
    f"{_HOME}:Vocabulary",
    "Terms of free text, which become `(1 + log count) * idf` in rows of unit length.",
    field("analyzer", "'word' | 'char_wb'", "As in scikit-learn's `CountVectorizer`."),
    field("ngram_range", "tuple[int, int]", "Likewise."),
    field("terms", "list[str, terms]", "The terms, in the order of their outputs."),
    field("idf", "float[terms]", "Their inverse document frequencies."),
)
record(
    "free-text-column",
    f"{_HOME}:TextColumn",
    "A column of free text.",
    field("name", "str", "Its name."),
    field("vocabularies", "list[vocabulary]", "Its terms."),
    field("weight", "positive", "What multiplies their outputs."),
)
record(
    "sparse-scaling",
    f"{_HOME}:SparseScaling",
    "The scaling of sparse rows.",
    field("factors", "float[_]", "What multiplies each column."),
    field("are_counts", "bool", "Whether the factors are the idf of tf-idf."),
)
record(
    "drift-profile",
    f"{_HOME}:DriftProfile",
    "The training rows, counted in 13 bins for each column.",
    field("names", "list[str, columns]", "The columns of numbers, then those of categories."),
    field("edges", "real[_, 11]", "The bounds between a number's bins."),
    field("common", "int[_, 11]", "The categories that have a bin, and last the empty one."),
    field("counts", "int[columns, 13]", "The rows in each bin."),
    field("rows_per_group", "positive", "How many rows count as one independent one."),
)
record(
    "encoding",
    f"{_HOME}:Encoding",
    "From a table's cells to numbers.",
    field("features", "list[str]", "The columns' names; none for a sparse matrix."),
    field("measured", "list[str] | absent", "The numeric columns and absolute dates."),
    field("scaling", "number-scaling | absent", "For those, then the differences of dates."),
    field("dates", "dates | absent", "The columns of dates."),
    field("categories", "list[category-column] | absent", "The columns of categories."),
    field("texts", "list[free-text-column] | absent", "The columns of free text."),
    field("sparse_scaling", "sparse-scaling | None", "For sparse rows, in place of the above."),
    field("profile", "drift-profile | None", "What drift is measured against."),
    field("is_sparse", "bool", "Whether the output is sparse."),
    field("dtype", "'float32' | 'float64'", "The type of the output."),
)
record(
    "table-encoder",
    "ecoc.tabular._encoder:TableEncoder",
    "`TableEncoder`.",
    options("text categories dtype profile"),
    fitted("encoding", "encoding", "What it learned."),
    fitted("notes", "list[str]", "What fitting had to say."),
    is_a="transformer[inputs, outputs]",
)


@predictor("table-encoder")
def _encoding_alone(part: Callable[[str], Any]) -> object:
    return part("encoding")


@check_sizes("table-encoder")
def _show_sizes(encoder: Node, sizes: Sizes) -> None:
    if (encoding := encoder.get("encoding")) is None:
        return
    if (scaling := encoding["sparse_scaling"]) is not None:
        sizes["inputs"] = sizes["outputs"] = len(scaling["factors"])
        return
    outputs = 0
    if "scaling" in encoding:
        outputs += len(encoding["scaling"]["flagged"]) + encoding["scaling"]["flagged"].sum()
    for date in encoding.get("dates", {}).get("columns", []):
        outputs += sum(7 if cycle == "weekday" else 2 for cycle in date["cycles"])
    for column in encoding.get("categories", []):
        outputs += column["frequencies"].shape[1] + (column["indicators"] >= 0).sum()
    for text in encoding.get("texts", []):
        outputs += sum(len(vocabulary["terms"]) for vocabulary in text["vocabularies"])
    sizes["inputs"], sizes["outputs"] = len(encoding["features"]), int(outputs)


@upgrade(1, "date-column")
def _date_column_1(column: Node) -> Node:
    return Node("date-column", **column, is_absolute=True, cycles=[])


@upgrade(1, "table-encoder")
def _table_encoder_1(old: Node) -> Node:
    if not old:  # It was never fitted.
        return old
    encoding = Node("encoding", features=old["features"], profile=None, dtype="float64")
    if (factors := old["sparse_factors"]) is not None:
        scaling = Node("sparse-scaling", factors=factors, are_counts=False)
        encoding.update(sparse_scaling=scaling, is_sparse=True)
    else:
        encoding.update(_columns_1(old["numeric"], old["text"]), sparse_scaling=None)
        encoding["dates"] = Node("dates", columns=list(old.get("dates", [])), differences=[])
    return Node("table-encoder", encoding=encoding, notes=[])


def _columns_1(numeric: Node, text: list[Node]) -> dict[str, Any]:
    limits = np.where(np.isinf(numeric["scale"]), 0, 1e6)
    kept = {name: numeric[name] for name in ("fill", "centre", "scale")}
    scaling = Node("number-scaling", **kept, low=-limits, high=limits, flagged=numeric["had_gaps"])
    categories, n_indicators = [], 0
    for column in text:
        n_values = len(column["categories"])
        places, none = n_indicators + np.arange(n_values), np.empty((n_values, 0), np.float32)
        categories.append(
            Node("category-column", **column, indicators=places, frequencies=none, are_codes=False)
        )
        n_indicators += n_values
    n_numbers = len(numeric["names"]) + int(np.sum(numeric["had_gaps"]))
    is_sparse = n_indicators > 256 and n_numbers + len(text) < 0.1 * (n_numbers + n_indicators)
    return {
        "measured": numeric["names"],
        "scaling": scaling,
        "categories": categories,
        "is_sparse": is_sparse,
    }
