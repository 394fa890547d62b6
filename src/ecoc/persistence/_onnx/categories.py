"""From the cells of all category columns to their indices among the known values."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ecoc.persistence._onnx.graph import Tensor
from ecoc.tabular.encoding import Spellings, Tally


def category_indices(columns: Sequence[Any], cells: Tensor) -> Tensor:
    """Number the values of all columns end to end. A value that is not known gets -1.

    One table serves every column, as each cell is looked up behind its column's number.
    """
    graph, exact, loose, start = cells.graph, dict[str, int](), dict[str, int](), 0
    prefixes = np.array([f"{number} " for number in range(len(columns))])
    for prefix, column in zip(prefixes.tolist(), columns, strict=True):
        exact[prefix] = -1
        exact |= {prefix + text: start + i for i, text in enumerate(column.categories)}
        loose |= {prefix + key: start + i for key, i in _respellings(column).items()}
        start += len(column.categories)
    keys = graph.op("StringConcat", prefixes, cells).reshape([-1])
    found = _looked_up(keys, exact, -2)
    missed = found.equals(-2)

    def respelled() -> list[Tensor]:
        places = missed.places()
        indices = _looked_up(_loosened(keys.take(places)), loose or {"": -1}, -1)
        return [graph.op("ScatterElements", found, places, indices)]

    branches = graph.subgraph(0, respelled), graph.subgraph(0, lambda: [found])
    indices = graph.op("If", missed.any(), then_branch=branches[0], else_branch=branches[1])
    return indices.reshape([-1, len(columns)])


def _looked_up(keys: Tensor, table: dict[str, int], default: int) -> Tensor:
    return keys.graph.op(
        "LabelEncoder",
        keys,
        keys_strings=list(table),
        values_int64s=list(table.values()),
        default_int64=default,
    )


def _loosened(keys: Tensor) -> Tensor:
    """Return the words in lower case, each followed by one space."""
    graph = keys.graph
    # Any other locale may be missing where the model is served.
    lower = graph.op("StringNormalizer", keys, case_change_action="LOWER", locale="C")
    words, _ = graph.ops("StringSplit", 2, lower)
    words = graph.where(words.equals(""), "", graph.op("StringConcat", words, " "))

    def body(place: Tensor, text: Tensor) -> list[Tensor | bool]:
        return [True, graph.op("StringConcat", text, words.take(place + 1, axis=1))]

    return graph.loop(words.length(1).squeeze(0) - 1, body, words.take(0, axis=1))[0]


def _key(text: str) -> str:
    """What `_loosened` makes of a text: it knows the case and the spaces of ASCII alone."""
    return "".join(f"{word} " for word in text.encode().lower().decode().split(" ") if word)


def _respellings(column: Any) -> dict[str, int]:
    """Return the known value that the encoder finds for each likely variant, by its key."""
    variants = list(
        dict.fromkeys(_key(one) for text in column.categories for one in _variants(text))
    )
    spellings = Spellings(column.categories, column.are_codes)
    found = spellings.find(pd.Series(variants, dtype=object), Tally(), "")
    n_known = Counter(map(_key, column.categories))
    pairs = zip(variants, found.tolist(), strict=True)
    return {key: index for key, index in pairs if index >= 0 and n_known[key] < 2}


def _variants(text: str) -> Iterator[str]:
    bare = " ".join(text.split()).removesuffix(".")
    cases = [bare] if bare.isascii() else [bare, bare.lower(), bare.upper(), bare.title()]
    if number := re.fullmatch(r"(-?)0*(\d+)([.,]0+)?", bare):
        digits = {number[1] + zeros + number[2] for zeros in ("", "0", "00")}
        cases += [one + end for one in sorted(digits) for end in ("", ".0", ".00", ",0")]
    yield text
    for case in cases:
        yield from (case, f"{case}.")
