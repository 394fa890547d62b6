"""One of many models for each sample, at the cost of that one alone.

A subgraph for each of a thousand models would take minutes to load. Models whose graphs differ
only in their constants share one subgraph instead, which looks those up by the model's number.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from ecoc._typing import Array
from ecoc.persistence._onnx.arithmetic import appended, joined, sequence_of
from ecoc.persistence._onnx.graph import Graph, Step, Subgraph, Tensor

Branch = Callable[[Tensor], Tensor]


def branched(branches: Sequence[Branch], choices: Tensor, x: Tensor, width: int) -> Tensor:
    """Return ``branches[choices[i]](x)[i]`` for each sample i: `width` numbers."""
    graph = x.graph
    groups: dict[str, dict[int, list[Array]]] = defaultdict(dict)
    for number, branch in enumerate(branches):
        structure, constants = _traced(graph, branch)
        groups[structure][number] = constants
    state = [sequence_of(graph, np.zeros(0, int)), sequence_of(graph, np.zeros((0, width)))]
    for group in groups.values():
        places = np.full(len(branches), -1)
        places[list(group)] = np.arange(len(group))
        own = graph.take(places, choices)
        state = _run_group(branches[min(group)], list(group.values()), own, x, state)
    samples, results = map(joined, state)
    return graph.op("ScatterND", results, samples.unsqueeze(1), results)


def _run_group(
    branch: Branch, constants: list[list[Array]], choices: Tensor, x: Tensor, state: list[Tensor]
) -> list[Tensor]:
    """Append the samples whose choice is not -1, and their results, to the two sequences."""
    graph = x.graph
    distinct = graph.op("Unique", choices)
    present = distinct.take((distinct >= 0).places())

    def body(turn: Tensor, samples: Tensor, results: Tensor) -> list[Tensor | bool]:
        choice = present.take(turn)
        own = choices.equals(choice).places()
        inputs = x.take(own)
        looked_up = iter([_looked_up(arrays, choice) for arrays in zip(*constants, strict=True)])
        with graph.constants_from(lambda _: next(looked_up)):
            result = branch(inputs)
        return [True, appended(samples, own), appended(results, result)]

    return graph.loop(present.length().squeeze(0), body, *state)


def _looked_up(arrays: Sequence[Array], choice: Tensor) -> Tensor:
    graph, first = choice.graph, arrays[0]
    if all(array.shape == first.shape for array in arrays):
        if all(np.array_equal(array, first) for array in arrays):
            return graph.tensor(first)
        return graph.take(np.stack(arrays), choice)
    ends = np.cumsum([array.size for array in arrays])[:, None]
    starts = ends - [[array.size] for array in arrays]
    flat = graph.tensor(np.concatenate([array.ravel() for array in arrays]))
    part = flat.slice(graph.take(starts, choice), graph.take(ends, choice))
    if first.ndim == 1:
        return part
    shape = graph.take([array.shape for array in arrays], choice)
    return graph.op("Reshape", part, shape, allowzero=1)


def _traced(graph: Graph, branch: Branch) -> tuple[str, list[Array]]:
    """Return a text that is equal for branches of the same structure, and the constants."""
    constants: list[Array] = []

    def recorded(array: Array) -> Tensor:
        constants.append(array)
        return graph.op("Constant", dtype=array.dtype.str, ndim=array.ndim)

    with graph.constants_from(recorded):
        traced = graph.subgraph(1, lambda x: [branch(x)])
    return repr(_renumbered(traced, defaultdict(count().__next__))), constants


def _renumbered(value: object, numbers: dict[str, int]) -> object:
    if isinstance(value, Subgraph):
        steps = [_renumbered(step, numbers) for step in value.steps]
        return steps, [numbers[name] for name in value.inputs + value.outputs]
    if isinstance(value, Step):
        attributes = {name: _renumbered(part, numbers) for name, part in value.attributes.items()}
        return value.op, [numbers[name] for name in value.inputs + value.outputs], attributes
    return value
