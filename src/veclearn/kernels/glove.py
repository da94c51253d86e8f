"""GloVe's counting and training.

Word w is number w // groups of group w % groups, and a pair of groups is a cell. A packed pair is
a uint64 whose upper bits are its key, so that sorting brings equal pairs together.
"""

import math
from typing import Any

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.row_type import Width
from veclearn.kernels.simd import LANES, get, put, total

DISTANCE_BITS = 10
# A record holds its count's logarithm as one of 65,536 levels.
LEVELS_A_UNIT, LOWEST_LOG = (
    2048,
    -8.0,
)
AHEAD = 8
LARGEST_ERROR = 100.0


@kernel
def list_pairs(
    ids: np.ndarray, first: int, window: int, places: np.ndarray, groups: int, out: np.ndarray
) -> int:
    """Pack each word from `first` on with those before it on its line, as cell, numbers, distance.

    `places[w]` is group << 16 | number. The word with the lower place comes first.
    """
    n = 0
    for p in range(first, len(ids)):
        if get(ids, p) < 0:
            continue
        own = get(places, get(ids, p))
        for distance in range(1, min(window, p) + 1):
            if get(ids, p - distance) < 0:
                break
            other = get(places, get(ids, p - distance))
            low, high = min(own, other), max(own, other)
            key = (
                ((low >> 16) * groups + (high >> 16)) << 32 | (low & 0xFFFF) << 16 | (high & 0xFFFF)
            )
            put(out, n, key << DISTANCE_BITS | distance)
            n += 1
    return n


@kernel
def add_distances(pairs: np.ndarray, out: np.ndarray, cell_sizes: np.ndarray) -> int:
    """From sorted pairs, uint32 rows of (the float32 sum of 1 / distance, numbers)."""
    sums, n, count = out.view(np.float32), 0, 0.0
    for i in range(len(pairs)):
        key = get(pairs, i) >> DISTANCE_BITS
        count += 1 / (get(pairs, i) & (2**DISTANCE_BITS - 1))
        if i + 1 == len(pairs) or get(pairs, i + 1) >> DISTANCE_BITS != key:
            put(sums, 2 * n, count)
            put(out, 2 * n + 1, key & 0xFFFFFFFF)
            cell_sizes[key >> 32] += 1
            n, count = n + 1, 0.0
    return n


@kernel
def add_counts(entries: np.ndarray, diagonal: bool, records: np.ndarray) -> int:
    """From one cell's sorted `add_distances` rows, records of (number, number, level, unused)."""
    sums = entries.view(np.float32)
    n = 0
    count = 0.0
    size = len(entries) // 2
    for i in range(size):
        key = np.int64(get(entries, 2 * i + 1))
        count += get(sums, 2 * i)  # in float64, as float32 cannot add 1 to 2**24
        if i + 1 == size or get(entries, 2 * i + 3) != key:
            count *= 1 + (diagonal and key >> 16 == key & 0xFFFF)  # a word beside itself, both ways
            level = min((math.log(count) - LOWEST_LOG) * LEVELS_A_UNIT + 0.5, 65535)
            records[n, 0] = key >> 16
            records[n, 1] = key & 0xFFFF
            records[n, 2] = int(level)
            n, count = n + 1, 0.0
    return n


@inline
def _adagrad(state: np.ndarray, at: Any, slope: Any, rate: Any, mean_square: Any) -> Any:
    """Step a bias, and return its vector's step factor. As in GloVe, the sums start at 1."""
    bias_sum = get(state, at + 1)
    vector_sum = get(state, at + 2)
    step = rate * slope
    put(state, at, get(state, at) - step / np.sqrt(bias_sum))
    put(state, at + 1, bias_sum + slope * slope)
    put(state, at + 2, vector_sum + step * step * mean_square)
    return -step * get(state, at + 3) / np.sqrt(vector_sum)


@kernel
def train(
    words: np.ndarray,
    contexts: np.ndarray,
    width: Width,
    word_state: np.ndarray,
    context_state: np.ndarray,
    records: np.ndarray,
    swap: int,
    skip_equal: bool,
    weights: np.ndarray,
    dim: int,
    rate: float,
) -> tuple[float, int]:
    """AdaGrad on one cell: word . context + both biases should be the count's logarithm.

    A row of state is the bias, its sum of squared steps, the vector's, and the share of its steps
    that the vector takes. `swap` is 1 to take each record's second number as the word. Returns the
    summed loss and its terms.
    """
    stride, loss, n, eta = len(width) * LANES, 0.0, 0, np.float32(rate)
    for k in range(len(records)):
        coming = 4 * min(k + AHEAD, len(records) - 1)
        r.prefetch_row(words, get(records, coming + swap) * stride, width)
        r.prefetch_row(contexts, get(records, coming + 1 - swap) * stride, width)
        i = np.int64(get(records, 4 * k + swap))
        j = np.int64(get(records, 4 * k + 1 - swap))
        if skip_equal and i == j:
            continue
        level = get(records, 4 * k + 2)
        word = r.load_row(words, i * stride, width)
        context = r.load_row(contexts, j * stride, width)
        target = np.float32(level) * np.float32(1 / LEVELS_A_UNIT) + np.float32(LOWEST_LOG)
        error = (
            total(r.products(word, context))
            + get(word_state, 4 * i)
            + get(context_state, 4 * j)
            - target
        )
        slope = get(weights, level) * error
        loss, n = loss + 0.5 * slope * error, n + 1
        slope = min(max(slope, np.float32(-LARGEST_ERROR)), np.float32(LARGEST_ERROR))
        for_word = _adagrad(
            word_state, 4 * i, slope, eta, total(r.products(context, context)) / np.float32(dim)
        )
        for_context = _adagrad(
            context_state, 4 * j, slope, eta, total(r.products(word, word)) / np.float32(dim)
        )
        r.store_row(words, i * stride, r.times_plus(for_word, context, word))
        r.store_row(contexts, j * stride, r.times_plus(for_context, word, context))
    return loss, n
