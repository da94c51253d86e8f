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

# A record is four uint16s: two words' numbers, the level of their count, and a field of padding
# that lets the record be shuffled as one uint64.
RECORD_SIZE = 4
FIRST, SECOND, LEVEL = range(3)

# A count is held as a level: (its logarithm - LOWEST_LOG) * LEVELS_PER_UNIT.
LEVELS = 2**16
LEVELS_PER_UNIT = 2048
LOWEST_LOG = -8.0

# A vector's state: its bias, AdaGrad's sum of squares, and the factor on its learning rate.
STATE_SIZE = 3
BIAS, SQUARES, RATE_SCALE = range(STATE_SIZE)

PREFETCH_AHEAD = 8  # records
# A step takes away the share rate * weight * (|word|^2 + |context|^2) of a pair's error, and above
# 2 it leaves a larger one. Steps are shortened to hold all but the rate to this, which makes rates
# up to 0.2 stable on any text.
MOST_CURVATURE = 10.0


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
            cell = (low >> 16) * groups + (high >> 16)
            key = cell << 32 | (low & 0xFFFF) << 16 | (high & 0xFFFF)
            put(out, n, key << DISTANCE_BITS | distance)
            n += 1
    return n


@kernel
def add_distances(pairs: np.ndarray, out: np.ndarray, cell_sizes: np.ndarray) -> int:
    """From sorted pairs, uint32 rows of (the float32 sum of 1 / distance, numbers)."""
    sums = out.view(np.float32)
    n = 0
    count = 0.0
    for i in range(len(pairs)):
        key = get(pairs, i) >> DISTANCE_BITS
        count += 1 / (get(pairs, i) & (2**DISTANCE_BITS - 1))
        if i + 1 == len(pairs) or get(pairs, i + 1) >> DISTANCE_BITS != key:
            put(sums, 2 * n, count)
            put(out, 2 * n + 1, key & 0xFFFFFFFF)
            cell_sizes[key >> 32] += 1
            n += 1
            count = 0.0
    return n


@kernel
def add_counts(entries: np.ndarray, diagonal: bool, records: np.ndarray) -> int:
    """From one cell's sorted `add_distances` rows, a record for each pair of words."""
    sums = entries.view(np.float32)
    n = 0
    count = 0.0
    size = len(entries) // 2
    for i in range(size):
        key = np.int64(get(entries, 2 * i + 1))
        count += get(sums, 2 * i)  # in float64, as float32 cannot add 1 to 2**24
        if i + 1 == size or get(entries, 2 * i + 3) != key:
            first, second = key >> 16, key & 0xFFFF
            if diagonal and first == second:
                count *= 2  # each of two equal words is the other's context
            level = min((math.log(count) - LOWEST_LOG) * LEVELS_PER_UNIT + 0.5, LEVELS - 1)
            records[n, FIRST] = first
            records[n, SECOND] = second
            records[n, LEVEL] = int(level)
            n += 1
            count = 0.0
    return n


@inline
def _adagrad(state: np.ndarray, at: Any, slope: Any, rate: Any, mean_square: Any) -> Any:
    """A vector's step factor. As in GloVe, the sum of squares starts at 1."""
    squares = get(state, at + SQUARES)
    step = rate * slope
    put(state, at + SQUARES, squares + step * step * mean_square)
    return -step * get(state, at + RATE_SCALE) / np.sqrt(squares)


@kernel
def train(
    words: np.ndarray,
    contexts: np.ndarray,
    width: Width,
    word_state: np.ndarray,
    context_state: np.ndarray,
    records: np.ndarray,
    word_field: int,
    skip_equal: bool,
    weights: np.ndarray,
    dim: int,
    rate: float,
) -> tuple[float, int]:
    """AdaGrad on one cell: word . context + both biases should be the count's logarithm.

    The biases stay as they are. `word_field`, FIRST or SECOND, is the field of a record that holds
    the word; the other holds the context. `weights` has the loss's weight for each level. Returns
    the summed loss and its terms.
    """
    stride = len(width) * LANES
    context_field = FIRST + SECOND - word_field
    eta = np.float32(rate)
    per_dim = np.float32(1 / dim)
    loss = 0.0
    n = 0
    for k in range(len(records)):
        coming = RECORD_SIZE * min(k + PREFETCH_AHEAD, len(records) - 1)
        r.prefetch_row(words, get(records, coming + word_field) * stride, width)
        r.prefetch_row(contexts, get(records, coming + context_field) * stride, width)
        record = RECORD_SIZE * k
        i = np.int64(get(records, record + word_field))
        j = np.int64(get(records, record + context_field))
        if skip_equal and i == j:
            continue
        level = get(records, record + LEVEL)
        word = r.load_row(words, i * stride, width)
        context = r.load_row(contexts, j * stride, width)
        target = np.float32(level) * np.float32(1 / LEVELS_PER_UNIT) + np.float32(LOWEST_LOG)
        word_at, context_at = STATE_SIZE * i, STATE_SIZE * j
        score = total(r.products(word, context))
        error = score + get(word_state, word_at + BIAS) + get(context_state, context_at + BIAS)
        error -= target
        weight = get(weights, level)
        slope = weight * error
        loss += 0.5 * slope * error
        n += 1
        word_square = total(r.products(word, word))
        context_square = total(r.products(context, context))
        curvature = weight * (word_square + context_square)
        slope *= np.float32(MOST_CURVATURE) / max(curvature, np.float32(MOST_CURVATURE))
        for_word = _adagrad(word_state, word_at, slope, eta, context_square * per_dim)
        for_context = _adagrad(context_state, context_at, slope, eta, word_square * per_dim)
        r.store_row(words, i * stride, r.times_plus(for_word, context, word))
        r.store_row(contexts, j * stride, r.times_plus(for_context, word, context))
    return loss, n
