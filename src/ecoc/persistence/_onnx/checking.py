"""Running an exported graph beside its model, on made-up rows or on the user's."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, is_dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd

from ecoc._typing import Array, as_dense, is_sparse
from ecoc.data import Table, conform
from ecoc.persistence._onnx.tables import Input, table_model_in
from ecoc.solver import Expansion
from ecoc.tabular.encoding import UNIX_FORMS, as_frame

TOLERANCE = 1e-4
_N_ROWS = 100
#: Rounding can put a rare row on the other side of a tie, of a threshold or of a region's border.
_ROWS_PER_BORDER_CASE = 100


@dataclass(frozen=True)
class Agreement:
    n_rows: int
    #: In a probability or, relative to the row's largest, in a score.
    largest_difference: float


def checked(content: bytes, model: Any, inputs: list[Input], X: object) -> Agreement:
    """Raise ValueError unless the graph answers as the model does."""
    rows = _made_up(model, inputs[0].width) if X is None else _given(model, X, inputs)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    found = session.run(None, {one.name: _feed(one, rows) for one in inputs})[:2]
    agrees, difference = _compared(model, rows, *found)
    if not agrees:
        if not _compared(_in_float64(model), rows, *found)[0]:
            raise ValueError(
                f"The ONNX graph answers trial rows otherwise than the model, by up to "
                f"{difference:.1g}, so it was not written. Serve this model with ecoc.load, and "
                "report the fault."
            )
        warnings.warn(
            f"The graph and the model differ by up to {difference:.1g}, because the model rounds "
            "its kernel values to float32. The graph's answers are the more exact.",
            stacklevel=3,
        )
    return Agreement(len(rows), difference)


def _compared(model: Any, rows: Any, labels: Array, values: Array) -> tuple[bool, float]:
    has_probabilities = hasattr(model, "predict_proba")
    with warnings.catch_warnings(action="ignore"):  # Of unseen values and of missing names.
        expected = (model.predict_proba if has_probabilities else model.decision_function)(rows)
        expected_labels = model.predict(rows).tolist()
    expected, values = (np.reshape(part, (len(labels), -1)) for part in (expected, values))
    differences = abs(values - expected).max(axis=1)
    if not has_probabilities:
        differences /= np.maximum(abs(expected).max(axis=1), 1)
    if labels.dtype == object:
        expected_labels = [str(label) for label in expected_labels]
    is_same = (labels == np.array(expected_labels, labels.dtype)) & (differences <= TOLERANCE)
    n_spared = len(labels) // _ROWS_PER_BORDER_CASE
    return int(np.count_nonzero(~is_same)) <= n_spared, float(differences.max())


def _in_float64(model: Any) -> Any:
    exact = {id(one): replace(one, use_float32=False) for one in _expansions(model)}
    return copy.deepcopy(model, memo=exact)


def _expansions(part: object) -> Iterator[Expansion]:
    if isinstance(part, Expansion):
        yield part
    elif isinstance(part, list | tuple):
        for item in part:
            yield from _expansions(item)
    elif hasattr(part, "fit") or is_dataclass(part):
        yield from _expansions(list(vars(part).values()))


def _feed(one: Input, rows: pd.DataFrame | Array) -> Array:
    if one.columns is None:
        return np.asarray(rows, np.float64)
    cells = pd.DataFrame(rows)[one.columns]
    if one.is_text:
        return cells.astype("string").fillna("").to_numpy(object)
    return cells.apply(pd.to_numeric).to_numpy(np.float64, na_value=np.nan)


def _given(model: Any, X: Any, inputs: list[Input]) -> pd.DataFrame | Array:
    X = X.X if isinstance(X, Table) else X
    X = as_dense(X) if is_sparse(X) else X
    if inputs[0].columns is None:
        model.predict(X)  # It refuses rows of another shape, or columns in another order.
        return np.asarray(X, np.float64)
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X, columns=table_model_in(model).encoder_.encoding_.features)
    return conform(as_frame(X), table_model_in(model).layout_)


def _made_up(model: Any, width: int) -> pd.DataFrame | Array:
    rng = np.random.default_rng(0)
    if (table := table_model_in(model)) is None:
        return _near_support_vectors(model, width, rng)
    encoding = table.encoder_.encoding_
    if encoding.sparse_scaling is not None:
        factors = encoding.sparse_scaling.factors
        counts = rng.poisson(min(1, 30 / len(factors)), (_N_ROWS, len(factors))).astype(float)
        rows = counts if encoding.sparse_scaling.are_counts else counts / (factors + (factors == 0))
        return pd.DataFrame(rows, columns=encoding.features) if encoding.features else rows
    scaling, columns = encoding.scaling, {}
    spreads = np.where(np.isfinite(scaling.scale), scaling.scale, 1)
    for name, centre, spread in zip(encoding.measured, scaling.centre, spreads, strict=False):
        columns[name] = _with_some(centre + spread * rng.normal(size=_N_ROWS), [np.nan], rng)
    for column in encoding.categories:
        values = np.array(column.categories, object)[
            rng.integers(len(column.categories), size=_N_ROWS)
        ]
        columns[column.name] = _with_some(values, ["", "never seen", f" {values[0]} "], rng)
    for date in encoding.dates.columns:
        seconds = rng.uniform(date.first, date.last, _N_ROWS) * 86400
        moments = np.datetime_as_string(seconds.astype(np.int64).astype("M8[s]")).tolist()
        if date.is_numeric:
            digits = np.array([text[:10].replace("-", "") for text in moments], float)
            steps = UNIX_FORMS.get(date.form)
            numbers = digits if steps is None else seconds / 86400 * steps
            columns[date.name] = _with_some(numbers, [np.nan], rng)
            continue
        texts = [text[11:] if date.form == "clock" else text for text in moments]
        columns[date.name] = _with_some(np.array(texts, object), [""], rng)
    return pd.DataFrame(columns)


def _with_some(values: Array, others: list[Any], rng: np.random.Generator) -> Array:
    for other in others:
        values[rng.choice(len(values), len(values) // 20)] = other
    return values


def _near_support_vectors(model: Any, width: int, rng: np.random.Generator) -> Array:
    """Far from all of them a kernel is zero, and a wrong graph might pass."""
    rows = [rng.normal(size=(_N_ROWS // 4, width))]

    for expansion in islice(_expansions(model), 5):
        vectors = expansion.vectors
        if vectors is not None and vectors.shape[0] and vectors.shape[1] == width:
            pairs = as_dense(vectors[rng.integers(vectors.shape[0], size=2 * _N_ROWS)])
            rows.append(0.8 * pairs[:_N_ROWS] + 0.2 * pairs[_N_ROWS:])
    everything = np.concatenate(rows)
    return everything[rng.integers(len(everything), size=_N_ROWS)]
