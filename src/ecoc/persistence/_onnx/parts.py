"""Finding the converter for a part of a model, by the name of its record in the model file."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ecoc.persistence._objects import record_name
from ecoc.persistence._onnx.graph import Tensor

_Result = TypeVar("_Result")


class Converters(Generic[_Result]):
    """Functions ``(part, tensor) -> result``, one for each kind of part."""

    def __init__(self, remedy: str) -> None:
        self._functions: dict[str | None, Callable[[Any, Tensor], _Result]] = {}
        self._remedy = remedy

    def register(
        self, *names: str
    ) -> Callable[[Callable[[Any, Tensor], _Result]], Callable[[Any, Tensor], _Result]]:
        def add(function: Callable[[Any, Tensor], _Result]) -> Callable[[Any, Tensor], _Result]:
            self._functions.update(dict.fromkeys(names, function))
            return function

        return add

    def __contains__(self, part: object) -> bool:
        return record_name(part) in self._functions

    def require(self, part: object) -> None:
        if part not in self:
            raise ValueError(
                f"This model holds a {type(part).__name__}, which ecoc cannot write as ONNX. "
                + self._remedy
            )

    def __call__(self, part: object, tensor: Tensor) -> _Result:
        self.require(part)
        return self._functions[record_name(part)](part, tensor)
