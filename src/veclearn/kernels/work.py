"""One thread's buffers for word2vec's steps, and the rows that wait to be prefetched.

Rows of the table are named by the offset of their first float.
"""

from typing import NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, Width
from veclearn.kernels.simd import LANES, aligned_zeros, get, padded, put

MOST_COMING = 256  # rows that can wait to be prefetched


class Work(NamedTuple):
    """Each has cache lines of its own."""

    hidden: np.ndarray  # (BLOCK, stride)
    errors: np.ndarray  # (BLOCK, stride)
    pairs: np.ndarray  # (BLOCK + BLOCK / 2, stride); the hidden vectors in bfloat16
    partial: np.ndarray  # (2 * BLOCK, LANES)
    rows: np.ndarray
    lines: np.ndarray  # (rows, LANES); see the two steps in `logistic`
    steps: np.ndarray
    labels: np.ndarray
    ends: np.ndarray  # (BLOCK,)
    coming: np.ndarray  # a count, then rows that a later block will need


def make_work(stride: int, most_rows: int) -> Work:
    size = padded(most_rows + LANES)
    return Work(
        hidden=aligned_zeros(BLOCK, stride),
        errors=aligned_zeros(BLOCK, stride),
        pairs=aligned_zeros(BLOCK + BLOCK // 2, stride),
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
def expect(work: Work, row: int) -> None:
    """Have a row fetched during the next step; fetches in one burst overlap no work."""
    count = min(get(work.coming, 0) + 1, MOST_COMING)
    put(work.coming, count, row)
    put(work.coming, 0, count)


@inline
def fetch_one(table: np.ndarray, work: Work, width: Width) -> None:
    count = get(work.coming, 0)
    if count > 0:
        r.prefetch_row(table, get(work.coming, count), width)
        put(work.coming, 0, count - 1)


@inline
def fetch_rest(table: np.ndarray, work: Work, width: Width) -> None:
    for k in range(get(work.coming, 0)):
        r.prefetch_row(table, get(work.coming, k + 1), width)
    put(work.coming, 0, 0)
