"""Threads' and machines' copies of table rows, and the merging of their changes.

`slots[t, r]` is the row of the table where thread t keeps row r: r itself until it takes a copy.
"""

import math
from typing import NamedTuple

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.simd import LANES, get, load, prefetch, put, splat, store, total

INPUTS, OUTPUTS = range(2)  # the sides of a table
ALONG, ACROSS = range(2)  # a side's steep direction
BORROW_AHEAD, MERGE_AHEAD = 6, 4  # rows that are prefetched


class Damping(NamedTuple):
    """How far summed changes are scaled down.

    Plain sums overshoot where each job alone already takes a row to its optimum, and means learn
    slowly elsewhere. So a sum is scaled to what the jobs would have done in turn, given that one
    job shrinks a row's distance from its optimum by exp(-step_fraction * visits[row]). The fraction
    is far larger along one direction, so `step_fractions` is [INPUTS, OUTPUTS] x [ALONG, ACROSS].
    """

    visits: np.ndarray
    first_output: int
    directions: np.ndarray
    step_fractions: np.ndarray


@kernel
def mark_rows(
    words: np.ndarray, starts: np.ndarray, rows: np.ndarray, noise: np.ndarray, marks: np.ndarray
) -> None:
    """Mark `noise`, and `rows[starts[w]:starts[w + 1]]` for each word w; those include row w."""
    for i in range(len(words)):
        word = get(words, i)
        if word >= 0 and not get(marks, word):
            for k in range(get(starts, word), get(starts, word + 1)):
                put(marks, get(rows, k), 1)
    for i in range(len(noise)):
        put(marks, get(noise, i), 1)


@kernel
def borrow(table: np.ndarray, rows: np.ndarray, slots: np.ndarray, first: int) -> None:
    """Copy `rows` to those from `first` on."""
    stride = table.shape[1]
    n = len(rows)
    for k in range(n):
        source = get(rows, k) * stride
        coming = get(rows, min(k + BORROW_AHEAD, n - 1)) * stride
        put(slots, get(rows, k), first + k)
        for c in range(0, stride, LANES):
            prefetch(table, coming + c)
            store(table, (first + k) * stride + c, load(table, source + c))


@inline
def _damping_factor(k: int, decay: float) -> float:
    """What k jobs cover of a distance in turn, 1 - exp(-k * decay), over k times what one does."""
    if k == 1 or k * decay < 0.05:  # as for most rows; the series is much faster
        return 1 - (k - 1) * decay * (1 / 2 - (2 * k - 1) * decay / 12)
    return math.expm1(-k * decay) / (k * math.expm1(-decay))


@inline
def _add_damped(
    table: np.ndarray, row: int, sums: np.ndarray, at: int, k: int, damping: Damping
) -> None:
    """Add to a row the sum of k jobs' changes, which starts at `at` in `sums`."""
    stride = table.shape[1]
    side = OUTPUTS if row >= damping.first_output else INPUTS
    projection = splat(0.0)
    for c in range(0, stride, LANES):
        projection += load(sums, at + c) * load(damping.directions, side * stride + c)
    visits = get(damping.visits, row)
    along = _damping_factor(k, damping.step_fractions[side, ALONG] * visits)
    across = _damping_factor(k, damping.step_fractions[side, ACROSS] * visits)
    excess = splat((across - along) * total(projection))
    for c in range(0, stride, LANES):
        steep = load(damping.directions, side * stride + c) * excess
        step = load(sums, at + c) * splat(across) - steep
        store(table, row * stride + c, load(table, row * stride + c) + step)


@kernel
def merge(
    table: np.ndarray,
    origins: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    damping: Damping,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Add the changes in thread t's copies, from row `starts[t]` to `stops[t]`, to their origins.

    Each thread's `origins` rise, so all are walked together, `len(counts)` rows at a time. `starts`
    is used up; `sums` and `counts` are zero before and after.
    """
    stride = table.shape[1]
    while True:
        low = len(table)
        for t in range(len(starts)):
            if starts[t] < stops[t]:
                low = min(low, get(origins, starts[t]))
        if low == len(table):
            return
        for t in range(len(starts)):
            copy = starts[t]
            while copy < stops[t] and get(origins, copy) < low + len(counts):
                row = get(origins, copy)
                coming = get(origins, min(copy + MERGE_AHEAD, stops[t] - 1))
                put(counts, row - low, get(counts, row - low) + 1)
                for c in range(0, stride, LANES):
                    prefetch(table, coming * stride + c)
                    prefetch(table, (copy + MERGE_AHEAD) * stride + c)
                    change = load(table, copy * stride + c) - load(table, row * stride + c)
                    at = (row - low) * stride + c
                    store(sums, at, load(sums, at) + change)
                copy += 1
            starts[t] = copy
        for i in range(len(counts)):
            if get(counts, i):
                _add_damped(table, low + i, sums, i * stride, get(counts, i), damping)
                put(counts, i, 0)
                for c in range(0, stride, LANES):
                    store(sums, i * stride + c, splat(0.0))


@kernel
def mark_changed(table: np.ndarray, agreed: np.ndarray, marks: np.ndarray) -> None:
    stride = table.shape[1]
    for row in range(len(table)):
        squares = splat(0.0)
        for at in range(row * stride, (row + 1) * stride, LANES):
            change = load(table, at) - load(agreed, at)
            squares += change * change
        put(marks, row, 1 if total(squares) != 0 else 0)


@kernel
def list_changes(table: np.ndarray, agreed: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    stride = table.shape[1]
    for i in range(len(rows)):
        at = get(rows, i) * stride
        for c in range(0, stride, LANES):
            store(out, i * stride + c, load(table, at + c) - load(agreed, at + c))


@kernel
def absorb(
    table: np.ndarray,
    agreed: np.ndarray,
    rows: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
    damping: Damping,
) -> None:
    """Add `sums[i]`, of `counts[rows[i]]` machines' changes, to that row of both tables."""
    stride = table.shape[1]
    for i in range(len(rows)):
        row = get(rows, i)
        _add_damped(agreed, row, sums, i * stride, get(counts, row), damping)
        for at in range(row * stride, (row + 1) * stride, LANES):
            store(table, at, load(agreed, at))
