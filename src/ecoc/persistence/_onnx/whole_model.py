"""The graph of a whole model: its inputs, a loop over chunks of rows, and its outputs."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import helper

from ecoc import __version__
from ecoc._typing import Array
from ecoc.persistence._onnx import composites  # noqa: F401  It registers converters.
from ecoc.persistence._onnx.arithmetic import in_chunks
from ecoc.persistence._onnx.graph import Graph, Step, Tensor
from ecoc.persistence._onnx.models import Answers, answers
from ecoc.persistence._onnx.tables import Input, table_answers, table_model_in
from ecoc.persistence._onnx.writing import ML_DOMAIN, Writer

#: The first with operators on strings. ONNX Runtime has it from release 1.18.
_OPSET, _ML_OPSET, _IR_VERSION = 20, 3, 9
_CHUNK_CELLS = 2**21


def model_proto(model: Any, inputs: list[Input]) -> onnx.ModelProto:
    prefix = "~"
    while any(one.name.startswith(prefix) for one in inputs):
        prefix += "~"
    graph = Graph(prefix)
    kinds = [[one.name for one in inputs if one.is_text == is_text] for is_text in (False, True)]
    tables = [graph.concatenate([*map(graph.placeholder, names)]) for names in kinds if names]

    def answered(*parts: Tensor) -> Answers:
        if table_model_in(model) is not None:
            return table_answers(model, inputs, parts[0], parts[-1])
        return answers(model, parts[0])

    found = answers_in_chunks(answered, tables)
    labels, n_classes = label_array(found.labels), found.n_classes
    name, values, shape = found.values
    outputs: dict[str, tuple[Tensor, np.dtype[Any], list[int]]] = {
        "label": (graph.take(labels, found.indices), labels.dtype, []),
        name: (values, np.dtype(float), shape),
    }
    if found.may_reject:
        outputs["rejected"] = found.indices.equals(n_classes), np.dtype(bool), []
    graph.steps += [Step("Identity", [out[0].name], [name], {}) for name, out in outputs.items()]

    writer = Writer(hoist=True)
    nodes = writer.nodes(graph.steps, outputs)
    proto = helper.make_model(
        helper.make_graph(
            nodes,
            type(model).__name__,
            [
                _info(one.name, np.dtype(object if one.is_text else float), [one.width])
                for one in inputs
            ],
            [_info(name, dtype, shape) for name, (_, dtype, shape) in outputs.items()],
        ),
        opset_imports=[helper.make_opsetid("", _OPSET), helper.make_opsetid(ML_DOMAIN, _ML_OPSET)],
        ir_version=_IR_VERSION,
        producer_name="ecoc",
        producer_version=__version__,
    )
    proto.graph.initializer.extend(writer.initializers)
    helper.set_model_props(proto, {"classes": json.dumps(labels[:n_classes].tolist())})
    return proto


def answers_in_chunks(function: Callable[..., Answers], inputs: Sequence[Tensor]) -> Answers:
    """Work out answers for a bounded number of rows at a time, however many are given."""
    found: list[Answers] = []

    def results(*parts: Tensor) -> list[tuple[Tensor, Array]]:
        found.append(function(*parts))
        _, values, shape = found[0].values
        return [(found[0].indices, np.zeros(0, int)), (values, np.zeros((0, *shape)))]

    indices, values = in_chunks(results, inputs, cells=_CHUNK_CELLS)
    if found[0].probabilities is None:
        return replace(found[0], indices=indices, scores=values)
    return replace(found[0], indices=indices, probabilities=values)


def label_array(labels: Sequence[Any]) -> Array:
    """Return labels of one type that ONNX has: if they have no such type in common, as text."""
    kinds = {np.asarray(label).dtype.kind for label in labels}
    if kinds == {"b"} or kinds <= {"i", "f"}:
        return np.array(labels)
    return np.array([str(label) for label in labels], dtype=object)


def _info(name: str, dtype: np.dtype[Any], shape: list[int]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(dtype), ["N", *shape]
    )
