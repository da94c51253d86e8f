"""Gradient steps of logistic regression between a block of hidden vectors and rows of a table.

A (hidden vector, row) pair stands for a number of cases, some of them positive, so its loss is
cases * log(1 + exp(score)) - positives * score. Rows are stepped at once; the hidden vectors' steps
are added to `work.errors`.
"""

from typing import Any

import numpy as np

from veclearn.kernels import dense_bfloat16, dense_float32
from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, BLOCK_WIDTH, Width
from veclearn.kernels.simd import (
    AVX512,
    FAST_BFLOAT16,
    LANES,
    get,
    halves,
    if_above,
    load,
    put,
    splat,
    store,
)
from veclearn.kernels.work import Work, fetch_one

dense = dense_bfloat16 if FAST_BFLOAT16 else dense_float32
ROWS_AT_ONCE = 32  # so that they stay in the first-level cache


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
def dense_step(table: np.ndarray, work: Work, n: int, rate: float, width: Width) -> Any:
    """Pair every hidden vector with each of n rows.

    Line k of `work.lines` holds row k's positives for each hidden vector, then its cases.
    Returns lanes whose total is the loss.
    """
    loss = splat(0.0)
    put(work.rows, n, get(work.rows, 0))  # rows are scored in pairs; this one counts for nothing
    store(work.lines, n * LANES, splat(0.0))
    dense.take_hidden(work, width)
    for start in range(0, n, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, n)
        for k in range(start, stop, 2):
            fetch_one(table, work, width)
            scores = dense.score_two(table, get(work.rows, k), get(work.rows, k + 1), work, width)
            store(work.steps, k * BLOCK, scores)
        for k in range(start, stop, 2):
            first_line = load(work.lines, k * LANES)
            second_line = load(work.lines, (k + 1) * LANES)
            positives, cases = halves(first_line, second_line)
            steps, losses = _descend(load(work.steps, k * BLOCK), positives, cases, rate)
            dense.take_steps(work, k, steps)
            loss += losses
        for c in range(0, len(width) * LANES, LANES):
            fetch_one(table, work, width)
            fetch_one(table, work, width)
            dense.step_line(table, work, start, stop, c, width)
    return loss


@inline
def list_pair(
    table: np.ndarray, work: Work, n: int, hidden: Any, row: int, label: float, width: Width
) -> int:
    """Score one case for `sparse_step`."""
    fetch_one(table, work, width)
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
        low = r.load_row(work.lines, k * LANES, BLOCK_WIDTH)
        scores = r.totals(low, r.load_row(work.lines, (k + BLOCK) * LANES, BLOCK_WIDTH))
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
