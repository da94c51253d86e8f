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

    hidden: np.ndarray  # one block of vectors, or several
    errors: np.ndarray  # (BLOCK, stride)
    spare: np.ndarray  # (2 * BLOCK, stride); for the products to use as they like
    rows: np.ndarray
    lines: np.ndarray  # (rows, LANES); see `dense_step`
    steps: np.ndarray
    coming: np.ndarray  # a count, then rows that a later block will need


def make_work(stride: int, n_hidden: int, most_rows: int) -> Work:
    size = most_rows + 2
    return Work(
        hidden=aligned_zeros(n_hidden, stride),
        errors=aligned_zeros(BLOCK, stride),
        spare=aligned_zeros(2 * BLOCK, stride),
        rows=integers(size),
        lines=floats(size * LANES),
        steps=floats(size * BLOCK),
        coming=integers(MOST_COMING + 2),
    )


def floats(size: int) -> np.ndarray:
    return aligned_zeros(1, padded(size))[0]


def integers(size: int, dtype: type = np.int64) -> np.ndarray:
    return floats(2 * size).view(dtype)


@inline
def expect(work: Work, count: int, row: int) -> int:
    """List a row after `count` others, to be fetched during the next step. Returns the new count.

    Fetches in one burst would overlap no work.
    """
    count = min(count + 1, MOST_COMING)
    put(work.coming, count, row)
    return count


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
