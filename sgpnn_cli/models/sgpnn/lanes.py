"""Several float32 values as one number, for numba kernels.

The network's loops are a hundred elements long. At that length the compiler's own vectoriser spends half its time on
overlap checks and remainders, so the kernel states its vectors itself. A *vector* is one processor register of `LANES`
values. A *tile* is seven of them: enough independent sums to keep the arithmetic units busy, and few enough that two
tiles stay in the registers. Arithmetic works between two of a kind, or one and a number.

Offsets count values from the start of a C-contiguous float32 array. Bounds are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import extending, types

intrinsic: Any = extending.intrinsic  # its own annotation keeps the typing context among the arguments


def _has_avx512() -> bool:
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]  # set by NUMBA_CPU_FEATURES
    return "+avx512f" in (binding.get_host_cpu_features().flatten() if features is None else features)


LANES = 16 if _has_avx512() else 8
_REGISTERS_PER_TILE = 7
TILE = _REGISTERS_PER_TILE * LANES
_WIDEST_TILE = _REGISTERS_PER_TILE * 16
_INDEX = ir.IntType(32)
_REGISTER = ir.VectorType(ir.FloatType(), LANES)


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


def _indices(values: Any) -> Any:
    return ir.VectorType(_INDEX, LANES)(list(values))


def _repeated(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, _INDEX(0))
    return builder.shuffle_vector(first, first, _indices([0] * LANES))


def _unpack(context: Any, builder: Any, value: Any, kind: Any, count: int) -> list[Any]:
    """The `count` registers of a vector or a tile, or a number repeated in as many."""
    if isinstance(kind, _Registers):
        return [builder.extract_value(value, i) for i in range(count)]
    return [_repeated(builder, context.cast(builder, value, kind, types.float32))] * count


def _pack(builder: Any, registers: list[Any]) -> Any:
    packed = ir.ArrayType(_REGISTER, len(registers))(None)
    for i, register in enumerate(registers):
        packed = builder.insert_value(packed, register, i)
    return packed


def _addresses(context: Any, builder: Any, signature: Any, arguments: Any, count: int) -> list[Any]:
    """Where `count` registers lie, for arguments that start with an array and an offset."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    first = builder.bitcast(builder.gep(data, [arguments[1]]), _REGISTER.as_pointer())
    return [builder.gep(first, [_INDEX(i)]) for i in range(count)]


def _loader(kind: _Registers) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments, kind.count)
        return _pack(builder, [builder.load(address, align=4) for address in addresses])

    @intrinsic
    def load(_: Any, array: Any, offset: Any) -> Any:
        return kind(array, types.intp), build

    return load


load, load_tile = _loader(_VECTOR), _loader(_TILE)


@intrinsic
def store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    """Write a vector or a tile."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for i, address in enumerate(_addresses(context, builder, signature, arguments, values.count)):
            builder.store(builder.extract_value(arguments[2], i), address, align=4)

    return types.void(array, types.intp, values), build


@intrinsic
def prefetch(_: Any, array: Any) -> Any:
    """Ask the processor to bring the start of an array into its cache."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [address, _INDEX, _INDEX, _INDEX])
        start = builder.bitcast(context.make_array(array)(context, builder, arguments[0]).data, address)
        to_read, nearest_cache, as_data = _INDEX(0), _INDEX(3), _INDEX(1)
        function = builder.module.declare_intrinsic("llvm.prefetch", [address], kind)
        builder.call(function, [start, to_read, nearest_cache, as_data])

    return types.void(array), build


def _spreader(kind: _Registers) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _pack(builder, _unpack(context, builder, arguments[0], signature.args[0], kind.count))

    @intrinsic
    def spread(_: Any, number: Any) -> Any:
        return kind(number), build

    return spread


spread, spread_tile = _spreader(_VECTOR), _spreader(_TILE)  # a number in every lane


@intrinsic
def add_tile(_: Any, vector: Any, tile: Any) -> Any:
    """A vector plus the seven vectors of a tile."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.extract_value(arguments[0], 0)
        for register in _unpack(context, builder, arguments[1], tile, tile.count):
            result = builder.fadd(result, register, flags=("contract",))
        return _pack(builder, [result])

    return _VECTOR(_VECTOR, _TILE), build


@intrinsic
def totals(_: Any, array: Any, offset: Any) -> Any:
    """A vector whose lane k is the sum of the k-th of `LANES` vectors in a row."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        addresses = _addresses(context, builder, signature, arguments, LANES)
        registers = [builder.load(address, align=4) for address in addresses]
        # Each round merges the registers in pairs, and leaves half as many lanes to each unfinished sum.
        while (half := len(registers) // 2) > 0:
            kept = [lane + LANES if lane & half else lane for lane in range(LANES)]
            other = [lane ^ half for lane in kept]
            registers = [
                builder.fadd(
                    builder.shuffle_vector(a, b, _indices(kept)), builder.shuffle_vector(a, b, _indices(other))
                )
                for a, b in zip(registers[:half], registers[half:], strict=True)
            ]
        return _pack(builder, registers)

    return _VECTOR(array, types.intp), build


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's own functions on a register."""
    name, kind = f"llvm.{name}.v{LANES}f32", ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, kind, name)
    return builder.call(function, values, fastmath=("reassoc", "nsz"))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = ir.FloatType()
        return _call(builder, "vector.reduce.fadd", number, number(0), builder.extract_value(arguments[0], 0))

    return types.float32(_VECTOR), build


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _pack(builder, [_call(builder, "floor", _REGISTER, builder.extract_value(arguments[0], 0))])

    return _VECTOR(_VECTOR), build


@intrinsic
def first_lanes(_: Any, vector: Any, count: Any) -> Any:
    """A vector with 0 in all but its first `count` lanes."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kept = builder.icmp_signed("<", _indices(range(LANES)), _repeated(builder, arguments[1]))
        return _pack(builder, [builder.select(kept, builder.extract_value(arguments[0], 0), _REGISTER(None))])

    return _VECTOR(_VECTOR, types.int32), build


@intrinsic
def any_above(_: Any, vector: Any, limit: Any) -> Any:
    """Whether some lane is above `limit`, or NaN."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_unordered(">", builder.extract_value(arguments[0], 0), _repeated(builder, arguments[1]))
        bits = ir.IntType(LANES)
        return builder.icmp_unsigned("!=", builder.bitcast(above, bits), bits(0))

    return types.boolean(_VECTOR, types.float32), build


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two arguments, from what `emit(builder, a, b)` does to two registers."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        count = signature.return_type.count
        left = _unpack(context, builder, arguments[0], signature.args[0], count)
        right = _unpack(context, builder, arguments[1], signature.args[1], count)
        return _pack(builder, [emit(builder, a, b) for a, b in zip(left, right, strict=True)])

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        kind = a if isinstance(a, _Registers) else b
        return kind(a, b), build

    return apply


# A NaN in the first argument stays a NaN, so that a diverged network is noticed.
at_least = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
at_most = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
exceeds = _lanewise(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), _REGISTER))  # 1 or 0
unless_zero = _lanewise(  # a, but 0 where b is 0
    lambda builder, a, b: builder.select(builder.fcmp_unordered("!=", b, _REGISTER(None)), a, _REGISTER(None))
)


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
