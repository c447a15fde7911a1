"""A numba value that holds `LANES` float32 numbers, so that kernels compute in vector registers.

It has the four arithmetic operators, with another such value or with a number. LLVM maps it to
whatever vector width the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# Callers leave out an intrinsic's first argument, which its type hints do not know.
intrinsic: Any = extending.intrinsic

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class LanesType(types.Type):
    """The numba type of the value."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _row_pointer(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    array = context.make_array(kinds[0])(context, builder, values[0])
    index = [context.cast(builder, values[n], kinds[n], types.intp) for n in (1, 2)]
    columns = cgutils.unpack_tuple(builder, array.shape)[1]
    row = builder.add(builder.mul(index[0], columns), index[1])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [row])


def _holds_lanes(array: Any) -> bool:
    return (array.dtype, array.ndim, array.layout) == (types.float32, 3, "C")


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """`number` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], signature.args[0])

    return _lanes(number), emit


@intrinsic
def load(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """`array[i, j]` of a contiguous float32 array of shape (·, ·, LANES). Indices are unchecked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_row_pointer(context, builder, signature.args, values), align=4)

    return (_lanes(array, i, j), emit) if _holds_lanes(array) else None


@intrinsic
def store(typing: Any, array: Any, i: Any, j: Any, value: Any) -> Any:
    """Set `array[i, j]`; see `load`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _row_pointer(context, builder, signature.args, values), align=4)
        return context.get_dummy_value()

    return (types.none(array, i, j, _lanes), emit) if _holds_lanes(array) else None


@intrinsic
def prefetch(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """Start to bring `array[i, j]` into the cache. An index out of bounds is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        row = _row_pointer(context, builder, signature.args, values)
        read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(row, cgutils.voidptr_t), read, keep, data])
        return context.get_dummy_value()

    return (types.none(array, i, j), emit) if _holds_lanes(array) else None


@intrinsic
def _clip(typing: Any, value: Any, limit: Any) -> Any:
    """`value` held within ±`limit`. NaN stays NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        high = _spread(context, builder, values[1], signature.args[1])
        low = builder.fneg(high)
        held = builder.select(builder.fcmp_ordered("<", high, values[0]), high, values[0])
        return builder.select(builder.fcmp_ordered(">", low, held), low, held)

    return _lanes(_lanes, limit), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            operands = [_spread(context, builder, value, kind) for value, kind in pairs]
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return _lanes(left, right), emit

    def resolve(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if _lanes in (left, right) else None

    overload(symbol)(resolve)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@njit(cache=True, forceinline=True)
def tanh(x: Any) -> Any:
    """A rational minimax fit on [−7, 7], within 2e-6 of tanh everywhere."""
    x = _clip(x, 7.0)
    square = x * x
    above = 1.0 + square * (0.123216497 + square * (0.00229262505 + square * 3.99351124e-06))
    below = 1.0 + square * (0.456543118 + square * (0.0211496476 + square * 0.000143931336))
    return x * above / below
