"""Several float32 values as one number, for numba kernels.

The network's loops are a hundred elements long. At that length the compiler's own vectoriser spends half its time on
overlap checks and remainders, so the kernel states its vectors itself. A *vector* is one processor register of `LANES`
values. A *tile* is seven of them: enough independent sums to keep the arithmetic units busy, and few enough that two
tiles stay in the registers. Arithmetic works between two of a kind, or one and a number.

Offsets count values from the start of a C-contiguous float32 array. Bounds are not checked.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numba
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils

intrinsic: Any = extending.intrinsic  # its own annotation keeps the typing context among the arguments


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]  # set by NUMBA_CPU_FEATURES
    return "+avx512f" in (binding.get_host_cpu_features().flatten() if features is None else features)


LANES = 16 if _has_avx512() else 8
_REGISTERS_PER_TILE = 7
TILE = _REGISTERS_PER_TILE * LANES
_WIDEST_TILE = _REGISTERS_PER_TILE * 16
_INDEX, _FLOAT = ir.IntType(32), ir.FloatType()
_INDICES, _REGISTER = ir.VectorType(_INDEX, LANES), ir.VectorType(_FLOAT, LANES)
_ZEROS = _REGISTER(None)


def whole_lanes(count: int) -> int:
    """`count`, rounded up to whole tiles. It is the same on every processor, and so are a seed's dropout masks."""
    return -(-count // _WIDEST_TILE) * _WIDEST_TILE


class _Registers(types.Type):
    """numba's type of a vector or a tile."""

    def __init__(self, count: int) -> None:
        super().__init__(f"Registers({count})")
        self.count = count
        self.llvm = ir.ArrayType(_REGISTER, count)


_VECTOR, _TILE = _Registers(1), _Registers(_REGISTERS_PER_TILE)
extending.register_model(_Registers)(lambda manager, kind: extending.models.PrimitiveModel(manager, kind, kind.llvm))


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _build(emit: Callable[..., Any]) -> Callable[..., Any]:
    """numba's code generator, from `emit(builder, *operands)`, which writes the instructions and returns the result.

    A vector or a tile is a list of its registers, as an operand and as the result. An array is its address.
    """

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if isinstance(kind, _Registers):
                value = [builder.extract_value(value, i) for i in range(kind.count)]
            elif isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            operands.append(value)
        result = emit(builder, *operands)
        return cgutils.pack_array(builder, result) if isinstance(result, list) else result

    return build


def _addresses(builder: Any, array: Any, offset: Any, count: int) -> list[Any]:
    """Where `count` registers lie."""
    first = builder.bitcast(builder.gep(array, [offset]), _REGISTER.as_pointer())
    return [builder.gep(first, [_INDEX(i)]) for i in range(count)]


def _loaded(builder: Any, array: Any, offset: Any, count: int) -> list[Any]:
    return [builder.load(address, align=4) for address in _addresses(builder, array, offset, count)]


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions on a register."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=("reassoc", "nsz"))


def _makers(kind: _Registers) -> tuple[Any, Any]:
    """How a vector or a tile is made: by loading it, and by putting a number in every lane."""

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        return kind(array, types.intp), _build(partial(_loaded, count=kind.count))

    @intrinsic
    def spread(_: Any, number: Any) -> Any:
        return kind(types.float32), _build(lambda builder, number: [_repeated(builder, number)] * kind.count)

    return load, spread


load, spread = _makers(_VECTOR)
load_tile, spread_tile = _makers(_TILE)


@intrinsic
def store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    """Write a vector or a tile."""

    def emit(builder: Any, array: Any, offset: Any, registers: Any) -> None:
        for register, address in zip(registers, _addresses(builder, array, offset, values.count), strict=True):
            builder.store(register, address, align=4)

    return types.void(array, types.intp, values), _build(emit)


@intrinsic
def prefetch(_: Any, array: Any) -> Any:
    """Ask the processor to bring the start of an array into its cache."""

    def emit(builder: Any, array: Any) -> None:
        address = cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [address, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        to_read, nearest_cache, as_data = _INDEX(0), _INDEX(3), _INDEX(1)
        builder.call(function, [builder.bitcast(array, address), to_read, nearest_cache, as_data])

    return types.void(array), _build(emit)


@intrinsic
def add_tile(_: Any, vector: Any, tile: Any) -> Any:
    """A vector plus the seven vectors of a tile."""

    def emit(builder: Any, vector: Any, tile: Any) -> Any:
        return [reduce(partial(builder.fadd, flags=("contract",)), vector + tile)]

    return _VECTOR(_VECTOR, _TILE), _build(emit)


@intrinsic
def totals(_: Any, array: Any, offset: Any) -> Any:
    """A vector whose lane k is the sum of the k-th of `LANES` vectors in a row."""

    def emit(builder: Any, array: Any, offset: Any) -> Any:
        registers, shuffle = _loaded(builder, array, offset, LANES), builder.shuffle_vector
        # Each round merges the registers in pairs, and leaves half as many lanes to each unfinished sum.
        while half := len(registers) // 2:
            kept = [lane + LANES if lane & half else lane for lane in range(LANES)]
            other = [lane ^ half for lane in kept]
            pairs = zip(registers[:half], registers[half:], strict=True)
            registers = [builder.fadd(shuffle(a, b, _INDICES(kept)), shuffle(a, b, _INDICES(other))) for a, b in pairs]
        return registers

    return _VECTOR(array, types.intp), _build(emit)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""
    emit = _build(lambda builder, vector: _call(builder, "vector.reduce.fadd", _FLOAT, _FLOAT(0), *vector))
    return types.float32(_VECTOR), emit


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    return _VECTOR(_VECTOR), _build(lambda builder, vector: [_call(builder, "floor", _REGISTER, *vector)])


@intrinsic
def first_lanes(_: Any, vector: Any, count: Any) -> Any:
    """A vector with 0 in all but its first `count` lanes."""

    def emit(builder: Any, vector: Any, count: Any) -> Any:
        kept = builder.icmp_signed("<", _INDICES(list(range(LANES))), _repeated(builder, count))
        return [builder.select(kept, *vector, _ZEROS)]

    return _VECTOR(_VECTOR, types.int32), _build(emit)


@intrinsic
def any_above(_: Any, vector: Any, limit: Any) -> Any:
    """Whether some lane is above `limit`, or NaN."""

    def emit(builder: Any, vector: Any, limit: Any) -> Any:
        above, bits = builder.fcmp_unordered(">", *vector, _repeated(builder, limit)), ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(above, bits), bits(0))

    return types.boolean(_VECTOR, types.float32), _build(emit)


def _lanewise(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two of a kind, or on one and a number, from what it does to two registers."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        kind = a if isinstance(a, _Registers) else b

        def emit(builder: Any, *operands: Any) -> Any:
            sides = (each if isinstance(each, list) else [_repeated(builder, each)] * kind.count for each in operands)
            return list(map(partial(operation, builder), *sides))

        return kind(*(each if each == kind else types.float32 for each in (a, b))), _build(emit)

    return apply


# A NaN in the first argument stays a NaN, so that a diverged network is noticed.
at_least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
at_most = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
exceeds = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _REGISTER))  # 1 or 0
# a, but 0 where b is 0
unless_zero = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_unordered("!=", b, _ZEROS), a, _ZEROS))


def _define_operator(symbol: Any, instruction: str) -> None:
    apply = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))

    @extending.overload(symbol)
    def _(a, b):  # type: ignore[no-untyped-def]  # numba wants the two signatures equal, annotations included
        if isinstance(a, _Registers) or isinstance(b, _Registers):
            return lambda a, b: apply(a, b)
        return None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
