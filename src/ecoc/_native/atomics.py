"""Sequentially consistent operations on the elements of an int64 array that threads share."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from ecoc._native.spans import first_element


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(first_element(context, builder, signature.args[0], values[0]), [values[1]])


def _update(operation: str, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.atomic_rmw(operation, address, values[2], "seq_cst")

    return types.int64(array, types.intp, types.int64), generate


@intrinsic
def atomic_read(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load_atomic(address, "seq_cst", 8, typ=context.get_value_type(types.int64))

    return types.int64(array, types.intp), generate


@intrinsic
def atomic_write(_: Any, array: Any, index: Any, value: Any) -> Any:
    return _update("xchg", array)


@intrinsic
def atomic_add(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Add `value`, and return what was there before."""
    return _update("add", array)
