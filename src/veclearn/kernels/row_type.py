"""A Numba type for one whole row of a table, held in vector registers.

A row's length must be known when a kernel is compiled. It is carried by the type of `width`, a
tuple with one item for each cache line, so Numba compiles and caches a kernel for each length.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from veclearn.kernels.compile import inline
from veclearn.kernels.simd import (
    LANES,
    VECTOR,
    address,
    call,
    emit_pair_products,
    emit_prefetch,
    emit_shuffle,
    emit_splat,
    lanes,
)

Width = tuple[bool, ...]
BLOCK = LANES // 2  # rows that are multiplied together
GROUP = 2 * BLOCK  # words that CBOW takes at once, one for each lane
BLOCK_WIDTH: Width = (True,) * BLOCK
_GROUP_WIDTH: Width = (True,) * GROUP


def width_of(stride: int) -> Width:
    return (True,) * (stride // LANES)


@inline
def stride_of(width: Width) -> int:
    return len(width) * LANES


class _RowType(types.Type):
    def __init__(self, lines: int) -> None:
        self.lines = lines
        super().__init__(name=f"float32x{LANES}x{lines}")


@register_model(_RowType)
class _RowModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.ArrayType(VECTOR, kind.lines))


def _split(builder: Any, row: Any) -> list[Any]:
    return [builder.extract_value(row, i) for i in range(row.type.count)]


def _join(builder: Any, parts: list[Any]) -> Any:
    row = ir.ArrayType(VECTOR, len(parts))(ir.Undefined)
    for i, part in enumerate(parts):
        row = builder.insert_value(row, part, i)
    return row


def _lines(
    context: Any, builder: Any, signature: Any, args: Any, count: int, step: int = 1
) -> list[Any]:
    first = address(context, builder, signature, args)
    return [builder.gep(first, [ir.IntType(32)(i * step)]) for i in range(count)]


def _fused(builder: Any, *args: Any) -> Any:
    return call(builder, f"llvm.fmuladd.v{LANES}f32", VECTOR, args)


def _spread(builder: Any, value: Any, count: int) -> list[Any]:
    if isinstance(value.type, ir.ArrayType):
        return _split(builder, value)
    line = value if value.type == VECTOR else emit_splat(builder, value)
    return [line] * count


def _factor(kind: Any) -> Any:
    return types.float32 if isinstance(kind, types.Number) else kind


def _linewise(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Code for `operation` on each line of its arguments; a number or lanes serve every line."""

    def emit(_context: Any, builder: Any, signature: Any, args: Any) -> Any:
        count = signature.return_type.lines
        parts = [_spread(builder, arg, count) for arg in args]
        return _join(builder, [operation(builder, *line) for line in zip(*parts, strict=True)])

    return emit


@intrinsic
def zero_row(_: Any, width: Any) -> Any:
    return _RowType(len(width))(width), lambda *_: ir.ArrayType(VECTOR, len(width))(None)


