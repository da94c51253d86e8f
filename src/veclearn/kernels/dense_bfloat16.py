"""As `dense_float32`, with half the instructions, where each multiplies two pairs of bfloat16.

The table and all sums stay float32; only the factors are cut to 8 bits. What is `paired` is what a
product sums over: a row's lines for the scores, rows for the errors, and hidden vectors for a
row's step.
"""

from typing import Any

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, BLOCK_WIDTH, Width
from veclearn.kernels.simd import LANES, get, halves, load, paired, quarters, splat, store
from veclearn.kernels.work import Work

HALF: Width = (True,) * (BLOCK // 2)


@inline
def _two_lines(table: np.ndarray, row: int, c: int, width: Width) -> Any:
    is_last = c + LANES == len(width) * LANES
    return paired(load(table, row + c), splat(0.0) if is_last else load(table, row + c + LANES))


@inline
def take_hidden(work: Work, width: Width) -> None:
    """Each vector's lines in pairs, and after them the first half's vectors with the second's."""
    stride = len(width) * LANES
    for at in range(0, BLOCK * stride, stride):
        for c in range(0, stride, 2 * LANES):
            store(work.pairs, at + c, _two_lines(work.hidden, at, c, width))
    halfway = len(HALF) * stride
    for at in range(0, halfway, LANES):
        both = paired(load(work.hidden, at), load(work.hidden, halfway + at))
        store(work.pairs, BLOCK * stride + at, both)


@inline
def score_two(table: np.ndarray, first: int, second: int, work: Work, width: Width) -> Any:
    a = b = r.zero_row(BLOCK_WIDTH)
    for c in range(0, len(width) * LANES, 2 * LANES):
        hidden = r.load_across(work.pairs, c, width, BLOCK_WIDTH)
        a = r.pairs_times_plus(_two_lines(table, first, c, width), hidden, a)
        b = r.pairs_times_plus(_two_lines(table, second, c, width), hidden, b)
    return r.totals(a, b)


@inline
def take_steps(work: Work, k: int, steps: Any) -> None:
    """Paired by rows, in place of row k's cases, which are used up; and by hidden vectors."""
    first, second = halves(steps, steps)
    store(work.lines, k * LANES, paired(first, second))
    first, second = quarters(steps)
    store(work.steps, k * BLOCK, paired(first, second))


@inline
def step_line(table: np.ndarray, work: Work, start: int, stop: int, c: int, width: Width) -> None:
    hidden = r.load_across(work.pairs, BLOCK * len(width) * LANES + c, width, HALF)
    errors = r.load_across(work.errors, c, width, BLOCK_WIDTH)
    for k in range(start, stop, 2):
        both = paired(load(table, get(work.rows, k) + c), load(table, get(work.rows, k + 1) + c))
        by_rows = r.splat_across(work.lines, k * LANES, BLOCK_WIDTH)
        errors = r.pairs_times_plus(both, by_rows, errors)
        for one in range(k, k + 2):  # in turn, as they may be the same row
            at, by_hidden = get(work.rows, one) + c, r.splat_across(work.steps, one * BLOCK, HALF)
            store(table, at, r.pair_products_plus(by_hidden, hidden, load(table, at)))
    r.store_across(work.errors, c, errors, width)
