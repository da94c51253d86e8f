"""CBOW: the mean of each word's neighbours predicts it.

`work.hidden` holds a group's means, until their errors take their place.
"""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.cbow_windows import (
    Series,
    Windows,
    find_means,
    make_windows,
    move_neighbours,
    word_vectors,
)
from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.dense import dense_step
from veclearn.kernels.logistic import descend
from veclearn.kernels.row_type import BLOCK, GROUP, stride_of
from veclearn.kernels.simd import get, halves, load, put, splat, store, total
from veclearn.kernels.sparse import Pairs, find_steps, list_pair, make_pairs, step_pairs
from veclearn.kernels.word2vec import (
    Job,
    KernelParams,
    find_windows,
    list_negatives,
    path_node,
    path_range,
    prefetch,
    skipped_depth,
    stable_rate,
)
from veclearn.kernels.work import Work, fetch_one, integers, make_work


class Scratch(NamedTuple):
    work: Work
    windows: Windows
    pairs: Pairs
    ends: np.ndarray  # 0, then where the pairs of each word of a block end


def make_scratch(params: KernelParams, stride: int) -> Scratch:
    longest_path = int(np.diff(params.path_starts).max())
    return Scratch(
        make_work(stride, GROUP, params.drawn),
        make_windows(params.window, stride),
        make_pairs(max(GROUP, BLOCK * longest_path)),
        integers(BLOCK + 1),
    )


@inline
def _predict_against_noise(
    job: Job, scratch: Scratch, p: int, turn: int, rate: float
) -> tuple[Any, int]:
    """For the group at p. Returns lanes whose total is the loss, and the next turn of the noise."""
    table, width, stride = job.table, job.width, stride_of(job.width)
    work, windows, pairs, _ = scratch
    prefetch(job, work, p + GROUP + job.params.window, GROUP, turn)
    for i in range(GROUP):
        fetch_one(table, work, width)
        row = get(windows.dealt, i)
        mean = r.load_row(work.hidden, row * stride, width)
        list_pair(table, pairs, row, mean, get(job.outputs, p + i) * stride, width)
    cases = load(windows.cases, 0)
    steps, losses = descend(r.totals_at(pairs.products, 0), cases, cases, rate)
    store(pairs.steps, 0, steps)
    for first in range(0, GROUP, BLOCK):
        cases = halves(load(windows.cases, first), load(windows.cases, first))[0]
        n, turn = list_negatives(job, work, 0, turn, cases)
        losses += dense_step(table, work, first * stride, n, rate, width)
        for row in range(first, first + BLOCK):
            fetch_one(table, work, width)
            error = r.load_row(work.errors, (row - first) * stride, width)
            step_pairs(table, pairs, row, row + 1, work.hidden, row * stride, error, width)
    return losses, turn


@inline
def _predict_paths(job: Job, scratch: Scratch, p: int, skipped: int, rate: float) -> Any:
    """Likewise with hierarchical softmax, a block at a time, so that its rows stay in the cache."""
    table, width, stride = job.table, job.width, stride_of(job.width)
    work, windows, pairs, ends = scratch
    losses = splat(0.0)
    for first in range(0, GROUP, BLOCK):
        prefetch(job, work, p + first + GROUP + job.params.window, BLOCK, 0)
        n = 0
        for b in range(BLOCK):
            row = get(windows.dealt, first + b)
            mean = r.load_row(work.hidden, row * stride, width)
            start, stop = path_range(job, p + first + b, skipped)
            for k in range(start, stop if get(windows.cases, row) else start):
                fetch_one(table, work, width)
                node, branch = path_node(job, k)
                list_pair(table, pairs, n, mean, node, width)
                put(pairs.labels, n, branch)
                n += 1
            put(ends, b + 1, n)
        losses += find_steps(pairs, n, rate)
        for b in range(BLOCK):
            start, stop = get(ends, b), get(ends, b + 1)
            at = get(windows.dealt, first + b) * stride
            step_pairs(table, pairs, start, stop, work.hidden, at, r.zero_row(width), width)
    return losses


@kernel
def train(job: Job, scratch: Scratch, phase: int) -> tuple[float, float]:
    """Returns the summed loss and its terms. Groups take each reach in turn, from `phase` on."""
    params, windows, hidden = job.params, scratch.windows, scratch.work.hidden
    reach = 1 + phase % params.window
    line = (0, -1)
    turn = 0
    loss = predictions = 0.0
    for p in range(0, len(job.words), GROUP):
        reach = reach + 1 if reach < params.window else 1
        line = find_windows(job.words, p, GROUP, reach, line, windows.bounds)
        vectors = word_vectors(job, windows, p)
        find_means(job, windows, vectors, hidden)
        rate = stable_rate(job.words, p, 2 * reach, job.rate)
        skipped = skipped_depth(job, p // GROUP)
        if params.negatives:
            losses, turn = _predict_against_noise(job, scratch, p, turn, rate)
        else:
            losses = _predict_paths(job, scratch, p, skipped, rate)
        move_neighbours(job, windows, vectors, Series(hidden, windows.dealt, 0), p, reach)
        if not skipped:
            loss += total(losses)
            predictions += total(load(windows.cases, 0))
    return loss, predictions