@intrinsic
def load_row(_: Any, table: Any, at: Any, width: Any) -> Any:
    """The row whose first float is element `at` of the table."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lines = _lines(context, builder, signature, args, len(width))
        return _join(builder, [builder.load(line, align=4) for line in lines])

    return _RowType(len(width))(table, types.intp, width), emit


@intrinsic
def store_row(_: Any, table: Any, at: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lines = _lines(context, builder, signature, args, row.lines)
        for part, line in zip(_split(builder, args[2]), lines, strict=True):
            builder.store(part, line, align=4)

    return types.void(table, types.intp, row), emit


@intrinsic
def prefetch_row(_: Any, table: Any, at: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        for line in _lines(context, builder, signature, args, len(width)):
            emit_prefetch(builder, line)

    return types.void(table, types.intp, width), emit


@intrinsic
def plus(_: Any, x: Any, y: Any) -> Any:
    return x(x, y), _linewise(lambda builder, a, b: builder.fadd(a, b))


@intrinsic
def minus(_: Any, x: Any, y: Any) -> Any:
    return x(x, y), _linewise(lambda builder, a, b: builder.fsub(a, b))


@intrinsic
def times(_: Any, x: Any, row: Any) -> Any:
    """x * row, where x is a number, lanes or a row."""
    return row(_factor(x), row), _linewise(lambda builder, a, b: builder.fmul(a, b))


@intrinsic
def times_plus(_: Any, x: Any, row: Any, other: Any) -> Any:
    """x * row + other, where x is a number, lanes or a row."""
    return row(_factor(x), row, other), _linewise(_fused)


@intrinsic
def products(_: Any, x: Any, y: Any) -> Any:
    """Lanes whose total is the dot product of two rows."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        pairs = zip(_split(builder, args[0]), _split(builder, args[1]), strict=True)
        summed = builder.fmul(*next(pairs))
        for a, b in pairs:
            summed = _fused(builder, a, b, summed)
        return summed

    return lanes(x, y), emit


@intrinsic
def pairs_times_plus(_: Any, x: Any, row: Any, other: Any) -> Any:
    """As `times_plus`, where x and the row hold `paired` numbers."""
    return row(x, row, other), _linewise(emit_pair_products)


@intrinsic
def pair_products_plus(_: Any, x: Any, y: Any, other: Any) -> Any:
    """`products` plus other lanes, where the two rows hold `paired` numbers."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        summed = args[2]
        for a, b in zip(_split(builder, args[0]), _split(builder, args[1]), strict=True):
            summed = emit_pair_products(builder, a, b, summed)
        return summed

    return lanes(x, y, lanes), emit


@intrinsic
def load_across(_: Any, block: Any, at: Any, width: Any, group: Any) -> Any:
    """One line of each of a group of rows, from element `at` of the first, as a row."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lines = _lines(context, builder, signature, args, len(group), len(width))
        return _join(builder, [builder.load(line, align=4) for line in lines])

    return _RowType(len(group))(block, types.intp, width, group), emit


@intrinsic
def store_across(_: Any, block: Any, at: Any, row: Any, width: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lines = _lines(context, builder, signature, args, row.lines, len(width))
        for part, line in zip(_split(builder, args[2]), lines, strict=True):
            builder.store(part, line, align=4)

    return types.void(block, types.intp, row, width), emit


@intrinsic
def splat_across(_: Any, array: Any, at: Any, group: Any) -> Any:
    """A row whose line i is filled with `array[at + i]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = address(context, builder, signature, args, ir.FloatType())
        values = [builder.load(builder.gep(first, [ir.IntType(32)(i)])) for i in range(len(group))]
        return _join(builder, [emit_splat(builder, value) for value in values])

    return _RowType(len(group))(array, types.intp, group), emit


def _folded(builder: Any, x: Any, y: Any, size: int) -> Any:
    """Neighbouring groups of `size` lanes added up: x's in the even groups, and y's in the odd."""
    in_place = [i + LANES if i & size else i for i in range(LANES)]  # a blend, which is cheap
    crossed = [i ^ size for i in in_place]
    return builder.fadd(*(emit_shuffle(builder, x, y, order) for order in (in_place, crossed)))


@intrinsic
def totals(_: Any, row: Any) -> Any:
    """Of a row of LANES lines: lane i is the total of line i.

    Of a row of BLOCK lines: lane i of each half is the total of that half of line i.
    Adding while transposing takes a third of the instructions of separate totals.
    """

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        parts = _split(builder, args[0])
        while len(parts) > 1:
            size = len(parts) // 2
            parts = [_folded(builder, parts[i], parts[i + size], size) for i in range(size)]
        return parts[0]

    return lanes(row), emit


@inline
def totals_at(array: Any, at: int) -> Any:
    """Those of the LANES lines from element `at`."""
    return totals(load_row(array, at, _GROUP_WIDTH))
