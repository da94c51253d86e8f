"""Products of a query with rows of 5-bit levels, which lie three to a 16-bit number."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from veclearn.kernels.compile import kernel
from veclearn.kernels.levels import LEVEL_BITS, LEVELS_AT_ONCE, LEVELS_IN_ONE
from veclearn.kernels.simd import address, call, get, look_ahead, put

_SHORTS = ir.VectorType(ir.IntType(16), LEVELS_AT_ONCE)
_AHEAD = 2048  # numbers; asking this early keeps memory busy across the edges of pages


@intrinsic
def _product(_: Any, levels: Any, at: Any, factors: Any, first: Any) -> Any:
    """Of a cache line of levels with the factors from `first`, which are small enough for int16."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = builder.load(address(context, builder, signature, args, _SHORTS), align=2)
        own = address(context, builder, types.void(*signature.args[2:]), args[2:], _SHORTS)
        sums = _SHORTS(None)
        for i in range(LEVELS_IN_ONE):
            level = builder.lshr(packed, _SHORTS([i * LEVEL_BITS] * LEVELS_AT_ONCE))
            level = builder.and_(level, _SHORTS([2**LEVEL_BITS - 1] * LEVELS_AT_ONCE))
            factor = builder.load(builder.gep(own, [ir.IntType(32)(i)]), align=2)
            sums = builder.add(sums, builder.mul(level, factor))
        wide = builder.sext(sums, ir.VectorType(ir.IntType(32), LEVELS_AT_ONCE))
        return call(builder, f"llvm.vector.reduce.add.v{LEVELS_AT_ONCE}i32", ir.IntType(32), [wide])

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
        product = 0
        for line in range(len(factors)):
            at = row * levels.shape[1] + line * LEVELS_AT_ONCE
            look_ahead(levels, at + _AHEAD)
            product += _product(levels, at, factors, line * LEVELS_IN_ONE * LEVELS_AT_ONCE)
        put(out, row, base + scale * product + error_scale * get(errors, row))
