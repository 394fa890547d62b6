"""Structs: dataclasses that compiled code reads and writes through one pointer.

A tuple of arrays would be copied, field by field, into every function that takes it, and the code
for that copying is most of what Numba would then compile.
"""

import ctypes
import struct
import zlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, typeof, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from ecoc._native.spans import Span
from ecoc._typing import Array

_byte_at: Any = ctypes.c_char.from_buffer


class FunctionPointer(NamedTuple):
    """A field that points to a `compiled_indirect`, for `call`. It returns nothing."""

    function: Any
    #: Values of the types that it takes after the struct itself. An array stands for its span.
    examples: tuple[Any, ...] = ()


class Struct:
    """The base of a dataclass of numbers, arrays, other structs and function pointers.

    Compiled code sees an array as a span, and may assign to the numbers, though Python does not
    see that. Python may change the arrays' contents, but no field.
    """

    def __post_init__(self) -> None:
        words: list[Any] = []
        kinds: list[Any] = []
        pointers = []
        for value in self.__dict__.values():
            if isinstance(value, np.ndarray):
                words += _first_address(value), len(value)
                if value.ndim == 2:
                    words.append(value.strides[0] // value.itemsize)
                kinds.append((value.dtype, value.ndim))
            elif type(value) is int or type(value) is float:
                words.append(value)
                kinds.append(type(value))
            elif isinstance(value, Struct):
                words.append(value.address)
                kinds.append(value._numba_type_)
            elif isinstance(value, FunctionPointer):
                pointers.append((len(words), value))
                words.append(0)
                kinds.append(int)
            else:  # A boolean, an enumeration, or one of NumPy's scalars.
                words.append(value.item() if isinstance(value, np.generic) else int(value))
                kinds.append(float if type(words[-1]) is float else int)
        owner: Any = type(self)
        self._numba_type_: _StructType = _struct_type(owner, tuple(kinds))
        kind = self._numba_type_
        for word, pointer in pointers:
            words[word] = _entry_point(pointer, kind)
        self._memory = bytearray(struct.pack(kind.format, *words))
        self.address: int = ctypes.addressof(_byte_at(self._memory))

    def __reduce__(self) -> Any:
        raise TypeError("A struct holds addresses, so it cannot be pickled or copied.")


def _first_address(array: Array) -> int:
    if not array.size:
        return 0
    if array.flags.carray:  # This takes a quarter of the time of `array.ctypes`.
        return ctypes.addressof(_byte_at(array))
    if array.strides[-1] != array.itemsize and array.shape[-1] > 1:
        raise ValueError("Compiled code needs an array's rows to be contiguous.")
    return array.ctypes.data


class _StructType(types.Type):
    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        #: Per field: its type, and where it starts, in words of eight bytes.
        self.members: dict[str, tuple[Any, int]] = {}
        self.format = ""
        for field, kind in fields.items():
            self.members[field] = kind, len(self.format)
            self.format += "d" if kind == types.float64 else "q" * (1 + getattr(kind, "ndim", 0))
        self.format += "64x"  # This keeps two threads' structs off the same cache line.
        super().__init__(name=f"{name}_{zlib.crc32(repr(fields).encode()):08x}")


@cache
def _struct_type(owner: Any, kinds: tuple[Any, ...]) -> _StructType:
    numbers = {int: types.int64, float: types.float64}
    fields = {
        name: Span(from_dtype(kind[0]), kind[1]) if type(kind) is tuple else numbers.get(kind, kind)
        for name, kind in zip(owner.__dataclass_fields__, kinds, strict=True)
    }
    return _StructType(owner.__name__, fields)


_addresses: dict[tuple[Any, ...], int] = {}


def _entry_point(pointer: FunctionPointer, owner: _StructType) -> int:
    """Return where the function's machine code lies, once it is compiled or loaded."""
    # `typeof` is slow, and only structs and arrays can differ in type from one call to the next.
    key = pointer.function, owner.name, *map(_quick_type, pointer.examples)
    if key not in _addresses:
        kinds = [typeof(example) for example in pointer.examples]
        signature = (owner, *(Span(k.dtype) if isinstance(k, types.Array) else k for k in kinds))
        pointer.function.compile(signature)
        compiled = pointer.function.overloads[signature]
        _addresses[key] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return _addresses[key]


def _quick_type(value: Any) -> Any:
    return value._numba_type_.name if isinstance(value, Struct) else getattr(value, "dtype", None)


@register_model(_StructType)
class _StructModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _StructType) -> None:
        super().__init__(manager, kind, cgutils.intp_t.as_pointer())


@unbox(_StructType)
def _unbox(kind: _StructType, instance: Any, unboxer: Any) -> Any:
    number = unboxer.pyapi.object_getattr_string(instance, "address")
    address = unboxer.pyapi.long_as_voidptr(number)
    unboxer.pyapi.decref(number)
    return NativeValue(unboxer.builder.bitcast(address, cgutils.intp_t.as_pointer()))


@infer_getattr
class _StructAttributes(AttributeTemplate):
    key = _StructType

    def generic_resolve(self, kind: _StructType, name: str) -> Any:
        return kind.members[name][0] if name in kind.members else None


def _field(context: Any, builder: Any, kind: _StructType, pointer: Any, name: str) -> Any:
    member, word = kind.members[name]
    address = builder.gep(pointer, [cgutils.intp_t(word)], inbounds=True)
    return builder.bitcast(address, context.get_value_type(member).as_pointer())


@lower_getattr_generic(_StructType)
def _get_field(context: Any, builder: Any, kind: _StructType, pointer: Any, name: str) -> Any:
    address, member = _field(context, builder, kind, pointer, name), kind.members[name][0]
    if isinstance(member, types.Number):
        return builder.load(address)

    def load_constant(address: Any) -> Any:
        """Only numbers change, so the others need not be read again after each store."""
        value = builder.load(address)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if isinstance(member, Span):
        parts = (cgutils.gep_inbounds(builder, address, 0, part) for part in range(1 + member.ndim))
        return cgutils.pack_struct(builder, [load_constant(part) for part in parts])
    return load_constant(address)


@lower_setattr_generic(_StructType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    kind, given = signature.args
    member = kind.members[name][0]
    if not isinstance(member, types.Number):
        raise TypeError(f"Compiled code may assign only to a struct's numbers, not to {name}.")
    value = context.cast(builder, values[1], given, member)
    builder.store(value, _field(context, builder, kind, values[0], name))


@intrinsic
def address_of(_: Any, instance: Any) -> Any:
    return types.int64(instance), lambda _, builder, __, values: builder.ptrtoint(
        values[0], cgutils.intp_t
    )


@intrinsic
def struct_at(_: Any, like: Any, address: Any) -> Any:
    """The struct whose `address` this is, which must be of the same type as `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[1], values[0].type)

    return like(like, types.int64), generate


@intrinsic
def call(_: Any, function: Any, arguments: Any) -> Any:
    """Call a `FunctionPointer` with a tuple: its struct, then values of its examples' types."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, convention = tuple(arguments), context.call_conv
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        given = cgutils.unpack_tuple(builder, values[1], len(kinds))
        convention.call_function(
            builder, builder.inttoptr(values[0], pointer), types.none, kinds, given
        )
        return context.get_dummy_value()

    return types.none(types.int64, arguments), generate
