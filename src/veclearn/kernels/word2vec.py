"""What skip-gram and CBOW share, with negative sampling or hierarchical softmax.

Words are trained in blocks of eight that share their negatives, so most of the work is small
matrix products. Every vector is a row of one table. A line end is looked up as word 0, and has no
pairs.
"""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.row_type import BLOCK, GROUP, Width, stride_of
from veclearn.kernels.simd import LANES, get, halves, look_ahead, put, splat, store
from veclearn.kernels.work import Work, expect, fetch_rest

NOISE_AHEAD = 2  # steps by which negatives are prefetched
FEWEST_NOISE_STEPS = NOISE_AHEAD + 2  # that a job has rows for; CBOW asks for two at once
CACHED_DEPTH = 8  # tree nodes above this depth are used too often to leave the cache
REPEAT_DISTANCE = 4  # up to which a word is compared with those after it
MOST_REPEATED_STEP = 0.04  # see `stable_rate`; long runs of one word diverge at about twice this


class KernelParams(NamedTuple):
    """What is trained. With no negatives, the paths of a Huffman tree are the targets."""

    window: int
    margins: int  # a skip-gram block reaches from 0 to margins - 1 words past its ends
    pair_weights: np.ndarray  # see `skipgram.pair_weights`
    negatives: int  # for each prediction
    drawn: int  # rows that stand for a block's negatives, weighted to make up their number
    first_position: int  # the first of 2 * window + 1 rows of position weights; 0 if there are none
    first_output: int  # the row of word 0's output vector, or of the tree's root
    subword_starts: np.ndarray  # (words + 1,), or empty if words have only their own rows
    subwords: np.ndarray  # rows
    rate_scales: np.ndarray  # a factor on the learning rate of each input row, or empty for none
    path_starts: np.ndarray  # (words + 1,)
    paths: np.ndarray  # 2 * inner node + branch taken
    top_depth: int  # see `skipped_depth`
    top_period: int


class Job(NamedTuple):
    """Some text to train on, and where this thread keeps the rows.

    The last three are from `slots`, by `locate`. Among the steps, each lookup would wait on memory.
    """

    table: np.ndarray
    width: Width
    params: KernelParams
    rate: float
    words: np.ndarray
    slots: np.ndarray  # of every row
    inputs: np.ndarray  # of each of `words`
    outputs: np.ndarray  # likewise; with negative sampling only
    noise: np.ndarray  # of the negatives, which are taken in turn


@kernel
def locate(rows: np.ndarray, shift: int, slots: np.ndarray, out: np.ndarray) -> None:
    """The slots of `rows` plus `shift`. `slots` may be cut short after a row that has no copy."""
    for i in range(len(rows)):
        row = max(get(rows, i), 0) + shift
        listed = min(row, len(slots) - 1)  # a branch could not be predicted
        put(out, i, get(slots, listed) + row - listed)


@inline
def offset_of(job: Job, row: int) -> int:
    """Of the first float of this thread's copy of a row."""
    return int(get(job.slots, row) * stride_of(job.width))


@inline
def _word(words: np.ndarray, p: int) -> int:
    return int(max(get(words, p), 0))


@inline
def _range(starts: np.ndarray, words: np.ndarray, p: int) -> tuple[int, int]:
    """Where the subwords or the path of the word at place p start and stop."""
    word = _word(words, p)
    return get(starts, word), get(starts, word + 1)


@inline
def skipped_depth(job: Job, step: int) -> int:
    """How many of the first nodes of each path a step leaves out.

    The top of a tree is thinned out as frequent words are: its few nodes have far more cases than
    they need, and tell little about any word. Only a step that leaves out none measures the loss.
    """
    return job.params.top_depth if step % job.params.top_period else 0


@inline
def path_range(job: Job, p: int, skipped: int) -> tuple[int, int]:
    """Of the word at place p. Its last node is never skipped."""
    start, stop = _range(job.params.path_starts, job.words, p)
    return min(start + skipped, stop - 1), stop


@inline
def path_node(job: Job, k: int) -> tuple[int, int]:
    """The offset of a node of `path_range`, and the branch that is taken there."""
    turning = get(job.params.paths, k)
    return offset_of(job, job.params.first_output + (turning >> 1)), turning & 1


@inline
def word_vector(job: Job, p: int) -> Any:
    """Of the word at place p: the mean of its own row and its subwords' rows."""
    vector = r.load_row(job.table, get(job.inputs, p) * stride_of(job.width), job.width)
    if not len(job.params.subword_starts):
        return vector
    start, stop = _range(job.params.subword_starts, job.words, p)
    for k in range(start, stop):
        at = offset_of(job, get(job.params.subwords, k))
        vector = r.plus(vector, r.load_row(job.table, at, job.width))
    return r.times(np.float32(1) / np.float32(stop - start + 1), vector)


