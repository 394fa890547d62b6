"""Explicit 64-byte vectors for Numba, which LLVM maps onto whatever registers the CPU has.

Loops written with these always vectorise, and round alike wherever a value falls in a batch. That
is what makes a fit repeatable whichever thread filled the kernel cache. Indices count elements
from the start of a span or contiguous array, and are not checked. A scalar may stand for a vector.

A tuple of indices, from `places`, loads or stores several vectors joined into one. Their chains of
operations are independent, so the CPU overlaps them.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from ecoc._native.arrays import PADDING, VECTOR_BYTES
from ecoc._native.spans import Span, first_element

_INT32 = ir.IntType(32)
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
#: How many vectors the CPU's registers hold. No result may depend on it.
REGISTERS = 32 if "+avx512f" in _FEATURES else 8
#: Whether `add_byte_products` works. No portable instructions become the one that makes it quick.
HAS_BYTE_PRODUCTS = "+avx512vnni" in _FEATURES


class Vector(types.Type):
    def __init__(self, dtype: Any, n_joined: int = 1) -> None:
        self.dtype, self.n_joined = dtype, n_joined
        self.lanes = n_joined * VECTOR_BYTES * 8 // dtype.bitwidth
        super().__init__(name=f"Vector({dtype}, {n_joined})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def in_every_lane(builder: Any, kind: Any, scalar: Any) -> Any:
    """Emit a vector of the LLVM type `kind` that repeats a scalar."""
    first = builder.insert_element(kind(None), scalar, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, kind.count)(None))


class _Emitter:
    """Writes the LLVM instructions of one operation on one type of vector."""

    def __init__(self, context: Any, builder: Any, vector: Vector) -> None:
        self.context, self.builder, self.vector = context, builder, vector
        self.type = context.get_value_type(vector)

    def operand(self, value: Any, numba_type: Any) -> Any:
        if isinstance(numba_type, types.Array | Span):
            return first_element(self.context, self.builder, numba_type, value)
        return value if isinstance(numba_type, Vector) else self.broadcast(value, numba_type)

    def broadcast(self, value: Any, numba_type: Any) -> Any:
        scalar = self.context.cast(self.builder, value, numba_type, self.vector.dtype)
        return in_every_lane(self.builder, self.type, scalar)

    def of(self, element: Any) -> Any:
        return ir.VectorType(element, self.vector.lanes)

    def constant(self, value: float) -> Any:
        return self.type([value] * self.vector.lanes)

    def addresses(self, array: Any, array_type: Any, index: Any) -> list[Any]:
        """Return a pointer for each of the joined vectors."""
        first, n_joined = self.operand(array, array_type), self.vector.n_joined
        element = self.context.get_value_type(array_type.dtype)
        pointer = ir.VectorType(element, self.vector.lanes // n_joined).as_pointer()
        is_tuple = isinstance(index.type, ir.ArrayType)
        indices = cgutils.unpack_tuple(self.builder, index) if is_tuple else [index]
        return [self.builder.bitcast(self.builder.gep(first, [at]), pointer) for at in indices]

    def load(self, addresses: list[Any]) -> Any:
        return self.joined([self.builder.load(address, align=4) for address in addresses])

    def joined(self, parts: list[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        low, high = self.joined(parts[: len(parts) // 2]), self.joined(parts[len(parts) // 2 :])
        return self.shuffle(low, high, range(2 * low.type.count))

    def store(self, addresses: list[Any], value: Any) -> None:
        width = value.type.count // len(addresses)
        for part, address in enumerate(addresses):
            own = range(part * width, (part + 1) * width)
            self.builder.store(self.shuffle(value, value, own), address, align=4)

    def shuffle(self, a: Any, b: Any, order: Sequence[int]) -> Any:
        return self.builder.shuffle_vector(a, b, ir.VectorType(_INT32, len(order))(list(order)))

    def call(self, name: str, result: Any, *values: Any, **options: Any) -> Any:
        full_name = f"llvm.{name}.v{self.vector.lanes}f{self.vector.dtype.bitwidth}"
        signature = ir.FunctionType(result, [value.type for value in values])
        function = cgutils.get_or_insert_function(self.builder.module, signature, full_name)
        return self.builder.call(function, values, **options)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.call("fmuladd", self.type, a, b, c)

    def where_greater(self, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), then, otherwise)

    def half_to_the(self, x: Any) -> Any:
        """2^-round(x), written into the exponent's bits, times a polynomial for the rest."""
        builder, bits = self.builder, self.vector.dtype.bitwidth
        # The cap keeps products with small coefficients clear of slow subnormal numbers.
        mantissa, degree, cap = (23, 6, 60.0) if bits == 32 else (52, 11, 500.0)
        x = self.where_greater(self.constant(cap), x, x, self.constant(cap))
        rounder = self.constant(1.5 * 2.0**mantissa)
        rounded = builder.fsub(rounder, x)
        rest = builder.fsub(builder.fsub(rounder, rounded), x)
        *coefficients, series = map(self.constant, _exp2_coefficients(degree))
        for coefficient in reversed(coefficients):
            series = self.fma(series, rest, coefficient)
        integers = self.of(ir.IntType(bits))
        shift = integers([mantissa] * self.vector.lanes)
        exponent = builder.shl(builder.bitcast(rounded, integers), shift)
        return builder.bitcast(builder.add(builder.bitcast(series, integers), exponent), self.type)


