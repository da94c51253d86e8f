"""A step in which each of a block's hidden vectors meets each of some rows."""

from typing import Any

import numpy as np

from veclearn.kernels import dense_bfloat16, dense_float32
from veclearn.kernels.compile import inline
from veclearn.kernels.logistic import descend
from veclearn.kernels.row_type import BLOCK, Width, stride_of
from veclearn.kernels.simd import FAST_BFLOAT16, LANES, get, halves, load, put, splat, store
from veclearn.kernels.work import Work, fetch_one

products = dense_bfloat16 if FAST_BFLOAT16 else dense_float32
ROWS_AT_ONCE = 32  # so that they stay in the first-level cache


@inline
def dense_step(table: np.ndarray, work: Work, block: int, n: int, rate: float, width: Width) -> Any:
    """Step n rows, and put the hidden vectors' steps into `work.errors`.

    The vectors start at element `block` of `work.hidden`.
    Line k of `work.lines` holds row k's positives for each hidden vector, then its cases.
    Returns lanes whose total is the loss.
    """
    loss = splat(0.0)
    put(work.rows, n, get(work.rows, 0))  # rows are scored in pairs; this one counts for nothing
    store(work.lines, n * LANES, splat(0.0))
    products.take_hidden(work, block, width)
    for start in range(0, n, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, n)
        for k in range(start, stop, 2):
            fetch_one(table, work, width)
            scores = products.score_two(
                table, get(work.rows, k), get(work.rows, k + 1), work, block, width
            )
            store(work.steps, k * BLOCK, scores)
        for k in range(start, stop, 2):
            first_line = load(work.lines, k * LANES)
            second_line = load(work.lines, (k + 1) * LANES)
            positives, cases = halves(first_line, second_line)
            steps, losses = descend(load(work.steps, k * BLOCK), positives, cases, rate)
            products.take_steps(work, k, steps)
            loss += losses
            fetch_one(table, work, width)
        for c in range(0, stride_of(width), LANES):
            fetch_one(table, work, width)
            products.step_line(table, work, block, start, stop, c, width)
    return loss
