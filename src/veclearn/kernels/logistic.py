"""Gradient steps of logistic regression between a block of hidden vectors and rows of a table.

A (hidden vector, row) pair stands for a number of cases, some of them positive, so its loss is
cases * log(1 + exp(score)) - positives * score. Rows are named by the offset of their first
float. Rows are stepped at once; the hidden vectors' steps are added to `work.errors`.
"""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, BLOCK_WIDTH, Width
from veclearn.kernels.simd import (
    AVX512,
    LANES,
    aligned_zeros,
    get,
    halves,
    if_above,
    load,
    padded,
    put,
    splat,
    store,
)

# How many hidden vectors there are registers for while scoring, and while stepping.
SCORED: Width = BLOCK_WIDTH if AVX512 else (True,) * 2
STEPPED: Width = BLOCK_WIDTH if AVX512 else (True,) * 4
MOST_COMING = 256  # rows that can wait to be prefetched
ROWS_AT_ONCE = 32  # so that they stay in the first-level cache


class Work(NamedTuple):
    """One thread's buffers. Each has cache lines of its own."""

    hidden: np.ndarray  # (BLOCK, stride)
    errors: np.ndarray  # (BLOCK, stride)
    partial: np.ndarray  # (2 * BLOCK, LANES)
    rows: np.ndarray
    lines: np.ndarray  # (rows, LANES); see the two steps
    steps: np.ndarray
    labels: np.ndarray
    ends: np.ndarray  # (BLOCK,)
    coming: np.ndarray  # a count, then rows that the next block will need


def make_work(stride: int, most_rows: int) -> Work:
    size = padded(most_rows + LANES)
    return Work(
        hidden=aligned_zeros(BLOCK, stride),
        errors=aligned_zeros(BLOCK, stride),
        partial=aligned_zeros(2 * BLOCK, LANES),
        rows=_integers(size),
        lines=_floats(size * LANES),
        steps=_floats(size * BLOCK),
        labels=_floats(size),
        ends=_integers(BLOCK),
        coming=_integers(MOST_COMING + 2),
    )


def _floats(size: int) -> np.ndarray:
    return aligned_zeros(1, size)[0]


def _integers(size: int) -> np.ndarray:
    return _floats(2 * size).view(np.int64)


@inline
def _descend(score: Any, positives: Any, cases: Any, rate: float) -> Any:
    """Each lane's step and loss, to about 1e-5."""
    zero, one = splat(0.0), splat(1.0)
    size = if_above(score, zero, score, zero - score)
    # exp(-size) is exp(t) ** 16, where t = -size / 16 is small enough for a short Taylor series.
    t = if_above(size, splat(16.0), splat(16.0), size) * splat(-1 / 16)
    e = (((splat(1 / 24) * t + splat(1 / 6)) * t + splat(0.5)) * t + one) * t + one
    for _ in range(4):
        e = e * e
    sigmoid = if_above(score, zero, one, e) / (one + e)
    # A polynomial for log(1 + e), with e from 0 to 1.
    log = (splat(0.03215845) * e - splat(0.13606275)) * e + splat(0.28947478)
    log = ((log * e - splat(0.49190896)) * e + splat(0.99949556)) * e
    softplus = if_above(score, zero, score, zero) + log
    return (positives - cases * sigmoid) * splat(rate), cases * softplus - positives * score


@inline
def expect(work: Work, row: int) -> None:
    """Have a row fetched during the next dense step; fetches in one burst overlap no work."""
    count = min(get(work.coming, 0) + 1, MOST_COMING)
    put(work.coming, count, row)
    put(work.coming, 0, count)


@inline
def _fetch_one(table: np.ndarray, work: Work, width: Width) -> None:
    count = get(work.coming, 0)
    if count > 0:
        r.prefetch_row(table, get(work.coming, count), width)
        put(work.coming, 0, count - 1)


@inline
def fetch_all(table: np.ndarray, work: Work, width: Width) -> None:
    """For when no dense step follows that is long enough to hide the fetches."""
    for k in range(get(work.coming, 0)):
        r.prefetch_row(table, get(work.coming, k + 1), width)
    put(work.coming, 0, 0)


@inline
def _totals_at(lines: np.ndarray, first: int) -> Any:
    low = r.load_row(lines, first * LANES, BLOCK_WIDTH)
    return r.totals(low, r.load_row(lines, (first + BLOCK) * LANES, BLOCK_WIDTH))