def _exp2_coefficients(degree: int) -> list[float]:
    """Return a polynomial for 2^x from -1/2 to 1/2, constant term first. It is exact at 0.

    Chebyshev economisation gets a Taylor series' precision with one or two terms fewer.
    """
    taylor = Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, degree + 4)])
    short = taylor.convert([-0.5, 0.5], Chebyshev).truncate(degree).convert(kind=Polynomial)
    return [1.0, *map(float, short.coef)]


def _lanewise(emit: Callable[..., Any], *operands: Any, reduces: bool = False) -> Any:
    vector = next(operand for operand in operands if isinstance(operand, Vector))

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder, vector)
        return emit(emitter, *map(emitter.operand, values, signature.args))

    return (vector.dtype if reduces else vector)(*operands), generate


def _define_operator(function: Callable[..., Any], instruction: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder, signature.return_type)
        return getattr(builder, instruction)(*map(emitter.operand, values, signature.args))


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def lanes(_: Any, array: Any) -> Any:
    """How many of the array's elements fill a vector."""
    return types.intp(array), lambda *_: cgutils.intp_t(Vector(array.dtype).lanes)


@intrinsic(prefer_literal=True)
def places(_: Any, first: Any, step: Any, last: Any, count: Any) -> Any:
    """`count` indices, `step` apart, of which none passes `last`: that one is repeated instead.

    `count` is a constant power of two.
    """
    result = types.UniTuple(types.intp, count.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        indices, step, last = [values[0]], values[1], values[2]
        while len(indices) < result.count:
            index = builder.add(indices[-1], step)
            indices.append(builder.select(builder.icmp_signed("<", index, last), index, last))
        return context.make_tuple(builder, result, indices)

    return result(types.intp, types.intp, types.intp, count), generate


@intrinsic
def full(_: Any, like: Any, value: Any) -> Any:
    """A vector of the array `like`'s precision, with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _Emitter(context, builder, Vector(like.dtype)).broadcast(values[1], value)

    return Vector(like.dtype)(like, value), generate


@intrinsic
def zeros(_: Any, like: Any, index: Any) -> Any:
    """Zeros in the shape of ``load(like, index)``."""
    vector, _ = _shape(like.dtype, index)
    return vector(like, index), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def lane_numbers(_: Any, like: Any) -> Any:
    vector = Vector(like.dtype)
    return vector(like), lambda context, *_: context.get_value_type(vector)(
        [float(lane) for lane in range(vector.lanes)]
    )


def _shape(dtype: Any, index: Any) -> tuple[Vector, Any]:
    """Return the types of the vector at an index or a tuple of them, and of that argument."""
    if isinstance(index, types.UniTuple):
        return Vector(dtype, index.count), index
    return Vector(dtype), types.intp


def _load(array: Any, vector: Vector, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder, vector)
        loaded = emitter.load(emitter.addresses(values[0], array, values[1]))
        is_wider = vector.dtype.bitwidth > array.dtype.bitwidth
        return (builder.fpext if is_wider else builder.fptrunc)(loaded, emitter.type)

    return vector(array, index), generate


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    return _load(array, *_shape(array.dtype, index))


@intrinsic
def load_as_double(_: Any, array: Any, index: Any) -> Any:
    return _load(array, *_shape(types.float64, index))


@intrinsic
def load_as_single(_: Any, array: Any, index: Any) -> Any:
    return _load(array, *_shape(types.float32, index))


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    vector, index = _shape(array.dtype, index)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder, vector)
        emitter.store(emitter.addresses(values[0], array, values[1]), values[2])

    return types.void(array, index, vector), generate


@intrinsic
def add_to(_: Any, totals: Any, index: Any, vector: Any) -> Any:
    """Add a vector of either precision to float64 `totals`. A repeated index counts once."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        emitter = _Emitter(context, builder, vector)
        addresses = emitter.addresses(values[0], totals, values[1])
        old = emitter.load(addresses)
        emitter.store(addresses, builder.fadd(old, builder.fpext(values[2], old.type)))

    return types.void(totals, _shape(vector.dtype, index)[1], vector), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start reading the vector at `index`, which may lie past the array's end."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.gep(first_element(context, builder, array, values[0]), [values[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        read, keep_close, data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [builder.bitcast(address, kind.args[0]), read, keep_close, data])

    return types.void(array, types.intp), generate


@intrinsic
def copy_transposed(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Copy the square of PADDING rows from [row, column] of a span to [column, row], transposed."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data, _, stride = cgutils.unpack_tuple(builder, values[0], 3)
        side = 256 // matrix.dtype.bitwidth  # Squares of this side fit in AVX2's registers.
        kind = ir.VectorType(context.get_value_type(matrix.dtype), side)

        def address(row: Any, column: Any, down: int) -> Any:
            offset = builder.mul(builder.add(row, row.type(down)), stride)
            offset = builder.add(offset, column)
            return builder.bitcast(builder.gep(data, [offset]), kind.as_pointer())

        def interleave(a: Any, b: Any, half: int) -> Any:
            order = [half * side // 2 + lane // 2 + lane % 2 * side for lane in range(side)]
            return builder.shuffle_vector(a, b, ir.VectorType(_INT32, side)(order))

        n_squares = cgutils.intp_t(PADDING // side)
        with cgutils.loop_nest(builder, [n_squares] * 2, cgutils.intp_t) as squares:
            top, left = (
                builder.add(corner, builder.mul(square, square.type(side)))
                for corner, square in zip(values[1:], squares, strict=True)
            )
            rows = [builder.load(address(top, left, k), align=4) for k in range(side)]
            for _ in range(side.bit_length() - 1):  # log2(side) perfect shuffles transpose it.
                pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
                rows = [interleave(a, b, half) for a, b in pairs for half in (0, 1)]
            for k, values_row in enumerate(rows):
                builder.store(values_row, address(left, top, k), align=4)

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _lanewise(_Emitter.fma, a, b, c)


@intrinsic
def scalar_fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c in the precision of `a`, rounded as each lane of `fma` is."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = [values[0].type] * 3
        name, kind = f"llvm.fmuladd.f{a.bitwidth}", ir.FunctionType(kinds[0], kinds)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return a(a, a, a), generate


@intrinsic
def add_l2(_: Any, a: Any, b: Any, c: Any) -> Any:
    """(a - b)^2 + c."""

    def emit(emitter: _Emitter, a: Any, b: Any, c: Any) -> Any:
        difference = emitter.builder.fsub(a, b)
        return emitter.fma(difference, difference, c)

    return _lanewise(emit, a, b, c)


@intrinsic
def add_l1(_: Any, a: Any, b: Any, c: Any) -> Any:
    """|a - b| + c."""

    def emit(emitter: _Emitter, a: Any, b: Any, c: Any) -> Any:
        size = emitter.call("fabs", emitter.type, emitter.builder.fsub(a, b))
        return emitter.builder.fadd(size, c)

    return _lanewise(emit, a, b, c)


@intrinsic
def add_byte_products(_: Any, a: Any, b: Any, c: Any) -> Any:
    """(a - 128) . b + c, where each 32 bits are read as four bytes, and in `c` as an integer."""

    def emit(emitter: _Emitter, *operands: Any) -> Any:
        if not (HAS_BYTE_PRODUCTS and emitter.vector.dtype == types.float32):
            return operands[2]
        builder, words, parts = emitter.builder, ir.VectorType(_INT32, PADDING), []
        kind = ir.FunctionType(words, [words] * 3)
        dot = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpdpbusd.512")
        for first in range(0, emitter.vector.lanes, PADDING):
            own = range(first, first + PADDING)
            a, b, c = (builder.bitcast(emitter.shuffle(x, x, own), words) for x in operands)
            parts.append(builder.call(dot, [c, b, builder.xor(a, words([0x80808080] * PADDING))]))
        return builder.bitcast(emitter.joined(parts), emitter.type)

    return _lanewise(emit, a, b, c)


@intrinsic
def integer_distance(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a + b - 2c as a float, where the bits of each are read as an integer."""

    def emit(emitter: _Emitter, *operands: Any) -> Any:
        builder, integers = emitter.builder, emitter.of(ir.IntType(emitter.vector.dtype.bitwidth))
        a, b, c = (builder.bitcast(operand, integers) for operand in operands)
        return builder.sitofp(builder.sub(builder.add(a, b), builder.add(c, c)), emitter.type)

    return _lanewise(emit, a, b, c)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _lanewise(lambda emitter, x: emitter.call("sqrt", emitter.type, x), x)


@intrinsic
def where_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return _lanewise(_Emitter.where_greater, a, b, then, otherwise)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater in each lane, and `b` where either is NaN."""
    return _lanewise(lambda emitter, a, b: emitter.where_greater(a, b, a, b), a, b)


@intrinsic
def greatest(_: Any, vector: Any) -> Any:
    """The greatest of the lanes, of which none may be NaN."""

    def emit(emitter: _Emitter, vector: Any) -> Any:
        return emitter.call("vector.reduce.fmax", vector.type.element, vector, fastmath=("nnan",))

    return _lanewise(emit, vector, reduces=True)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(emitter: _Emitter, vector: Any) -> Any:
        scalar = vector.type.element
        return emitter.call("vector.reduce.fadd", scalar, scalar(0), vector, fastmath=("reassoc",))

    return _lanewise(emit, vector, reduces=True)


@intrinsic
def half_to_the(_: Any, x: Any) -> Any:
    """2^-x for x from about 0 up, to within a unit or two in the last place. NaN counts as huge."""
    return _lanewise(_Emitter.half_to_the, x)
