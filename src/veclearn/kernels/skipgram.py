"""Skip-gram: each word of a block predicts its neighbours."""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.dense import dense_step
from veclearn.kernels.row_type import BLOCK, stride_of
from veclearn.kernels.simd import (
    LANES,
    get,
    halves,
    if_above,
    load,
    load_integers,
    put,
    splat,
    store,
    total,
)
from veclearn.kernels.word2vec import (
    Job,
    KernelParams,
    find_windows,
    list_negatives,
    move_word,
    path_node,
    path_range,
    prefetch,
    skipped_depth,
    stable_rate,
    word_vector,
)
from veclearn.kernels.work import Work, integers, make_work

SPAN = 20  # neighbours that a block meets in one step; more would not be stable


class Scratch(NamedTuple):
    work: Work
    bounds: np.ndarray  # see `find_windows`


def make_scratch(params: KernelParams, stride: int) -> Scratch:
    longest_path = int(np.diff(params.path_starts).max())
    work = make_work(stride, BLOCK, SPAN * longest_path + params.drawn)
    return Scratch(work, integers(LANES, np.int32))


def pair_weights(window: int) -> tuple[int, np.ndarray]:
    """A block's margins, and the weight of a pair by its offset, with 0 in the middle.

    word2vec draws a radius for each word, so a pair at distance d counts (window + 1 - d) / window
    on average. Pairing a block's words only with each other, and with a changing margin if the
    window is wide, wastes far fewer lanes. These weights give it the same average.
    """
    margins = max(1, window - 4)
    distance = np.abs(np.arange(-window - 2 * LANES, window + 2 * LANES + 1))
    # The chance that a word's neighbour at each distance is within its block's margin.
    within = [np.clip((BLOCK + margin - distance) / BLOCK, 0, 1) for margin in range(margins)]
    chance = sum(within) / margins
    wanted = np.maximum(window + 1 - distance, 0) / window
    wanted[distance == 0] = 0
    return margins, (wanted / np.maximum(chance, 1e-9)).astype(np.float32)


@inline
def _list_target(job: Job, work: Work, n: int, p: int, pairs: Any, skipped: int) -> int:
    """List the word at p as the target of the hidden vectors marked in both halves of `pairs`."""
    if job.params.negatives:
        put(work.rows, n, get(job.outputs, p) * stride_of(job.width))
        store(work.lines, n * LANES, pairs)
        return n + 1
    negative, _ = halves(splat(0.0), pairs)
    start, stop = path_range(job, p, skipped)
    for k in range(start, stop):
        row, branch = path_node(job, k)
        put(work.rows, n, row)
        store(work.lines, n * LANES, negative + (pairs - negative) * splat(branch))
        n += 1
    return n


@inline
def _pairs_with(q: int, bounds: np.ndarray, weights: np.ndarray) -> Any:
    """The weight of each word's pair with the one at q, in both halves of the lanes."""
    starts, stops = halves(load_integers(bounds, 0), load_integers(bounds, 0))
    by_offset = load(weights, len(weights) // 2 - q)
    by_offset, _ = halves(by_offset, by_offset)
    zero = splat(0.0)
    return if_above(starts, splat(q), zero, if_above(stops, splat(q), by_offset, zero))


@kernel
def train(job: Job, scratch: Scratch, phase: int) -> tuple[float, float]:
    """Returns the summed loss and its terms. Blocks take the margins in turn, from `phase` on."""
    params, stride = job.params, stride_of(job.width)
    work, bounds = scratch
    neighbours = min(params.window + 1, SPAN)  # in a step
    margin = phase % params.margins
    line = (0, -1)
    turn = 0
    loss = predictions = 0.0
    for p in range(0, len(job.words), BLOCK):
        margin = margin + 1 if margin + 1 < params.margins else 0
        line = find_windows(job.words, p, BLOCK, params.window, line, bounds)
        prefetch(job, work, p + 2 * BLOCK + params.margins - 1, BLOCK, turn)
        low, high = max(get(bounds, 0), -margin), min(get(bounds, LANES - 1), BLOCK + margin)
        skipped = skipped_depth(job, p // BLOCK)
        rate = stable_rate(job.words, max(p - BLOCK // 2, 0), neighbours, job.rate)
        for first in range(low, high, SPAN):
            for b in range(BLOCK):
                r.store_row(work.hidden, b * stride, word_vector(job, p + b))
            n = 0
            cases = splat(0.0)
            for q in range(first, min(first + SPAN, high)):
                pairs = _pairs_with(q, bounds, params.pair_weights)
                n = _list_target(job, work, n, p + q, pairs, skipped)
                cases += pairs
            if params.negatives:
                n, turn = list_negatives(job, work, n, turn, cases)
            losses = dense_step(job.table, work, 0, n, rate, job.width)
            for b in range(BLOCK):
                move_word(job, p + b, r.load_row(work.errors, b * stride, job.width))
            if not skipped:
                loss += total(losses)
                predictions += total(cases) / 2  # both halves of the lanes hold the block
    return loss, predictions
