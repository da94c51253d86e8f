"""A Numba type for 16 floats, one cache line, with +, -, * and /.

LLVM maps it to one AVX-512 register, two AVX2 registers or four NEON ones.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
AVX512 = "+avx512f" in _FEATURES
# AMD's cores, which alone have SSE4a, multiply bfloat16 twice as fast as float32. Intel's do not.
FAST_BFLOAT16 = "+avx512bf16" in _FEATURES and "+sse4a" in _FEATURES
_I32 = ir.IntType(32)
VECTOR = ir.VectorType(ir.FloatType(), LANES)


def padded(width: int) -> int:
    """The width of a row in whole cache lines."""
    return -(-width // LANES) * LANES


def aligned_zeros(rows: int, stride: int) -> np.ndarray:
    """A float32 matrix whose rows start on cache lines."""
    raw = np.zeros(rows * stride + LANES, np.float32)
    bytes_to_next_line = -raw.ctypes.data % (LANES * raw.itemsize)
    skip = bytes_to_next_line // raw.itemsize
    return raw[skip : skip + rows * stride].reshape(rows, stride)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"float32x{LANES}")


lanes = _LanesType()


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, VECTOR)


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @type_callable(operation)
    def _typer(_: Any) -> Any:
        return lambda x, y: lanes if x == y == lanes else None

    @lower_builtin(operation, lanes, lanes)
    def _emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args, flags=("contract",))  # a * b + c is fused


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def address(context: Any, builder: Any, signature: Any, args: Any, to: Any = VECTOR) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), to.as_pointer())


def call(builder: Any, name: str, result: Any, args: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **options)


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The 16 floats from element `at` of a contiguous array, whatever its shape."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args), align=4)

    return lanes(array, types.intp), emit


@intrinsic
def load_integers(_: Any, array: Any, at: Any) -> Any:
    """As `load`, from an array of int32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = address(context, builder, signature, args, ir.VectorType(_I32, LANES))
        return builder.sitofp(builder.load(pointer, align=4), VECTOR)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, lanes), emit


def emit_prefetch(builder: Any, pointer: Any, for_writing: bool = True) -> None:
    pointer = builder.bitcast(pointer, ir.IntType(8).as_pointer())
    every_level, as_data = _I32(3), _I32(1)
    arguments = [pointer, _I32(int(for_writing)), every_level, as_data]
    call(builder, "llvm.prefetch.p0", ir.VoidType(), arguments)


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for a cache line that is about to be written."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, address(context, builder, signature, args))

    return types.void(array, types.intp), emit


@intrinsic
def look_ahead(_: Any, array: Any, at: Any) -> Any:
    """Ask for a cache line that is about to be read, and leave other cores their copies of it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, address(context, builder, signature, args), for_writing=False)

    return types.void(array, types.intp), emit


def emit_splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(VECTOR(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, LANES)(None))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    return lanes(types.float32), lambda _c, builder, _s, args: emit_splat(builder, args[0])


def emit_shuffle(builder: Any, x: Any, y: Any, order: list[int]) -> Any:
    """The items at these places in x and y laid end to end."""
    return builder.shuffle_vector(x, y, ir.VectorType(_I32, len(order))(order))


@intrinsic
def halves(_: Any, x: Any, y: Any) -> Any:
    """The low halves of x and y side by side, and their high halves."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (x, y), half = args, LANES // 2
        low = [*range(half), *range(LANES, LANES + half)]
        mixed = [emit_shuffle(builder, x, y, [i + shift for i in low]) for shift in (0, half)]
        return context.make_tuple(builder, signature.return_type, mixed)

    return types.UniTuple(lanes, 2)(lanes, lanes), emit


@intrinsic
def quarters(_: Any, x: Any) -> Any:
    """Each half's first quarter twice over, and likewise each half's second."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        size = LANES // 4
        orders = [i & ~size for i in range(LANES)], [i | size for i in range(LANES)]
        mixed = [emit_shuffle(builder, args[0], args[0], order) for order in orders]
        return context.make_tuple(builder, signature.return_type, mixed)

    return types.UniTuple(lanes, 2)(lanes), emit


def _upper_halves(order: list[int]) -> Callable[..., Any]:
    """Code for the numbers at these places of two vectors laid end to end, cut to bfloat16."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        x, y = (builder.bitcast(arg, ir.VectorType(ir.IntType(16), 2 * LANES)) for arg in args)
        return builder.bitcast(emit_shuffle(builder, x, y, [2 * i + 1 for i in order]), VECTOR)

    return emit


@intrinsic
def paired(_: Any, x: Any, y: Any) -> Any:
    """Lanes that each hold two bfloat16 numbers: x's and y's."""
    order = [lane + side * LANES for lane in range(LANES) for side in range(2)]
    return lanes(lanes, lanes), _upper_halves(order)


@intrinsic
def side_by_side(_: Any, x: Any, y: Any) -> Any:
    """As `paired`, with all of x's numbers in the low half of the lanes and y's in the high."""
    return lanes(lanes, lanes), _upper_halves(list(range(2 * LANES)))


def emit_pair_products(builder: Any, x: Any, y: Any, summed: Any) -> Any:
    """`summed` plus both products in each lane of pairs. LLVM takes the pairs as integers."""
    pairs = [builder.bitcast(value, ir.VectorType(_I32, LANES)) for value in (x, y)]
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", VECTOR, [summed, *pairs])


@intrinsic
def total(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        zero = ir.FloatType()(-0.0)
        return call(builder, name, ir.FloatType(), [zero, args[0]], fastmath=("reassoc",))

    return types.float32(lanes), emit


@intrinsic
def if_above(_: Any, x: Any, y: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where x > y, and `otherwise` in the rest."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return lanes(lanes, lanes, lanes, lanes), emit


@intrinsic
def get(_: Any, array: Any, at: Any) -> Any:
    """`array[at]` without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        item = context.get_data_type(array.dtype)
        return builder.load(address(context, builder, signature, args, item))

    return array.dtype(array, types.intp), emit


@intrinsic
def get_eight(_: Any, array: Any, at: Any) -> Any:
    """The eight bytes from `at`, as one little-endian number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, signature, args, ir.IntType(64)), align=1)

    return types.uint64(array, types.intp), emit


@intrinsic
def put_eight(_: Any, array: Any, at: Any, eight: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type), align=1)

    return types.void(array, types.intp, types.uint64), emit


@intrinsic
def trailing_zeros(_: Any, value: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), emit


@intrinsic
def put(_: Any, array: Any, at: Any, value: Any) -> Any:
    """`array[at] = value` without the test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, signature, args, args[2].type))

    return types.void(array, types.intp, array.dtype), emit
