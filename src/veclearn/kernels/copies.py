"""Threads' private copies of table rows, and the merging of their changes.

`slots[t, r]` is the row of the table where thread t keeps row r: r itself until it takes a copy.
"""

import math

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.simd import LANES, get, load, prefetch, put, splat, store, total


@kernel
def list_rows(
    words: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    seen: np.ndarray,
    out: np.ndarray,
) -> int:
    """List `rows[starts[w]:starts[w + 1]]` for each word w not yet `seen`, and mark it so."""
    n = 0
    for i in range(len(words)):
        word = get(words, i)
        if word >= 0 and not get(seen, word):
            put(seen, word, 1)
            for k in range(get(starts, word), get(starts, word + 1)):
                put(out, n, get(rows, k))
                n += 1
    return n


@kernel
def borrow(
    table: np.ndarray, rows: np.ndarray, slots: np.ndarray, first: int, borrowed: np.ndarray, n: int
) -> int:
    """Copy each of `rows` that has no copy to row `first + n`, counting n up. Returns the new n."""
    stride, before = table.shape[1], n
    for i in range(len(rows)):
        row = get(rows, i)
        if get(slots, row) == row:
            put(slots, row, first + n)
            put(borrowed, n, row)
            n += 1
    for k in range(before, n):
        source = get(borrowed, k) * stride
        coming = get(borrowed, min(k + 6, n - 1)) * stride
        for c in range(0, stride, LANES):
            prefetch(table, coming + c)
            store(table, (first + k) * stride + c, load(table, source + c))
    return n


@inline
def _share(k: int, way: float) -> float:
    """One job covers 1 - exp(-way) of a distance, and k jobs in turn 1 - exp(-k * way)."""
    return math.expm1(-k * (way + 1e-9)) / (k * math.expm1(-(way + 1e-9)))


@kernel
def merge(
    table: np.ndarray,
    slots: np.ndarray,
    thread: int,
    rows: np.ndarray,
    visits: np.ndarray,
    first_output: int,
    directions: np.ndarray,
    pulls: np.ndarray,
    sources: np.ndarray,
    change: np.ndarray,
) -> None:
    """Add the copies' changes to the `rows` that `thread` borrowed; it reorders them.

    Of the threads that copied a row, the row's number picks the one that merges it.

    Plain sums overshoot where each job alone already takes a row to its goal, and means learn
    slowly elsewhere. So a sum is scaled to what the jobs would have done in turn, given that each
    of `visits[row]` updates covers a share `pull` of the way. That share is far larger along one
    direction, so `pulls` is [inputs, outputs] x [along `directions`, across it].
    """
    threads, stride, n = len(slots), table.shape[1], 0
    for i in range(len(rows)):
        row, k, place = get(rows, i), 0, 0
        for t in range(threads):
            copied = slots[t, row] != row
            k, place = k + copied, place + (copied & (t < thread))
        put(rows, i, get(rows, n))
        put(rows, n, row)
        n += np.uint32(row) % np.uint32(k) == place
    for i in range(n):
        row, coming, k = get(rows, i), get(rows, min(i + 4, n - 1)), 0
        for t in range(threads):
            put(sources, k, slots[t, row] * stride)
            k += slots[t, row] != row
            for c in range(0, stride, LANES):
                prefetch(table, slots[t, coming] * stride + c)
        side, projection = int(row >= first_output), splat(0.0)
        for c in range(0, stride, LANES):
            prefetch(table, coming * stride + c)
            base, summed = load(table, row * stride + c), splat(0.0)
            for j in range(k):
                summed += load(table, get(sources, j) + c) - base
            store(change, c, summed)
            projection += summed * load(directions, side * stride + c)
        along = across = 1.0
        if k > 1:
            along = _share(k, pulls[side, 0] * get(visits, row))
            across = _share(k, pulls[side, 1] * get(visits, row))
        excess = splat((across - along) * total(projection))
        for c in range(0, stride, LANES):
            step = load(change, c) * splat(across) - load(directions, side * stride + c) * excess
            store(table, row * stride + c, load(table, row * stride + c) + step)
