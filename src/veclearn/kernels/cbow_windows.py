"""CBOW's windows: from a group's neighbours to their means, and from the means' errors back.

Both are sums over a window, which slides along the group. With position weights, each neighbour's
vector is first multiplied by those of its offset.
"""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline
from veclearn.kernels.row_type import BLOCK, GROUP, Width, stride_of
from veclearn.kernels.simd import LANES, aligned_zeros, get, put
from veclearn.kernels.word2vec import Job, move_word, offset_of, word_vector
from veclearn.kernels.work import floats, integers

POSITION_RATE = 0.1  # position weights are stepped by every word, so each step is short


class Windows(NamedTuple):
    bounds: np.ndarray  # see `find_windows`
    # The row of each word's mean. Adjacent words have nearly the same one, so in one block they
    # would all push its negatives the same way. They are dealt out to the group's blocks in turn.
    dealt: np.ndarray
    cases: np.ndarray  # for each such row, 1 if its word has neighbours
    vectors: np.ndarray  # of the words in the windows, if they have subwords
    in_order: np.ndarray  # 0, 1, 2 and so on: their rows


def make_windows(window: int, stride: int) -> Windows:
    in_order = np.arange(GROUP + 2 * window, dtype=np.int32)
    return Windows(
        bounds=integers(2 * GROUP, np.int32),
        dealt=in_order[:GROUP].reshape(-1, BLOCK).T.ravel(),
        cases=floats(GROUP + LANES),
        vectors=aligned_zeros(len(in_order), stride),
        in_order=in_order,
    )


class Series(NamedTuple):
    """The vector at place q of a group is row `rows[origin + q]` of `array`."""

    array: np.ndarray
    rows: np.ndarray
    origin: int


@inline
def _vector(series: Series, q: int, width: Width) -> Any:
    row = get(series.rows, series.origin + q)
    return r.load_row(series.array, row * stride_of(width), width)


@inline
def _slide(
    series: Series, summed: Any, old: tuple[int, int], new: tuple[int, int], width: Width
) -> Any:
    """The sum over a window from that over an earlier one. Each is a start and a stop."""
    start, stop = old
    while stop < new[1]:
        summed = r.plus(summed, _vector(series, stop, width))
        stop += 1
    while start < new[0]:
        summed = r.minus(summed, _vector(series, start, width))
        start += 1
    return summed


@inline
def _position(job: Job, offset: int) -> int:
    return offset_of(job, job.params.first_position + job.params.window + offset)


@inline
def word_vectors(job: Job, windows: Windows, p: int) -> Series:
    """Those in the windows of the group at p."""
    if not len(job.params.subword_starts):
        return Series(job.table, job.inputs, p)
    low, high = get(windows.bounds, 0), get(windows.bounds, 2 * GROUP - 1)
    for q in range(low, high):
        r.store_row(windows.vectors, (q - low) * stride_of(job.width), word_vector(job, p + q))
    return Series(windows.vectors, windows.in_order, -low)


@inline
def find_means(job: Job, windows: Windows, vectors: Series, means: np.ndarray) -> None:
    bounds = windows.bounds
    summed, window = r.zero_row(job.width), (get(bounds, 0), get(bounds, 0))
    for i in range(GROUP):
        start, stop = get(bounds, i), get(bounds, GROUP + i)
        if job.params.first_position:
            others = r.zero_row(job.width)
            for k in range(start, stop - 1):
                q = k if k < i else k + 1
                weights = r.load_row(job.table, _position(job, q - i), job.width)
                others = r.times_plus(weights, _vector(vectors, q, job.width), others)
        else:
            summed = _slide(vectors, summed, window, (start, stop), job.width)
            window = start, stop
            others = r.minus(summed, _vector(vectors, i, job.width))
        row, count = get(windows.dealt, i), stop - start - 1
        mean = r.times(np.float32(1) / np.float32(max(count, 1)), others)
        r.store_row(means, row * stride_of(job.width), mean)
        put(windows.cases, row, min(count, 1))


@inline
def move_neighbours(
    job: Job, windows: Windows, vectors: Series, errors: Series, p: int, reach: int
) -> None:
    """Each takes the errors of all the means that it is in."""
    bounds = windows.bounds
    summed, window = r.zero_row(job.width), (0, 0)
    for q in range(get(bounds, 0), get(bounds, 2 * GROUP - 1)):
        nearest = min(max(q, 0), GROUP - 1)
        start = max(q - reach, get(bounds, nearest), 0)
        stop = min(q + reach + 1, get(bounds, GROUP + nearest), GROUP)
        if job.params.first_position:
            step = r.zero_row(job.width)
            slope = r.times(POSITION_RATE / (2 * reach), _vector(vectors, q, job.width))
            for i in range(start, stop):
                if i != q:
                    at, error = _position(job, q - i), _vector(errors, i, job.width)
                    weights = r.load_row(job.table, at, job.width)
                    r.store_row(job.table, at, r.times_plus(slope, error, weights))
                    step = r.times_plus(weights, error, step)
        else:
            summed = _slide(errors, summed, window, (start, stop), job.width)
            window = start, stop
            step = r.minus(summed, _vector(errors, q, job.width)) if q == nearest else summed
        move_word(job, p + q, step)
