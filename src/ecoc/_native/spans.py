"""Spans: arrays as C has them, an address and a length.

A span has `len`, integer indices and slices without a step. One of two dimensions also has
``[row, column]`` and `flat`. Nothing is checked and no index counts from the end, so
each access is one instruction. Numba's own arrays make many times the code, which is slow to
compile and hinders vectorising.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    intrinsic,
    lower_builtin,
    lower_getattr,
    models,
    register_model,
    type_callable,
)


class Span(types.Type):
    def __init__(self, dtype: Any, ndim: int = 1) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(name=f"span{ndim}d_{dtype}")


@register_model(Span)
class _SpanModel(models.PrimitiveModel):
    """The address and the length, then for two dimensions the elements from row to row."""

    def __init__(self, manager: Any, span: Span) -> None:
        pointer = manager.lookup(span.dtype).get_data_type().as_pointer()
        super().__init__(
            manager, span, ir.LiteralStructType([pointer] + [cgutils.intp_t] * span.ndim)
        )


def first_element(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Emit the address at which a span or one of Numba's arrays starts."""
    if isinstance(kind, Span):
        return builder.extract_value(value, 0)
    return context.make_array(kind)(context, builder, value).data


@intrinsic
def span(_: Any, array: Any) -> Any:
    """The span of a contiguous array of one dimension."""
    if array.ndim != 1 or array.layout != "C":
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = context.make_array(array)(context, builder, values[0])
        return cgutils.pack_struct(builder, [fields.data, fields.nitems])

    return Span(array.dtype)(array), generate


@intrinsic
def row_stride(_: Any, matrix: Any) -> Any:
    """The number of elements from one row of a span of two dimensions to the next."""
    return types.intp(matrix), lambda _, builder, __, values: builder.extract_value(values[0], 2)


def _item_type(span: Any, index: Any) -> Any:
    if not isinstance(span, Span):
        return None
    if span.ndim == 1 and isinstance(index, types.SliceType) and not index.has_step:
        return span
    if isinstance(index, types.Integer):
        return span.dtype if span.ndim == 1 else Span(span.dtype)
    return span.dtype if isinstance(index, types.BaseTuple) and len(index) == span.ndim else None


type_callable(len)(lambda _: lambda span: types.intp if isinstance(span, Span) else None)
type_callable(operator.getitem)(lambda _: _item_type)
type_callable(operator.setitem)(
    lambda _: lambda span, index, value: types.none if _item_type(span, index) else None
)


@infer_getattr
class _SpanAttributes(AttributeTemplate):
    key = Span

    def resolve_flat(self, span: Span) -> Any:
        return Span(span.dtype) if span.ndim == 2 else None


@lower_getattr(Span, "flat")
def _flat(context: Any, builder: Any, kind: Any, span: Any) -> Any:
    data, length, stride = cgutils.unpack_tuple(builder, span, 3)
    return cgutils.pack_struct(builder, [data, builder.mul(length, stride)])


@lower_builtin(len, Span)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (kind, index_kind), (span, index) = signature.args[:2], values[:2]
    indices = [(index, index_kind)]
    if isinstance(index_kind, types.BaseTuple):
        indices = list(zip(cgutils.unpack_tuple(builder, index, 2), index_kind, strict=True))
    offsets = [context.cast(builder, *each, types.intp) for each in indices]
    if kind.ndim == 2:
        offsets[0] = builder.mul(offsets[0], builder.extract_value(span, 2))
    offset = builder.add(*offsets) if len(offsets) == 2 else offsets[0]
    return builder.gep(builder.extract_value(span, 0), [offset], inbounds=True)


@lower_builtin(operator.getitem, Span, types.Integer)
@lower_builtin(operator.getitem, Span, types.BaseTuple)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature, values)
    if isinstance(signature.return_type, Span):
        return cgutils.pack_struct(builder, [address, builder.extract_value(values[0], 2)])
    return builder.load(address)


@lower_builtin(operator.getitem, Span, types.SliceType)
def _get_slice(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data, length = cgutils.unpack_tuple(builder, values[0], 2)
    start, stop = cgutils.unpack_tuple(builder, values[1], 2)
    stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
    return cgutils.pack_struct(builder, [builder.gep(data, [start]), builder.sub(stop, start)])


@lower_builtin(operator.setitem, Span, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = context.cast(builder, values[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, _address(context, builder, signature, values))
    return context.get_dummy_value()
