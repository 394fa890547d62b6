"""From a table's columns to features, as `ecoc.tabular.encoding.Encoding` lays them out."""

from typing import Any

import numpy as np

from ecoc.persistence._onnx import dates
from ecoc.persistence._onnx.arithmetic import filled, widen
from ecoc.persistence._onnx.categories import category_indices
from ecoc.persistence._onnx.graph import Tensor
from ecoc.tabular.encoding import Encoding


def numeric_names(encoding: Encoding) -> list[str]:
    if encoding.sparse_scaling is not None:
        return encoding.features
    return _measured_names(encoding) + _date_names(encoding, numeric=True)


def _measured_names(encoding: Encoding) -> list[str]:
    return [name for name in encoding.measured if name not in encoding.dates.names]


def _date_names(encoding: Encoding, numeric: bool) -> list[str]:
    return [column.name for column in encoding.dates.columns if column.is_numeric == numeric]


def string_names(encoding: Encoding) -> list[str]:
    if encoding.texts:
        names = ", ".join(repr(text.name) for text in encoding.texts)
        raise ValueError(
            f"ONNX's standard operators cannot split the free text of {names} into words and "
            "character n-grams. Fit again with --drop or --category for each such column, or "
            "serve this model with ecoc.load."
        )
    return [column.name for column in encoding.categories] + _date_names(encoding, numeric=False)


def encoded(encoding: Encoding, numbers: Tensor, strings: Tensor) -> Tensor:
    """The tensors hold the columns of `numeric_names` and `string_names`, if there are any."""
    widen(numbers.graph, encoding.n_outputs)
    if encoding.sparse_scaling is not None:
        x = _scaled_sparse(encoding.sparse_scaling, numbers)
    else:
        x = numbers.graph.concatenate(_blocks(encoding, numbers, strings))
    return x.astype(np.float32).astype(np.float64) if encoding.dtype == "float32" else x


def _blocks(encoding: Encoding, numbers: Tensor, strings: Tensor) -> list[Tensor]:
    graph, categories = numbers.graph, encoding.categories
    days = {}
    for date in encoding.dates.columns:
        names = numeric_names(encoding) if date.is_numeric else string_names(encoding)
        cells = (numbers if date.is_numeric else strings).take([names.index(date.name)], axis=1)
        days[date.name] = (dates.numeric_days if date.is_numeric else dates.days)(date, cells)
    blocks = []
    if len(encoding.scaling.fill):
        blocks += _z_scores(encoding.scaling, _measurements(encoding, numbers, days))
    for date in encoding.dates.columns:
        blocks += [dates.cycle(name, days[date.name]) for name in date.cycles]
    if not categories:
        return blocks
    found = category_indices(categories, strings.slice(0, len(categories), 1) if days else strings)
    start = 0
    for place, column in enumerate(categories):
        if column.frequencies.shape[1]:  # The last row, of zeros, is for the index -1.
            own = (found.take(place, axis=1) - start).at_least(-1)
            blocks.append(graph.take(np.pad(column.frequencies, [(0, 1), (0, 0)]), own))
        start += len(column.categories)
    if n_indicators := encoding.n_indicators:  # The index -1 marks a spare last column.
        places = graph.take(np.concatenate([*(one.indicators for one in categories), [-1]]), found)
        zeros = filled(found, np.zeros(n_indicators + 1))
        ones = filled(found, np.ones(len(categories)))
        marked = graph.op("ScatterElements", zeros, places, ones, axis=1)
        blocks.append(marked.slice(0, n_indicators, axis=1))
    return blocks


def _measurements(encoding: Encoding, numbers: Tensor, days: dict[str, Tensor]) -> Tensor:
    if not days:
        return numbers
    graph, names = numbers.graph, _measured_names(encoding)
    parts = [numbers.slice(0, len(names), 1)] if names else []
    for column in encoding.dates.columns:
        if column.is_absolute:
            own = days[column.name]
            clipped = own.clip(float(column.first), float(column.last))
            parts.append(graph.where(own.is_nan(), own, clipped))
            names.append(column.name)
    parts += [days[later] - days[earlier] for later, earlier in encoding.dates.differences]
    places = {name: place for place, name in enumerate(names)}
    order = [*map(places.get, encoding.measured), *range(len(names), len(encoding.scaling.fill))]
    return graph.concatenate(parts).take(np.array(order), axis=1)


def _z_scores(scaling: Any, values: Tensor) -> list[Tensor]:
    graph, is_present = values.graph, values.is_finite()
    # A constant column's scale is infinite, and whatever it holds counts as its centre.
    counts = is_present & np.isfinite(scaling.scale)
    scores = (graph.where(counts, values, scaling.fill) - scaling.centre) / scaling.scale
    blocks = [scores.clip(scaling.low, scaling.high)]
    if scaling.flagged.any():
        flags = (~is_present).take(np.flatnonzero(scaling.flagged), axis=1)
        blocks.append(flags.astype(np.float64))
    return blocks


def _scaled_sparse(scaling: Any, x: Tensor) -> Tensor:
    graph = x.graph
    x = graph.where(x.is_finite(), x, 0.0)
    if not scaling.are_counts:
        return x * scaling.factors
    x = graph.where(x > 1.0, x.at_least(1.0).log() + 1.0, x) * scaling.factors
    return x / (x * x).sum().sqrt().at_least(1e-300)
