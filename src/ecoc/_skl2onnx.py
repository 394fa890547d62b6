"""The methods by which skl2onnx finds our converters, so that users need register nothing."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from types import ModuleType


class OnnxConvertible:
    """A mixin for the estimators that `export_onnx` can write."""

    def onnx_parser(self) -> Callable[..., object]:
        return partial(_hooks().declare_outputs, self)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        return _hooks().set_shapes

    def onnx_converter(self) -> Callable[..., None]:
        return _hooks().convert


def _hooks() -> ModuleType:
    # The converters lie above the estimators, and only skl2onnx ever calls for them.
    return import_module("ecoc.persistence._onnx.skl2onnx_hooks")
