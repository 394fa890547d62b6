"""What skl2onnx calls on meeting one of our estimators. See `ecoc._skl2onnx`."""

from typing import Any

import numpy as np
from onnx import helper
from skl2onnx.common import data_types
from sklearn.base import is_classifier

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
    if model in features:
        return [scope.declare_local_variable("variable")]
    names = "label", "probabilities" if hasattr(model, "predict_proba") else "scores"
    return [scope.declare_local_variable(name) for name in names]


def set_shapes(operator: Any) -> None:
    model, n_rows = operator.raw_operator, operator.inputs[0].get_first_dimension()
    is_double = _dtype(operator) is np.float64
    numbers = data_types.DoubleTensorType if is_double else data_types.FloatTensorType
    if model in features:
        operator.outputs[0].type = numbers([n_rows, len(model.get_feature_names_out())])
        return
    found = answers(model, Graph("").placeholder())
    n_classes = len(model.classes_) if is_classifier(model) else 2
    is_matrix = found.probabilities is not None or n_classes > 2
    operator.outputs[0].type = _LABEL_TYPES[label_array(found.labels).dtype.kind]([n_rows])
    operator.outputs[1].type = numbers([n_rows, n_classes] if is_matrix else [n_rows])


def convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < _LEAST_OPSET:
        raise ValueError(f"ecoc's estimators need a target_opset of {_LEAST_OPSET} or more.")
    model, graph = operator.raw_operator, Graph(scope.get_unique_variable_name("ecoc") + "_")
    x = graph.concatenate(
        [graph.placeholder(one.full_name).astype(float) for one in operator.inputs]
    )
    results: list[Tensor]
    if model in features:
        results = [features(model, x).astype(_dtype(operator))]
    else:
        found = answers_in_chunks(lambda part: answers(model, part), [x])
        values = found.probabilities or found.scores
        assert values is not None
        labels = graph.take(label_array(found.labels), found.indices)
        results = [labels, values.astype(_dtype(operator))]
    names = [output.full_name for output in operator.outputs]
    for result, name in zip(results, names, strict=True):
        graph.steps.append(Step("Identity", [result.name], [name], {}))
    for node in Writer(hoist=False).nodes(graph.steps, names):
        attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
        container.add_node(
            node.op_type,
            list(node.input),
            list(node.output),
            op_version=_LEAST_OPSET,
            name=scope.get_unique_operator_name(node.op_type),
            **attributes,
        )


def _dtype(operator: Any) -> type:
    is_double = isinstance(operator.inputs[0].type, data_types.DoubleTensorType)
    return np.float64 if is_double else np.float32
