"""Finding the lane with about the greatest slope / sqrt(curvature), by integer arithmetic alone.

A positive float's bits, read as an integer, are nearly its logarithm. So a rank is a difference
of bits, good to a few per cent, and its lowest bits have room for the place that it came from.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ecoc._native.simd import Vector, in_every_lane

#: The most samples that can be ranked, and so the most in a working set.
MOST_PLACES = 4096


def _integers(vector: Vector) -> Vector:
    return Vector(types.Integer.from_bitwidth(vector.dtype.bitwidth))


@intrinsic
def rank(_: Any, slope: Any, curvature: Any, at: Any) -> Any:
    """Rank the places from `at` on. No slope may be negative, and curvatures must be positive."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        slopes, curvatures = (builder.bitcast(value, kind) for value in values[:2])
        ranks = builder.sub(slopes, builder.lshr(curvatures, kind(1)))
        firsts = in_every_lane(builder, kind, builder.trunc(values[2], kind.element))
        places = builder.add(firsts, kind(list(range(kind.count))))
        return builder.xor(builder.or_(ranks, kind(MOST_PLACES - 1)), places)

    return _integers(slope)(slope, curvature, types.intp), generate


@intrinsic
def higher(_: Any, a: Any, b: Any) -> Any:
    """The higher rank in each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed(">", *values), *values)

    return a(a, a), generate


@intrinsic
def best_place(_: Any, ranks: Any, sides: Any) -> Any:
    """The place of the highest rank in the lanes whose side is positive, or 0 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        name = f"llvm.vector.reduce.smax.v{kind.count}{kind.element}"
        reduce = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(kind.element, [kind]), name
        )
        is_open = builder.fcmp_ordered(">", values[1], values[1].type(None))
        lowest = kind(-(2 ** (kind.element.width - 1)) | MOST_PLACES - 1)
        highest = builder.call(reduce, [builder.select(is_open, values[0], lowest)])
        place = builder.and_(builder.not_(highest), kind.element(MOST_PLACES - 1))
        return builder.zext(place, cgutils.intp_t)

    return types.intp(ranks, sides), generate
