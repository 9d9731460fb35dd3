"""Sixteen float32 values as one number, for numba kernels.

The network's loops are a hundred elements long. At that length the compiler's own vectoriser spends half its time on
overlap checks and remainders, so the kernel states its vectors itself. LLVM maps them to whatever the processor has.
Arithmetic works between two vectors, or a vector and a number.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

LANES = 16
intrinsic: Any = extending.intrinsic  # its own annotation keeps the typing context among the arguments
_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_VECTOR = _Vector()
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def padded(count: int) -> int:
    """`count`, rounded up to whole vectors."""
    return -(-count // LANES) * LANES


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _VECTOR:
        return value
    first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _FLOATS.as_pointer())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    symbol = f"llvm.{name}.v{LANES}f32"
    function = builder.module.globals.get(symbol) or ir.Function(builder.module, kind, symbol)
    return builder.call(function, values, fastmath=("reassoc", "nsz"))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The vector at a flat offset of a C-contiguous float32 array. Bounds are not checked."""
    return _VECTOR(array, types.intp), lambda *call: call[1].load(_address(*call), align=4)


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector where `load` reads it."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _VECTOR), build


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _VECTOR(number), lambda context, builder, _, values: _as_vector(context, builder, values[0], number)


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    return _VECTOR(_VECTOR), lambda _, builder, __, values: _call(builder, "floor", _FLOATS, values[0])


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    single = ir.FloatType()
    return types.float32(_VECTOR), lambda _, builder, __, v: _call(builder, "vector.reduce.fadd", single, single(0), *v)


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, _as_vector(context, builder, values[0], a), _as_vector(context, builder, values[1], b))

        return _VECTOR(a, b), build

    return apply


# A NaN in the first argument stays a NaN, so that a diverged network is noticed.
at_least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
at_most = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
exceeds = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _FLOATS))


def _define(symbol: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    @overload(symbol)
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants the two signatures equal, annotations included
        return (lambda a, b: apply(a, b)) if _VECTOR in (a, b) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
