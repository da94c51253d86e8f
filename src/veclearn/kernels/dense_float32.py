"""The three small matrix products of a dense step, held in registers.

They are the rows' scores, the rows' steps, and the hidden vectors' errors.
"""

from typing import Any

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, BLOCK_WIDTH, Width, stride_of
from veclearn.kernels.simd import AVX512, LANES, get, load, store
from veclearn.kernels.work import Work

# How many hidden vectors there are registers for while scoring, and while stepping.
SCORED: Width = BLOCK_WIDTH if AVX512 else (True,) * 2
STEPPED: Width = BLOCK_WIDTH if AVX512 else (True,) * 4


@inline
def take_hidden(work: Work, block: int, width: Width) -> None:
    """The hidden vectors serve as they are."""


@inline
def score_two(
    table: np.ndarray, first: int, second: int, work: Work, block: int, width: Width
) -> Any:
    """The first row's product with each hidden vector, then the second's."""
    stride = stride_of(width)
    for g in range(0, BLOCK, len(SCORED)):
        a = b = r.zero_row(SCORED)
        for c in range(0, stride, LANES):
            hidden = r.load_across(work.hidden, block + g * stride + c, width, SCORED)
            a = r.times_plus(load(table, first + c), hidden, a)
            b = r.times_plus(load(table, second + c), hidden, b)
        r.store_row(work.spare, g * LANES, a)
        r.store_row(work.spare, (BLOCK + g) * LANES, b)
    return r.totals_at(work.spare, 0)


@inline
def take_steps(work: Work, k: int, steps: Any) -> None:
    """Those of listed rows k and k + 1, in the order of their scores."""
    store(work.steps, k * BLOCK, steps)


@inline
def step_line(
    table: np.ndarray, work: Work, block: int, start: int, stop: int, c: int, width: Width
) -> None:
    """Step the line at column c of some listed rows, and of the errors."""
    stride = stride_of(width)
    for g in range(0, BLOCK, len(STEPPED)):
        hidden = r.load_across(work.hidden, block + g * stride + c, width, STEPPED)
        errors = r.zero_row(STEPPED)
        if start:
            errors = r.load_across(work.errors, g * stride + c, width, STEPPED)
        for k in range(start, stop):
            at = get(work.rows, k) + c
            across = r.splat_across(work.steps, k * BLOCK + g, STEPPED)
            line = load(table, at)
            errors = r.times_plus(line, across, errors)
            store(table, at, line + r.products(across, hidden))
        r.store_across(work.errors, g * stride + c, errors, width)
