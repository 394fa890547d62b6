"""From a traced graph to ONNX's protocol buffers."""

from collections.abc import Iterable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ecoc._typing import Array
from ecoc.persistence._onnx.graph import Step, Subgraph

ML_DOMAIN = "ai.onnx.ml"
_LARGE_BYTES = 4096
#: Protocol buffers hold 2 GiB at most.
_MOST_BYTES = 2_000_000_000


class Writer:
    """Drops the steps that no output needs, and stores constants compactly."""

    def __init__(self, *, hoist: bool) -> None:
        #: With `hoist`, the large constants, for the main graph. Nested ones would be copied
        #: once for each level.
        self.initializers: list[onnx.TensorProto] = []
        self._hoist, self._n_bytes = hoist, 0

    def nodes(self, steps: list[Step], outputs: Iterable[str]) -> list[onnx.NodeProto]:
        return [node for step in _needed(steps, set(outputs)) for node in self._nodes(step)]

    def _nodes(self, step: Step) -> list[onnx.NodeProto]:
        if step.op == "Constant":
            return self._constant(step.attributes["value"], step.outputs[0])
        attributes = {
            name: self._graph(value) if isinstance(value, Subgraph) else value
            for name, value in step.attributes.items()
        }
        attributes.setdefault("name", step.outputs[0])
        domain = ML_DOMAIN if step.op == "LabelEncoder" else None
        return [helper.make_node(step.op, step.inputs, step.outputs, domain=domain, **attributes)]

    def _graph(self, graph: Subgraph) -> onnx.GraphProto:
        inputs = [helper.make_empty_tensor_value_info(name) for name in graph.inputs]
        for info, dtype in zip(inputs, _LOOP_INPUT_TYPES, strict=False):
            info.CopyFrom(helper.make_tensor_value_info(info.name, dtype, []))
        outputs = [helper.make_empty_tensor_value_info(name) for name in graph.outputs]
        nodes = self.nodes(graph.steps, graph.outputs)
        return helper.make_graph(nodes, graph.outputs[0], inputs, outputs)

    def _constant(self, array: Array, name: str) -> list[onnx.NodeProto]:
        is_large, after = array.nbytes >= _LARGE_BYTES, []
        if is_large and (small := narrowed(array)) is not array:
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            after = [helper.make_node("Cast", [f"{name}s"], [name], name, to=dtype)]
            array, name = small, f"{name}s"
        self._n_bytes += array.nbytes
        if self._n_bytes > _MOST_BYTES:
            raise ValueError(
                "This model needs more than the 2 GB that an ONNX file can hold. Fit it on fewer "
                "rows or columns, or serve it with ecoc.load."
            )
        tensor = numpy_helper.from_array(array, name)
        if is_large and self._hoist:
            self.initializers.append(tensor)
            return after
        return [helper.make_node("Constant", [], [name], name, value=tensor), *after]


_LOOP_INPUT_TYPES = onnx.TensorProto.INT64, onnx.TensorProto.BOOL


def narrowed(array: Array) -> Array:
    """Return the array in a smaller type, if one holds it exactly."""
    smaller = {"d": (np.int8, np.float32), "l": (np.int32,), "q": (np.int32,)}
    for dtype in smaller.get(array.dtype.char, ()):
        with np.errstate(all="ignore"):
            if np.array_equal(small := array.astype(dtype), array):
                return small
    return array


def _needed(steps: list[Step], names: set[str]) -> list[Step]:
    """Return the steps that these names depend on, and add to `names` all that those read."""
    kept = []
    for step in reversed(steps):
        if not names.isdisjoint(step.outputs):
            kept.append(step)
            names.update(step.inputs)
            for inner in step.attributes.values():
                if isinstance(inner, Subgraph):
                    names.update(inner.outputs)
                    _needed(inner.steps, names)
    return kept[::-1]