@inline
def dense_step(table: np.ndarray, work: Work, n: int, rate: float, width: Width) -> Any:
    """Pair every hidden vector with each of n rows, as small matrix products held in registers.

    Line k of `work.lines` holds row k's positives for each hidden vector, then its cases.
    Returns lanes whose total is the loss.
    """
    stride = len(width) * LANES
    loss = splat(0.0)
    put(work.rows, n, get(work.rows, 0))  # rows are scored in pairs; this one counts for nothing
    store(work.lines, n * LANES, splat(0.0))
    for start in range(0, n, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, n)
        for k in range(start, stop, 2):
            _fetch_one(table, work, width)
            _fetch_one(table, work, width)
            first, second = get(work.rows, k), get(work.rows, k + 1)
            for g in range(0, BLOCK, len(SCORED)):
                a = b = r.zero_row(SCORED)
                for c in range(0, stride, LANES):
                    hidden = r.load_across(work.hidden, g * stride + c, width, SCORED)
                    a = r.times_plus(load(table, first + c), hidden, a)
                    b = r.times_plus(load(table, second + c), hidden, b)
                r.store_row(work.partial, g * LANES, a)
                r.store_row(work.partial, (BLOCK + g) * LANES, b)
            store(work.steps, k * BLOCK, _totals_at(work.partial, 0))
        for k in range(start, stop, 2):
            first_line = load(work.lines, k * LANES)
            second_line = load(work.lines, (k + 1) * LANES)
            positives, cases = halves(first_line, second_line)
            steps, losses = _descend(load(work.steps, k * BLOCK), positives, cases, rate)
            store(work.steps, k * BLOCK, steps)
            loss += losses
        for c in range(0, stride, LANES):
            _fetch_one(table, work, width)
            for g in range(0, BLOCK, len(STEPPED)):
                hidden = r.load_across(work.hidden, g * stride + c, width, STEPPED)
                errors = r.load_across(work.errors, g * stride + c, width, STEPPED)
                for k in range(start, stop):
                    at = get(work.rows, k) + c
                    across = r.splat_across(work.steps, k * BLOCK + g, STEPPED)
                    line = load(table, at)
                    errors = r.times_plus(line, across, errors)
                    store(table, at, line + r.products(across, hidden))
                r.store_across(work.errors, g * stride + c, errors, width)
    return loss


@inline
def list_pair(
    table: np.ndarray, work: Work, n: int, hidden: Any, row: int, label: float, width: Width
) -> int:
    """Score one case for `sparse_step`."""
    put(work.rows, n, row)
    put(work.labels, n, label)
    store(work.lines, n * LANES, r.products(hidden, r.load_row(table, row, width)))
    return n + 1


@inline
def sparse_step(table: np.ndarray, work: Work, rate: float, width: Width) -> Any:
    """Step the listed pairs. Those of hidden vector b end at `work.ends[b]`.

    Returns lanes whose total is the loss.
    """
    n = get(work.ends, BLOCK - 1)
    loss = splat(0.0)
    store(work.labels, n, splat(-1.0))  # the lanes past the last pair have no cases
    for k in range(0, n, LANES):
        scores = _totals_at(work.lines, k)
        labels = load(work.labels, k)
        cases = if_above(labels, splat(-0.5), splat(1.0), splat(0.0))
        steps, losses = _descend(scores, labels * cases, cases, rate)
        store(work.steps, k, steps)
        loss += losses
    start = 0
    for b in range(BLOCK):
        at = b * len(width) * LANES
        stop = get(work.ends, b)
        hidden = r.load_row(work.hidden, at, width)
        error = r.load_row(work.errors, at, width)
        for k in range(start, stop):
            output = r.load_row(table, get(work.rows, k), width)
            error = r.times_plus(get(work.steps, k), output, error)
            if AVX512:  # which has registers for both vectors
                stepped = r.times_plus(get(work.steps, k), hidden, output)
                r.store_row(table, get(work.rows, k), stepped)
        r.store_row(work.errors, at, error)
        if not AVX512:
            hidden = r.load_row(work.hidden, at, width)
            for k in range(start, stop):
                output = r.load_row(table, get(work.rows, k), width)
                stepped = r.times_plus(get(work.steps, k), hidden, output)
                r.store_row(table, get(work.rows, k), stepped)
        start = stop
    return loss
