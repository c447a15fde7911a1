"""Four float64 values that compiled code handles as one: a SIMD register.

A building has too few stories for the compiler to vectorise loops over them, so the kernels say
what goes side by side. Lanes take + − * / and `abs`, `min`, `max` and `np.ceil`, among themselves
or with a float. Each lane's result is independent of the others, and any processor will do.

An index is an integer or a tuple, with missing axes at 0. It is neither wrapped nor checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from swaynet.records.event import Array

WIDTH = 4

TINY = 1e-60
"""`x + TINY - TINY` stops a decaying x short of the denormal numbers, which are slow."""

_OPTIONS: dict[str, Any] = {"cache": True, "error_model": "numpy", "_nrt": False}
kernel = njit(nogil=True, **_OPTIONS)
"""Compiles a function that allocates nothing, and so needs no costly reference counts."""
inlined = njit(forceinline=True, **_OPTIONS)
"""The same, for a part of a kernel."""

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_primitive: Callable[..., Any] = intrinsic  # numba supplies the first argument, not the caller


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


def padded(count: int) -> int:
    """`count`, rounded up to whole lanes."""
    return -(-count // WIDTH) * WIDTH


def aligned_zeros(rows: int, columns: int) -> Array:
    """Zeros that start on a cache line, so that no lanes lie across two."""
    memory = np.zeros(rows * columns + 8)
    start = -memory.ctypes.data % 64 // 8
    return memory[start : start + rows * columns].reshape(rows, columns)


@_primitive
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The four values in memory from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _LANES(array, index), generate


@_primitive
def spread(_typing: Any, array: Any, index: Any) -> Any:
    """`array[index]` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_lanes(builder, builder.load(_address(context, builder, signature, args)))

    return _LANES(array, index), generate


@_primitive
def zeros(_typing: Any) -> Any:
    """0 in every lane."""
    return _LANES(), lambda *_: ir.Constant(_VECTOR, [0.0] * WIDTH)


@_primitive
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write four values to memory from `array[index]` on."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(args[2], builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return types.void(array, index, lanes), generate


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    is_tuple = isinstance(index_type, types.BaseTuple)
    indices = cgutils.unpack_tuple(builder, args[1]) if is_tuple else [args[1]]
    indices += [context.get_constant(types.intp, 0)] * (array_type.ndim - len(indices))
    return cgutils.get_item_pointer(context, builder, array_type, array, indices)


def _as_lanes(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    lanes = ir.Constant(_VECTOR, ir.Undefined)
    for lane in range(WIDTH):
        lanes = builder.insert_element(lanes, value, ir.IntType(32)(lane))
    return lanes


def _define(function: Any, emit: Callable[..., Any], *operands: tuple[Any, ...]) -> None:
    """Let compiled code call `function` on each of these tuples of operand types."""

    def result_type(first: Any, second: Any = None) -> Any:
        return _LANES if ((first,) if second is None else (first, second)) in operands else None

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return emit(builder, *(_as_lanes(builder, value) for value in args))

    type_callable(function)(lambda _context: result_type)
    for operand_types in operands:
        lower_builtin(function, *operand_types)(generate)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-adds, but no reordering, which would undo TINY.
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _selection(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, a: Any) -> Any:
        signature = ir.FunctionType(_VECTOR, [_VECTOR])
        full_name = f"llvm.{name}.v{WIDTH}f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, full_name), [a]
        )

    return emit


_PAIRS = (_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)
for _function, _instruction in (
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.isub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
):
    _define(_function, _arithmetic(_instruction), *_PAIRS)
_define(min, _selection("<"), *_PAIRS)
_define(max, _selection(">"), *_PAIRS)
_define(abs, _llvm_function("fabs"), (_LANES,))
_define(np.ceil, _llvm_function("ceil"), (_LANES,))