@inline
def _move_row(job: Job, row: int, at: int, step: Any) -> None:
    scales = job.params.rate_scales
    scale = get(scales, row) if len(scales) else np.float32(1)
    r.store_row(job.table, at, r.times_plus(scale, step, r.load_row(job.table, at, job.width)))


@inline
def move_word(job: Job, p: int, step: Any) -> None:
    """Each row of the word at place p takes the whole step, as in fastText."""
    _move_row(job, _word(job.words, p), get(job.inputs, p) * stride_of(job.width), step)
    if len(job.params.subword_starts):
        start, stop = _range(job.params.subword_starts, job.words, p)
        for k in range(start, stop):
            row = get(job.params.subwords, k)
            _move_row(job, row, offset_of(job, row), step)


@inline
def prefetch(job: Job, work: Work, start: int, count: int, turn: int) -> None:
    """Ask for the rows of `count` words from `start` on, and for negatives to come after `turn`."""
    params, stop = job.params, start + count
    fetch_rest(job.table, work, job.width)
    if stop + 2 * BLOCK > len(job.words):
        return
    n = 0
    if params.negatives:
        first = turn + NOISE_AHEAD * params.drawn
        for k in range(first, first + count // BLOCK * params.drawn):
            n = expect(work, n, get(job.noise, k) * stride_of(job.width))
        for p in range(start, stop):
            n = expect(work, n, get(job.outputs, p) * stride_of(job.width))
    else:
        for p in range(start, stop):
            n = _expect_path(job, work, n, p)
    for p in range(start, stop):
        n = expect(work, n, get(job.inputs, p) * stride_of(job.width))
    put(work.coming, 0, n)
    if len(params.subword_starts):
        for p in range(start, stop):
            first, last = _range(job.params.subword_starts, job.words, p)
            for k in range(first, last):
                r.prefetch_row(job.table, offset_of(job, get(params.subwords, k)), job.width)


@inline
def _expect_path(job: Job, work: Work, n: int, p: int) -> int:
    """Finding a path takes lookups that wait on memory too, so each is asked for a block sooner."""
    look_ahead(job.params.path_starts, _word(job.words, p + 2 * BLOCK))
    start, stop = _range(job.params.path_starts, job.words, p + BLOCK)
    look_ahead(job.params.paths, start)
    look_ahead(job.params.paths, stop - 1)
    start, stop = _range(job.params.path_starts, job.words, p)
    for k in range(start + CACHED_DEPTH, stop):
        n = expect(work, n, path_node(job, k)[0])
    return n


@inline
def stable_rate(words: np.ndarray, p: int, neighbours: int, rate: float) -> float:
    """The learning rate, lowered if the group of words at p repeats itself, as logs and clicks do.

    A word's occurrences there are all stepped from the same old vector, so they would overshoot:
    by the rate, times a word's neighbours, times the share of those that are the word itself.
    """
    start = min(p, len(words) - GROUP - REPEAT_DISTANCE)
    if start < 0:
        return rate
    repeats = 0
    for distance in range(1, REPEAT_DISTANCE + 1):
        for i in range(GROUP):
            word = get(words, start + i)
            repeats += (word >= 0) & (word == get(words, start + i + distance))
    if repeats < 2:  # as in prose
        return rate
    share = repeats / (GROUP * REPEAT_DISTANCE)
    return min(rate, MOST_REPEATED_STEP / (neighbours * share))


@inline
def find_windows(
    words: np.ndarray, p: int, size: int, reach: int, line: tuple[int, int], bounds: np.ndarray
) -> tuple[int, int]:
    """Fill `bounds` with the starts of `size` words' windows and then their stops, counted from p.

    A window holds its own word. Takes and returns the current line's start and stop.
    """
    start, stop = line
    for b in range(size):
        if p + b > stop:
            start = stop = p + b
            while get(words, stop) >= 0:
                stop += 1
        inside = p + b < stop
        put(bounds, b, max(b - reach, start - p) if inside else b)
        put(bounds, size + b, min(b + reach + 1, stop - p) if inside else b + 1)
    return start, stop


@inline
def list_negatives(job: Job, work: Work, n: int, turn: int, cases: Any) -> tuple[int, int]:
    """List the noise rows from `turn` on after n others, weighted for `cases` predictions.

    Returns how many rows are listed, and the next turn.
    """
    drawn = job.params.drawn
    line, _ = halves(splat(0.0), cases * splat(job.params.negatives / drawn))
    for k in range(drawn):
        put(work.rows, n + k, get(job.noise, turn + k) * stride_of(job.width))
        store(work.lines, (n + k) * LANES, line)
    turn += drawn
    return n + drawn, turn if turn + FEWEST_NOISE_STEPS * drawn <= len(job.noise) else 0
