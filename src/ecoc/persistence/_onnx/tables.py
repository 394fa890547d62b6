"""The inputs of an exported model, and what a `TableModel` does with them."""

from dataclasses import dataclass
from typing import Any

from ecoc.persistence._objects import record_name
from ecoc.persistence._onnx.encoding import encoded, numeric_names, string_names
from ecoc.persistence._onnx.graph import Tensor
from ecoc.persistence._onnx.models import Answers, decided, probabilities, with_rejection
from ecoc.persistence._records.common import working_steps

OUTPUTS = "label", "probabilities", "scores", "rejected"


@dataclass(frozen=True)
class Input:
    name: str
    #: The model's columns that it holds; None for all those of a matrix.
    columns: list[str] | None
    width: int
    is_text: bool = False


def inputs_of(model: Any) -> list[Input]:
    """Return the numeric inputs and then the others, in the order that `table_answers` needs."""
    if (table := table_model_in(model)) is None:
        first = working_steps(model.steps)[0] if hasattr(model, "steps") else model
        return [Input("X", None, first.n_features_in_)]
    if not (encoding := table.encoder_.encoding_).features:
        return [Input("X", None, encoding.n_features_in)]
    numeric, strings = numeric_names(encoding), string_names(encoding)
    groups = {name: [name] for name in numeric + strings}
    for name, length in table.layout_.lists.items():
        places = [f"{name}[{place}]" for place in range(length)]
        if set(places) <= set(numeric):
            groups = {one: own for one, own in groups.items() if one not in set(places)}
            groups[name] = places
    inputs, is_text = [], set(strings).__contains__
    for name in sorted(groups, key=is_text):
        free = name  # An input can neither be nameless nor share its name with an output.
        while not free or free in OUTPUTS or (free != name and free in groups):
            free += "_"
        inputs.append(Input(free, groups[name], len(groups[name]), is_text(name)))
    return inputs


def table_model_in(model: Any) -> Any:
    """Return the `TableModel` that this is, or that this rule decides by; else None."""
    if record_name(model) in ("decision-rule", "frozen"):
        return table_model_in(_wrapped(model))
    return model if record_name(model) == "table-model" else None


def _wrapped(model: Any) -> Any:
    return vars(model).get("estimator_", model.estimator)


def table_answers(model: Any, inputs: list[Input], numbers: Tensor, strings: Tensor) -> Answers:
    if record_name(model) == "frozen":
        return table_answers(_wrapped(model), inputs, numbers, strings)
    if record_name(model) == "decision-rule":
        if getattr(getattr(model, "rejection_", None), "balls", None) is not None:
            raise ValueError(
                "This rule rejects by a table's raw columns, which the graph does not keep. Give "
                "reject to the TableModel instead."
            )
        return decided(model, table_answers(_wrapped(model), inputs, numbers, strings), numbers)
    encoding = model.encoder_.encoding_
    given = [name for one in inputs if not one.is_text for name in one.columns or ()]
    if given != numeric_names(encoding):
        places = {name: place for place, name in enumerate(given)}
        numbers = numbers.take([places[name] for name in numeric_names(encoding)], axis=1)
    x = encoded(encoding, numbers, strings)
    shares = probabilities(model.classifier_, x)
    found = Answers(shares.argmax(), model.classes_.tolist(), shares)
    if model.rule_ is None:
        return found
    return with_rejection(found, model.rule_.rejection_, model.rule_.unknown_label_, x)
