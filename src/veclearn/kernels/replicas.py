"""Threads' and machines' copies of table rows, and the merging of their changes.

`slots[t, r]` is the row of the table where thread t keeps row r: r itself until it takes a copy.
"""

import math
from typing import Any, NamedTuple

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
        word = max(get(words, i), 0)  # as the kernels look up a line end
        if not get(marks, word):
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
def list_changes(
    table: np.ndarray, agreed: np.ndarray, rows: np.ndarray, out: np.ndarray, largest: np.ndarray
) -> None:
    """Also each row's largest change. `largest` takes its bits, which sort as the floats do."""
    stride = table.shape[1]
    bits = out.view(np.int32)
    for i in range(len(rows)):
        at = get(rows, i) * stride
        coming = get(rows, min(i + BORROW_AHEAD, len(rows) - 1)) * stride
        for c in range(0, stride, LANES):
            prefetch(table, coming + c)
            prefetch(agreed, coming + c)
            store(out, i * stride + c, load(table, at + c) - load(agreed, at + c))
        most = np.int32(0)
        for c in range(stride):
            most = max(most, np.int32(get(bits, i * stride + c) & 0x7FFFFFFF))
        put(largest, i, most)


@kernel
def round_changes(
    changes: np.ndarray, places: np.ndarray, steps: np.ndarray, levels: int, codes: np.ndarray
) -> None:
    """Row i of `codes` becomes `changes[places[i]]` in `steps[i]`, plus `levels` so as to be >= 0.

    Its last number says whether this machine changed the row at all.
    """
    stride, width = changes.shape[1], codes.shape[1]
    half_up = np.float32(levels + 0.5)
    for i in range(len(places)):
        at = get(places, i) * stride
        scale = np.float32(1) / get(steps, i)
        moved = False
        for c in range(min(stride, width - 1)):
            change = get(changes, at + c)
            moved |= change != 0
            put(codes, i * width + c, np.int32(change * scale + half_up))
        put(codes, i * width + width - 1, moved)


@kernel
def absorb(
    table: np.ndarray,
    agreed: np.ndarray,
    rows: np.ndarray,
    steps: np.ndarray,
    own: np.ndarray,
    summed: np.ndarray,
    zeros: tuple[int, int],
    damping: Damping,
    scratch: np.ndarray,
) -> None:
    """Add the `summed` codes of all machines to `agreed`, and to `table` in place of its `own`.

    So `table` keeps what it has learned since, and what was rounded off. `zeros` are the codes
    for no change in `own` and `summed`. `scratch` has two rows of zeros.
    """
    stride, width = table.shape[1], own.shape[1]
    own_zero, summed_zero = np.float32(zeros[0]), np.float32(zeros[1])
    for i in range(len(rows)):
        row, step = get(rows, i), get(steps, i)
        at, coming = row * stride, get(rows, min(i + MERGE_AHEAD, len(rows) - 1)) * stride
        for c in range(min(stride, width - 1)):
            put(scratch, c, (np.float32(get(summed, i * width + c)) - summed_zero) * step)
        for c in range(min(stride, width - 1)):
            put(scratch, stride + c, (np.float32(get(own, i * width + c)) - own_zero) * step)
        for c in range(0, stride, LANES):
            prefetch(table, coming + c)
            prefetch(agreed, coming + c)
            unsent = load(table, at + c) - load(agreed, at + c) - load(scratch, stride + c)
            store(table, at + c, unsent)
        machines: Any = np.int64(get(summed, i * width + width - 1))  # `int` stays unsigned
        _add_damped(agreed, row, scratch, 0, machines, damping)
        for c in range(0, stride, LANES):
            store(table, at + c, load(table, at + c) + load(agreed, at + c))
