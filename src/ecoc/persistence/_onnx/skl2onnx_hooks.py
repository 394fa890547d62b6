"""What skl2onnx calls on meeting one of our estimators. See `ecoc._skl2onnx`."""

from typing import Any

import numpy as np
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx.common import data_types

from ecoc.persistence._onnx.graph import Graph, Step, Tensor
from ecoc.persistence._onnx.models import answers, features
from ecoc.persistence._onnx.whole_model import answers_in_chunks, label_array
from ecoc.persistence._onnx.writing import Writer

_LEAST_OPSET = 18
_LABEL_TYPES = {
    "b": data_types.BooleanTensorType,
    "i": data_types.Int64TensorType,
    "f": data_types.DoubleTensorType,
    "O": data_types.StringTensorType,
}


def declare_outputs(model: Any, scope: Any, inputs: list[Any]) -> list[Any]:
    # Only a registered converter may be given options, and many scripts pass this one.
    kind, options = type(model), {"zipmap": [False]}
    alias = f"Ecoc{kind.__name__}"
    update_registered_converter(kind, alias, set_shapes, convert, parser=_parse, options=options)
    return [scope.declare_local_variable(*output) for output in _outputs(model, inputs).items()]


def _parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> list[Any]:
    operator = scope.declare_local_operator(get_model_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.extend(declare_outputs(model, scope, inputs))
    return list(operator.outputs)


def set_shapes(operator: Any) -> None:
    types = _outputs(operator.raw_operator, operator.inputs).values()
    for output, kind in zip(operator.outputs, types, strict=True):
        output.type = kind


def _outputs(model: Any, inputs: list[Any]) -> dict[str, Any]:
    is_double = _dtype(inputs) is np.float64
    numbers = data_types.DoubleTensorType if is_double else data_types.FloatTensorType
    if model in features:
        return {"variable": numbers([None, len(model.get_feature_names_out())])}
    found = answers(model, Graph("").placeholder())
    label = _LABEL_TYPES[label_array(found.labels).dtype.kind]([None])
    name, _, shape = found.values
    return {"label": label, name: numbers([None, *shape])}


def convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < _LEAST_OPSET:
        raise ValueError(f"ecoc's estimators need a target_opset of {_LEAST_OPSET} or more.")
    model, graph = operator.raw_operator, Graph(scope.get_unique_variable_name("ecoc") + "_")
    x = graph.concatenate(
        [graph.placeholder(one.full_name).astype(float) for one in operator.inputs]
    )
    results: list[Tensor]
    if model in features:
        results = [features(model, x).astype(_dtype(operator.inputs))]
    else:
        found = answers_in_chunks(lambda part: answers(model, part), [x])
        labels = graph.take(label_array(found.labels), found.indices)
        results = [labels, found.values[1].astype(_dtype(operator.inputs))]
    names = [output.full_name for output in operator.outputs]
    for result, name in zip(results, names, strict=True):
        graph.steps.append(Step("Identity", [result.name], [name], {}))
    for node in Writer(hoist=False).nodes(graph.steps, names):
        name = scope.get_unique_operator_name(node.op_type)
        container.add_node(node.op_type, [*node.input], [*node.output], "", _LEAST_OPSET, name)
        container.nodes[-1].attribute.extend(node.attribute)  # `add_node` refuses some of them.


def _dtype(inputs: list[Any]) -> type:
    is_double = isinstance(inputs[0].type, data_types.DoubleTensorType)
    return np.float64 if is_double else np.float32
