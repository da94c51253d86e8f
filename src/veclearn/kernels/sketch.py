"""Products of a query with rows of 5-bit levels, which lie three to a 16-bit number."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from veclearn.kernels.compile import kernel
from veclearn.kernels.levels import LEVEL_BITS, LEVELS_AT_ONCE, LEVELS_IN_ONE
from veclearn.kernels.simd import address, call, emit_prefetch, get, put

_SHORTS = ir.VectorType(ir.IntType(16), LEVELS_AT_ONCE)
_INTS = ir.VectorType(ir.IntType(32), LEVELS_AT_ONCE // 2)
_AHEAD = 64  # lines; asking this early keeps memory busy across the edges of pages


def _emit_line(builder: Any, levels: Any, factors: Any) -> Any:
    """The products of a cache line of levels, as half as many int32 sums."""
    packed, sums = builder.load(levels, align=2), _SHORTS(None)
    for i in range(LEVELS_IN_ONE):
        level = builder.lshr(packed, _SHORTS([i * LEVEL_BITS] * _SHORTS.count))
        level = builder.and_(level, _SHORTS([2**LEVEL_BITS - 1] * _SHORTS.count))
        factor = builder.load(builder.gep(factors, [_INTS.element(i)]), align=2)
        sums = builder.add(sums, builder.mul(level, factor))
    pairs, half = builder.bitcast(sums, _INTS), _INTS([16] * _INTS.count)
    return builder.add(builder.ashr(builder.shl(pairs, half), half), builder.ashr(pairs, half))


@intrinsic
def _product(_: Any, levels: Any, at: Any, factors: Any, lines: Any) -> Any:
    """Of some cache lines of levels with the factors, which are small enough for sums in int16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = address(context, builder, signature, args, _SHORTS)
        first = context.make_array(signature.args[2])(context, builder, args[2]).data
        first, number = builder.bitcast(first, _SHORTS.as_pointer()), args[3].type
        sums = cgutils.alloca_once(builder, _INTS)
        builder.store(_INTS(None), sums)
        with cgutils.for_range(builder, args[3]) as loop:
            line = builder.gep(row, [loop.index])
            emit_prefetch(builder, builder.gep(line, [number(_AHEAD)]), for_writing=False)
            own = builder.gep(first, [builder.mul(loop.index, number(LEVELS_IN_ONE))])
            builder.store(builder.add(builder.load(sums), _emit_line(builder, line, own)), sums)
        name = f"llvm.vector.reduce.add.v{_INTS.count}i32"
        return call(builder, name, _INTS.element, [builder.load(sums)])

    return types.int32(levels, types.intp, factors, types.intp), emit


@kernel
def scan_levels(
    levels: np.ndarray,
    factors: np.ndarray,
    scale: float,
    errors: np.ndarray,
    error_scale: float,
    base: float,
    out: np.ndarray,
) -> None:
    """`base + scale * product + error_scale * error` for each row of `out`.

    `factors` is (lines, 3, 32). Its last line is filled up with zeros, which meet the next rows.
    """
    for row in range(len(out)):
        product = _product(levels, row * levels.shape[1], factors, len(factors))
        put(out, row, base + scale * product + error_scale * get(errors, row))
