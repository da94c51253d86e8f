"""Squared distances from queries to points, of which only the nearest ever leave the registers."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.simd import (
    AVX512,
    LANES,
    aligned_zeros,
    emit_shuffle,
    get,
    if_above,
    lanes,
    load,
    padded,
    splat,
    store,
    trailing_zeros,
)

# Compared at once: eight registers of sums keep a core's multipliers busy.
_MOST_QUERIES = 4
_QUERIES, _POINTS = _MOST_QUERIES if AVX512 else 2, 2 * LANES
_GROUP = 32  # queries that meet a block of points while it is in the first cache


class Tiles(NamedTuple):
    """Groups of points, each less a centre of its own, in blocks that fill two vectors."""

    starts: np.ndarray  # each tile's first block, and the end of the last
    cells: np.ndarray  # the one that each tile belongs to
    centres: np.ndarray
    blocks: np.ndarray  # (blocks, dim + 1, points): -2 p, and its squared length
    rows: np.ndarray  # (blocks, points), as floats with the same bits, to be moved in vectors

    @classmethod
    def of(cls, points: np.ndarray, tiles: Iterable[tuple[int, np.ndarray, np.ndarray]]) -> Self:
        """From each tile's cell, rows and centre."""
        cells, members, centres = zip(*tiles, strict=True)
        starts = np.cumsum([0, *(-(-len(own) // _POINTS) for own in members)])
        rows = np.full((starts[-1], _POINTS), -1, np.int32)
        for start, own in zip(starts, members, strict=False):
            rows[start:].reshape(-1)[: len(own)] = own
        blocks = aligned_zeros(len(rows), (points.shape[1] + 1) * _POINTS)
        blocks = blocks.reshape(len(rows), -1, _POINTS)
        _fill(points, rows, starts, np.array(centres), blocks)
        return cls(starts, np.array(cells), np.array(centres), blocks, rows.view(np.float32))

    def nearest(self, queries: np.ndarray, k: int, probes: np.ndarray) -> np.ndarray:
        """The rows of each query's k nearest points in its cells, or -1 where they are too few."""
        distances, rows = (aligned_zeros(len(queries), padded(k)) for _ in range(2))
        distances[:], rows.view(np.int32)[:] = np.inf, -1
        moved = np.zeros((_GROUP + _MOST_QUERIES, queries.shape[1] + 1), np.float32)
        scratch = moved, np.empty(_POINTS, np.float32)
        # A query's first cell comes first, since what is found there rules out most of the rest.
        for cells in (probes[:, :1], probes[:, 1:]):
            sizes = np.bincount(cells.ravel(), minlength=self.cells[-1] + 1)
            small = cells.astype(np.min_scalar_type(len(sizes)))  # which NumPy sorts by radix
            visitors = np.argsort(small, None, "stable") // max(cells.shape[1], 1)
            firsts = np.r_[0, np.cumsum(sizes)]
            _search(*self, queries, visitors, firsts, k, distances, rows, *scratch)
        return rows.view(np.int32)[:, :k].astype(int)


@intrinsic
def _below(_: Any, x: Any, y: Any) -> Any:
    """A bit for each lane in which x < y."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(lanes, lanes), emit


@intrinsic
def _shifted(_: Any, before: Any, x: Any) -> Any:
    """The last lane of `before`, and all but the last of x."""

    def emit(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return emit_shuffle(builder, args[0], args[1], list(range(LANES - 1, 2 * LANES - 1)))

    return lanes(lanes, lanes), emit


@kernel
def _fill(
    points: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    centres: np.ndarray,
    blocks: np.ndarray,
) -> None:
    dim = points.shape[1]
    for tile in range(len(centres)):
        for block in range(starts[tile], starts[tile + 1]):
            for lane in range(_POINTS):
                row = rows[block, lane]
                length = np.float32(np.inf if row < 0 else 0)
                for d in range(dim):
                    offset = points[row, d] - centres[tile, d]
                    blocks[block, d, lane] = -2 * offset
                    length += offset * offset
                blocks[block, dim, lane] = length


@kernel
def _search(
    starts: np.ndarray,
    cells: np.ndarray,
    centres: np.ndarray,
    blocks: np.ndarray,
    rows: np.ndarray,
    queries: np.ndarray,
    visitors: np.ndarray,
    firsts: np.ndarray,
    k: int,
    distances: np.ndarray,
    found: np.ndarray,
    moved: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Update the queries' rising `distances`, and their rows in `found`.

    The queries that look in a cell are `visitors[firsts[cell] : firsts[cell + 1]]`.
    """
    dim = queries.shape[1]
    for tile in range(len(cells)):
        own = visitors[firsts[cells[tile]] : firsts[cells[tile] + 1]]
        for first in range(0, len(own), _GROUP):
            group = own[first : first + _GROUP]
            for place in range(len(group)):
                _move(queries[group[place]], centres[tile], moved[place])
            for block in range(starts[tile], starts[tile + 1]):
                for place in range(0, len(group), _QUERIES):
                    products = _products(moved[place:], blocks[block], dim)
                    for j in range(min(_QUERIES, len(group) - place)):
                        length = splat(get(moved, (place + j) * (dim + 1) + dim))
                        low, high = products[2 * j] + length, products[2 * j + 1] + length
                        at = get(group, place + j) * distances.shape[1]
                        _offer(low, high, rows[block], distances, found, at, k, sums)


@inline
def _move(query: np.ndarray, centre: np.ndarray, moved: np.ndarray) -> None:
    """The query less the centre, and then its squared length."""
    length = np.float32(0)
    for d in range(len(centre)):
        moved[d] = query[d] - centre[d]
        length += moved[d] * moved[d]
    moved[len(centre)] = length


@inline
def _products(moved: np.ndarray, block: np.ndarray, dim: int) -> tuple[Any, ...]:
    """For each of the first queries, two vectors of distances, less its own squared length."""
    a, b, c, d = moved[0], moved[1], moved[2], moved[3]
    a0 = b0 = c0 = d0 = load(block, dim * _POINTS)
    a1 = b1 = c1 = d1 = load(block, dim * _POINTS + LANES)
    for i in range(dim):
        low, high = load(block, i * _POINTS), load(block, i * _POINTS + LANES)
        x, y = splat(get(a, i)), splat(get(b, i))
        a0, a1 = a0 + x * low, a1 + x * high
        b0, b1 = b0 + y * low, b1 + y * high
        if _QUERIES == _MOST_QUERIES:
            x, y = splat(get(c, i)), splat(get(d, i))
            c0, c1 = c0 + x * low, c1 + x * high
            d0, d1 = d0 + y * low, d1 + y * high
    return a0, a1, b0, b1, c0, c1, d0, d1


@inline
def _offer(
    low: Any,
    high: Any,
    rows: np.ndarray,
    distances: np.ndarray,
    found: np.ndarray,
    first: int,
    k: int,
    sums: np.ndarray,
) -> None:
    """Insert those that are nearer than the last of the k from `first`."""
    limit = splat(get(distances, first + k - 1))
    nearer = _below(low, limit) | _below(high, limit) << LANES
    if nearer:
        store(sums, 0, low)
        store(sums, LANES, high)
    while nearer:
        lane = trailing_zeros(nearer)
        new, new_row = splat(get(sums, lane)), splat(get(rows, lane))
        before = rows_before = splat(-np.inf)
        # Whole vectors move, since a loop that stopped at the right place would be mispredicted.
        for at in range(first, first + k, LANES):
            own, own_rows = load(distances, at), load(found, at)
            left, left_rows = _shifted(before, own), _shifted(rows_before, own_rows)
            store(distances, at, if_above(left, new, left, if_above(own, new, new, own)))
            store(found, at, if_above(left, new, left_rows, if_above(own, new, new_row, own_rows)))
            before, rows_before = own, own_rows
        nearer &= nearer - 1
