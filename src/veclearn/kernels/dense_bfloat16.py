"""As `dense_float32`, with half the instructions, where each multiplies two pairs of bfloat16.

The table and all sums stay float32; only the factors are cut to 8 bits. What is paired is what a
product sums over: adjacent numbers for the scores, rows for the errors, and hidden vectors for a
row's step.
"""

from typing import Any

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, BLOCK_WIDTH, Width, stride_of
from veclearn.kernels.simd import LANES, get, halves, load, paired, quarters, side_by_side, store
from veclearn.kernels.work import Work

HALF: Width = (True,) * (BLOCK // 2)


@inline
def take_hidden(work: Work, block: int, width: Width) -> None:
    """Each line beside itself, and after them the first half's vectors paired with the second's."""
    halfway = len(HALF) * stride_of(width)
    for at in range(0, halfway, LANES):
        first, second = load(work.hidden, block + at), load(work.hidden, block + halfway + at)
        store(work.spare, at, side_by_side(first, first))
        store(work.spare, halfway + at, side_by_side(second, second))
        store(work.spare, 2 * halfway + at, paired(first, second))


@inline
def score_two(
    table: np.ndarray, first: int, second: int, work: Work, block: int, width: Width
) -> Any:
    sums = r.zero_row(BLOCK_WIDTH)
    for c in range(0, stride_of(width), LANES):
        both = side_by_side(load(table, first + c), load(table, second + c))
        sums = r.pairs_times_plus(both, r.load_across(work.spare, c, width, BLOCK_WIDTH), sums)
    return r.totals(sums)


@inline
def take_steps(work: Work, k: int, steps: Any) -> None:
    """Paired by rows, in place of row k's cases, which are used up; and by hidden vectors."""
    first, second = halves(steps, steps)
    store(work.lines, k * LANES, paired(first, second))
    first, second = quarters(steps)
    store(work.steps, k * BLOCK, paired(first, second))


@inline
def step_line(
    table: np.ndarray, work: Work, block: int, start: int, stop: int, c: int, width: Width
) -> None:
    hidden = r.load_across(work.spare, BLOCK * stride_of(width) + c, width, HALF)
    errors = r.load_across(work.errors, c, width, BLOCK_WIDTH) if start else r.zero_row(BLOCK_WIDTH)
    for k in range(start, stop, 2):
        both = paired(load(table, get(work.rows, k) + c), load(table, get(work.rows, k + 1) + c))
        by_rows = r.splat_across(work.lines, k * LANES, BLOCK_WIDTH)
        errors = r.pairs_times_plus(both, by_rows, errors)
        for one in range(k, k + 2):  # in turn, as they may be the same row
            at, by_hidden = get(work.rows, one) + c, r.splat_across(work.steps, one * BLOCK, HALF)
            store(table, at, r.pair_products_plus(by_hidden, hidden, load(table, at)))
    r.store_across(work.errors, c, errors, width)
