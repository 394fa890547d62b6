"""An ONNX graph, written as arithmetic on `Tensor`. Numbers are float64, and indices int64."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from onnx import helper

from ecoc._typing import Array


class Step(NamedTuple):
    """A node. Its attributes may hold arrays and subgraphs."""

    op: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class Subgraph(NamedTuple):
    inputs: list[str]
    steps: list[Step]
    outputs: list[str]


class Graph:
    def __init__(self, prefix: str) -> None:
        self.steps: list[Step] = []
        #: The most numbers per sample that a tensor holds, as far as the parts have said.
        self.width = 1
        self._names = (f"{prefix}{number}" for number in count())
        self._constant_sources: list[Callable[[Array], Tensor]] = [self._stored]

    def placeholder(self, name: str = "") -> "Tensor":
        return Tensor(self, name or next(self._names))

    def op(self, op: str, *inputs: "Operand", **attributes: Any) -> "Tensor":
        return self.ops(op, 1, *inputs, **attributes)[0]

    def ops(self, op: str, n_outputs: int, *inputs: "Operand", **attributes: Any) -> list["Tensor"]:
        names = [self.tensor(value).name for value in inputs]
        outputs = [self.placeholder() for _ in range(n_outputs)]
        self.steps.append(Step(op, names, [output.name for output in outputs], attributes))
        return outputs

    def tensor(self, value: "Operand") -> "Tensor":
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        dtype = {"f": np.float64, "i": np.int64, "u": np.int64, "U": object}.get(array.dtype.kind)
        return self._constant_sources[-1](np.asarray(array, dtype))

    def _stored(self, array: Array) -> "Tensor":
        return self.op("Constant", value=array)

    @contextmanager
    def constants_from(self, source: Callable[[Array], "Tensor"]) -> Iterator[None]:
        """Let `source` supply each constant, in place of storing it."""
        self._constant_sources.append(source)
        try:
            yield
        finally:
            self._constant_sources.pop()

    def subgraph(self, n_inputs: int, body: Callable[..., Sequence["Operand"]]) -> Subgraph:
        """Trace a function, which may also use the tensors that exist already."""
        outer, self.steps = self.steps, []
        inputs = [self.placeholder() for _ in range(n_inputs)]
        outputs = [self.op("Identity", output) for output in body(*inputs)]
        steps, self.steps = self.steps, outer
        return Subgraph([one.name for one in inputs], steps, [one.name for one in outputs])

    def loop(
        self, n_rounds: "Operand", body: Callable[..., Sequence["Operand"]], *state: "Operand"
    ) -> list["Tensor"]:
        """Repeat ``go_on, *state = body(round, *state)``, and return the last state."""
        traced = self.subgraph(2 + len(state), lambda round, _, *now: body(round, *now))
        return self.ops("Loop", len(state), n_rounds, True, *state, body=traced)

    def where(self, condition: "Operand", chosen: "Operand", otherwise: "Operand") -> "Tensor":
        return self.op("Where", condition, chosen, otherwise)

    def concatenate(self, parts: Sequence["Operand"], axis: int = 1) -> "Tensor":
        return self.op("Concat", *parts, axis=axis) if parts[1:] else self.tensor(parts[0])

    def take(self, table: "Operand", indices: "Operand", axis: int = 0) -> "Tensor":
        return self.op("Gather", table, indices, axis=axis)


def _binary(op: str) -> Callable[["Tensor", "Operand"], "Tensor"]:
    return lambda left, right: left.graph.op(op, left, right)


def _reflected(op: str) -> Callable[["Tensor", "Operand"], "Tensor"]:
    return lambda right, left: right.graph.op(op, left, right)


def _unary(op: str) -> Callable[["Tensor"], "Tensor"]:
    return lambda tensor: tensor.graph.op(op, tensor)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Operands must have one type: write 1.0 beside numbers, 1 by indices."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # So that an array on the left leaves the operation to us.
    __add__ = __radd__ = _binary("Add")
    __mul__ = __rmul__ = _binary("Mul")
    __sub__, __rsub__ = _binary("Sub"), _reflected("Sub")
    __truediv__, __rtruediv__ = _binary("Div"), _reflected("Div")
    __matmul__, __rmatmul__ = _binary("MatMul"), _reflected("MatMul")
    __lt__, __le__ = _binary("Less"), _binary("LessOrEqual")
    __gt__, __ge__ = _binary("Greater"), _binary("GreaterOrEqual")
    __and__, __or__, __invert__ = _binary("And"), _binary("Or"), _unary("Not")
    __neg__, __abs__, __pow__ = _unary("Neg"), _unary("Abs"), _binary("Pow")
    equals, at_least, at_most = _binary("Equal"), _binary("Max"), _binary("Min")
    exp, log, sqrt, tanh = _unary("Exp"), _unary("Log"), _unary("Sqrt"), _unary("Tanh")
    sign, floor, is_nan = _unary("Sign"), _unary("Floor"), _unary("IsNaN")
    transposed, reshape, expand = _unary("Transpose"), _binary("Reshape"), _binary("Expand")

    def clip(self, low: "Operand", high: "Operand") -> "Tensor":
        return self.at_least(low).at_most(high)

    def astype(self, dtype: type) -> "Tensor":
        return self.graph.op("Cast", self, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def is_finite(self) -> "Tensor":
        return abs(self) < np.inf

    def length(self, axis: int = 0) -> "Tensor":
        """Return the size of an axis, as a tensor of shape (1,)."""
        return self.graph.op("Shape", self, start=axis, end=axis + 1)

    def slice(self, start: "int | Tensor", stop: "int | Tensor", axis: int = 0) -> "Tensor":
        """A bound that is a tensor has the shape (1,)."""
        bounds = (one if isinstance(one, Tensor) else np.array([one]) for one in (start, stop))
        return self.graph.op("Slice", self, *bounds, [axis])

    def take(self, indices: "Operand", axis: int = 0) -> "Tensor":
        return self.graph.take(self, indices, axis)

    def unsqueeze(self, axis: int) -> "Tensor":
        return self.graph.op("Unsqueeze", self, [axis])

    def squeeze(self, axis: int) -> "Tensor":
        return self.graph.op("Squeeze", self, [axis])

    def sum(self, axis: int = 1, keepdims: bool = True) -> "Tensor":
        return self.graph.op("ReduceSum", self, [axis], keepdims=int(keepdims))

    def min(self, axis: int = 1, keepdims: bool = True) -> "Tensor":
        return self.graph.op("ReduceMin", self, [axis], keepdims=int(keepdims))

    def max(self, axis: int = 1, keepdims: bool = True) -> "Tensor":
        return self.graph.op("ReduceMax", self, [axis], keepdims=int(keepdims))

    def argmin(self, axis: int = 1) -> "Tensor":
        return self.graph.op("ArgMin", self, axis=axis, keepdims=0)

    def argmax(self, axis: int = 1) -> "Tensor":
        return self.graph.op("ArgMax", self, axis=axis, keepdims=0)

    def any(self) -> "Tensor":
        return self.graph.op("ReduceSum", self.astype(np.int64), keepdims=0) > 0

    def softmax(self) -> "Tensor":
        return self.graph.op("Softmax", self, axis=1)

    def places(self) -> "Tensor":
        """Return the indices at which a vector is true."""
        return self.graph.op("NonZero", self).squeeze(0)


Operand = Tensor | ArrayLike
