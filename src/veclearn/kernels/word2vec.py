"""Skip-gram and CBOW, with negative sampling or hierarchical softmax.

Words are trained in blocks of eight that share their negatives, so most of the work is small
matrix products. Every vector is a row of one table; `slots` says where this thread keeps each row.
A line end in a block is looked up as word 0, by `max(word, 0)`, and has no pairs.
"""

from typing import Any, NamedTuple

import numpy as np

from veclearn.kernels import row_type as r
from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.logistic import dense_step, list_pair, sparse_step
from veclearn.kernels.marks import END_OF_LINE
from veclearn.kernels.row_type import BLOCK, Width
from veclearn.kernels.simd import (
    LANES,
    aligned_zeros,
    get,
    halves,
    if_above,
    load,
    look_ahead,
    put,
    splat,
    store,
    total,
)
from veclearn.kernels.work import Work, expect, fetch_rest, make_work

SPAN = 20  # neighbours that a skip-gram block meets in one step; more would not be stable
POSITION_RATE = 0.1  # position weights are stepped by every word, so each step is short
SHARED_DEPTH = 5  # below it, a block's paths share too few nodes to be worth looking for
LISTED = 1024  # places for the nodes that they share, so that few have the same one
CACHED_DEPTH = 8  # tree nodes above this depth are used too often to leave the cache


class KernelParams(NamedTuple):
    """What is trained. With no negatives, the paths of a Huffman tree are the targets."""

    window: int
    margins: int  # a skip-gram block reaches from 0 to margins - 1 words past its ends
    pair_weights: np.ndarray  # see `pair_weights`
    negatives: int  # for each prediction
    drawn: int  # rows that stand for a block's negatives, weighted to make up their number
    first_position: int  # the first of 2 * window + 1 rows of position weights; 0 if there are none
    first_output: int  # the row of word 0's output vector, or of the tree's root
    subword_starts: np.ndarray  # (words + 1,), or empty if words have only their own rows
    subwords: np.ndarray  # rows
    rate_scales: np.ndarray  # a factor on the learning rate of each input row
    path_starts: np.ndarray  # (words + 1,)
    paths: np.ndarray  # 2 * inner node + branch taken


class Scratch(NamedTuple):
    work: Work
    bounds: np.ndarray  # each word's window starts, then its window stops, from the block's start
    around: np.ndarray  # the vectors of the words in a block's windows
    listed: np.ndarray  # where a tree node is in `work.rows`, if it is


def make_scratch(params: KernelParams, stride: int) -> Scratch:
    longest_path = int(np.diff(params.path_starts).max())
    work = make_work(stride, SPAN * longest_path + params.drawn)
    around = aligned_zeros(BLOCK + 2 * params.window, stride)
    listed = np.zeros(LISTED, np.int32)
    return Scratch(work, aligned_zeros(1, LANES)[0], around, listed)


def pair_weights(window: int) -> tuple[int, np.ndarray]:
    """A skip-gram block's margins, and the weight of a pair by its offset, with 0 in the middle.

    word2vec draws a radius for each word, so a pair at distance d counts (window + 1 - d) / window
    on average. Pairing a block's words only with each other, and with a random margin if the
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
def _advance(state: Any) -> Any:
    """The next state of a linear congruential generator, and its 32 best bits."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(state >> np.uint64(32))


@inline
def _below(limit: int, draw: int) -> int:
    """A random number from 0 to limit - 1, made of 32 random bits."""
    return draw * limit >> 32


def subsample_room(n_ids: int, n_pieces: int) -> int:
    """The most that `subsample` writes, which does not check the length of `out`.

    Each piece gains up to BLOCK - 1 line ends before it and one after, and the last block is
    filled up with fewer than BLOCK.
    """
    return n_ids + BLOCK * (n_pieces + 1)


@kernel
def subsample(
    ids: np.ndarray, pieces: np.ndarray, keep: np.ndarray, seed: int, out: np.ndarray
) -> int:
    """Copy the (start, stop) pieces of `ids`, keeping word w with probability keep[w] / 2**32.

    Pieces are set apart by a random number of line ends, so that blocks fall anywhere on the text.
    The last block is filled up likewise. Returns the length of `out`.
    """
    state = np.uint64(seed)
    n = 0
    for piece in range(len(pieces)):
        state, draw = _advance(state)
        for _ in range(_below(BLOCK, draw)):
            put(out, n, END_OF_LINE)
            n += 1
        to_next = pieces[min(piece + 1, len(pieces) - 1), 0] - pieces[piece, 0]
        for i in range(pieces[piece, 0], pieces[piece, 1]):
            look_ahead(ids, i + to_next)
            word = get(ids, i)
            state, draw = _advance(state)
            put(out, n, word)
            # A branch on a random number could not be predicted.
            n += (word < 0) | (draw <= get(keep, max(word, 0)))
        put(out, n, END_OF_LINE)
        n += 1
    while n % BLOCK:
        put(out, n, END_OF_LINE)
        n += 1
    return n


@inline
def _subword_range(word: int, params: KernelParams) -> tuple[int, int]:
    if len(params.subword_starts) == 0:
        return 0, 0
    return get(params.subword_starts, word), get(params.subword_starts, word + 1)


@inline
def _path_range(word: int, params: KernelParams) -> tuple[int, int]:
    return get(params.path_starts, word), get(params.path_starts, word + 1)


@inline
def _word_vector(
    table: np.ndarray, word: int, params: KernelParams, slots: np.ndarray, width: Width
) -> Any:
    """The mean of a word's own row and its subwords' rows."""
    stride = len(width) * LANES
    start, stop = _subword_range(word, params)
    vector = r.load_row(table, get(slots, word) * stride, width)
    if stop == start:
        return vector
    for k in range(start, stop):
        at = get(slots, get(params.subwords, k)) * stride
        vector = r.plus(vector, r.load_row(table, at, width))
    return r.times(np.float32(1) / np.float32(stop - start + 1), vector)


@inline
def _move_word(
    table: np.ndarray, word: int, step: Any, params: KernelParams, slots: np.ndarray, width: Width
) -> None:
    """Each of a word's rows takes the whole step, as in fastText."""
    start, stop = _subword_range(word, params)
    for k in range(start - 1, stop):  # the word's own row, then its subwords'
        row = word if k < start else get(params.subwords, k)
        at = get(slots, row) * len(width) * LANES
        moved = r.times_plus(get(params.rate_scales, row), step, r.load_row(table, at, width))
        r.store_row(table, at, moved)


@inline
def _prefetch(
    table: np.ndarray,
    words: np.ndarray,
    start: int,
    params: KernelParams,
    slots: np.ndarray,
    work: Work,
    width: Width,
) -> None:
    """Ask for the rows of the block at `start`.

    Finding a row takes lookups that would wait on memory too, so each is asked for a block sooner.
    """
    stride, last_word = len(width) * LANES, len(words) - 1
    fetch_rest(table, work, width)
    for q in range(start, start + BLOCK):
        later = max(get(words, min(q + 2 * BLOCK, last_word)), 0)
        look_ahead(slots, later)
        word = max(get(words, min(q, last_word)), 0)
        look_ahead(params.rate_scales, word)
        expect(work, get(slots, word) * stride)
        first, last = _subword_range(word, params)
        for k in range(first, last):
            r.prefetch_row(table, get(slots, get(params.subwords, k)) * stride, width)
        if params.negatives:
            look_ahead(slots, params.first_output + later)
            expect(work, get(slots, params.first_output + word) * stride)
            continue
        look_ahead(params.path_starts, later)
        first, last = _path_range(max(get(words, min(q + BLOCK, last_word)), 0), params)
        look_ahead(params.paths, first)
        look_ahead(params.paths, last - 1)
        first, last = _path_range(word, params)
        for k in range(first + CACHED_DEPTH, last):
            node = get(params.paths, k) >> 1
            expect(work, get(slots, params.first_output + node) * stride)


@inline
def _find_windows(
    words: np.ndarray, p: int, reach: int, line: tuple[int, int], bounds: np.ndarray
) -> tuple[int, int]:
    """Fill `bounds` for the block at p. Takes and returns the current line's start and stop."""
    start, stop = line
    for b in range(BLOCK):
        if p + b > stop:
            start = stop = p + b
            while get(words, stop) >= 0:
                stop += 1
        inside = p + b < stop
        put(bounds, b, float(max(b - reach, start - p) if inside else b))
        put(bounds, BLOCK + b, float(min(b + reach + 1, stop - p) if inside else b))
    return start, stop


@inline
def _list_negatives(
    params: KernelParams,
    slots: np.ndarray,
    noise: np.ndarray,
    turn: int,
    cases: Any,
    work: Work,
    n: int,
    width: Width,
) -> int:
    """List the noise rows from `turn` on as negatives, weighted for `cases` predictions."""
    stride = len(width) * LANES
    wrap = len(noise) - 1
    line, _ = halves(splat(0.0), cases * splat(params.negatives / max(params.drawn, 1)))
    for k in range(turn, turn + params.drawn):
        put(work.rows, n, get(slots, get(noise, k & wrap)) * stride)
        store(work.lines, n * LANES, line)
        expect(work, get(slots, get(noise, (k + params.drawn) & wrap)) * stride)
        look_ahead(slots, get(noise, (k + 2 * params.drawn) & wrap))
        n += 1
    return n


@inline
def _list_target(
    word: int,
    pairs: Any,
    params: KernelParams,
    slots: np.ndarray,
    scratch: Scratch,
    n: int,
    stride: int,
) -> int:
    """List a word as the target of the hidden vectors marked in both halves of `pairs`."""
    work = scratch.work
    if params.negatives:
        put(work.rows, n, get(slots, params.first_output + word) * stride)
        store(work.lines, n * LANES, pairs)
        return n + 1
    negative, _ = halves(splat(0.0), pairs)
    first, last = _path_range(word, params)
    shared = min(first + SHARED_DEPTH, last)
    for k in range(first, shared):
        node, branch = get(params.paths, k) >> 1, get(params.paths, k) & 1
        row = get(slots, params.first_output + node) * stride
        at = get(scratch.listed, node % LISTED)
        put(work.rows, n, row)
        store(work.lines, n * LANES, splat(0.0))
        # Paths share their first nodes, so this one may be listed already; or `listed` is stale.
        at = min(at, n)
        if get(work.rows, at) != row:
            at = n
        put(scratch.listed, node % LISTED, at)
        line = negative + (pairs - negative) * splat(branch)
        store(work.lines, at * LANES, load(work.lines, at * LANES) + line)
        if at == n:
            n += 1
    for k in range(shared, last):
        node, branch = get(params.paths, k) >> 1, get(params.paths, k) & 1
        put(work.rows, n, get(slots, params.first_output + node) * stride)
        store(work.lines, n * LANES, negative + (pairs - negative) * splat(branch))
        n += 1
    return n


@kernel
def skipgram(
    table: np.ndarray,
    width: Width,
    slots: np.ndarray,
    params: KernelParams,
    words: np.ndarray,
    noise: np.ndarray,
    scratch: Scratch,
    rate: float,
    seed: int,
) -> tuple[float, float]:
    """Train each of `words` to predict its neighbours. Returns the summed loss and its terms.

    Negatives are the rows in `noise`, taken in turn; their number is a power of 2.
    """
    stride = len(width) * LANES
    work = scratch.work
    zero = splat(0.0)
    state = np.uint64(seed)
    line = (0, -1)
    turn = 0
    loss = 0.0
    predictions = 0.0
    for p in range(0, len(words), BLOCK):
        _prefetch(table, words, p + 2 * BLOCK + params.window, params, slots, work, width)
        state, draw = _advance(state)
        margin = _below(params.margins, draw)
        line = _find_windows(words, p, params.window, line, scratch.bounds)
        starts, stops = halves(load(scratch.bounds, 0), load(scratch.bounds, 0))
        low = max(int(get(scratch.bounds, 0)), -margin)
        high = min(int(get(scratch.bounds, LANES - 1)), BLOCK + margin)
        for b in range(BLOCK):
            vector = _word_vector(table, max(get(words, p + b), 0), params, slots, width)
            r.store_row(scratch.around, b * stride, vector)
            r.store_row(work.errors, b * stride, r.zero_row(width))
        for first in range(low, high, SPAN):
            for at in range(0, BLOCK * stride, stride):
                vector = r.load_row(scratch.around, at, width)
                r.store_row(work.hidden, at, r.plus(vector, r.load_row(work.errors, at, width)))
            n = 0
            cases = zero
            for q in range(first, min(first + SPAN, high)):
                weights = load(params.pair_weights, len(params.pair_weights) // 2 - q)
                weights, _ = halves(weights, weights)
                pairs = if_above(starts, splat(q), zero, if_above(stops, splat(q), weights, zero))
                target = max(get(words, p + q), 0)
                n = _list_target(target, pairs, params, slots, scratch, n, stride)
                cases += pairs
            n = _list_negatives(params, slots, noise, turn, cases, work, n, width)
            turn += params.drawn
            loss += total(dense_step(table, work, n, rate, width))
            predictions += total(cases) / 2  # both halves of the lanes hold the block
        for b in range(BLOCK):
            step = r.load_row(work.errors, b * stride, width)
            _move_word(table, max(get(words, p + b), 0), step, params, slots, width)
    return loss, predictions


@inline
def _position(offset: int, params: KernelParams, slots: np.ndarray, width: Width) -> int:
    return get(slots, params.first_position + params.window + offset) * len(width) * LANES


@kernel
def cbow(
    table: np.ndarray,
    width: Width,
    slots: np.ndarray,
    params: KernelParams,
    words: np.ndarray,
    noise: np.ndarray,
    scratch: Scratch,
    rate: float,
    seed: int,
) -> tuple[float, float]:
    """Train the mean of each word's neighbours to predict it; otherwise as `skipgram`.

    With position weights, each neighbour's vector is first multiplied by those of its offset.
    """
    stride = len(width) * LANES
    work, bounds = scratch.work, scratch.bounds
    state = np.uint64(seed)
    line = (0, -1)
    turn = 0
    loss = 0.0
    predictions = 0.0
    for p in range(0, len(words), BLOCK):
        _prefetch(table, words, p + 2 * BLOCK + params.window, params, slots, work, width)
        state, draw = _advance(state)
        reach = 1 + _below(params.window, draw)
        line = _find_windows(words, p, reach, line, bounds)
        low, high = int(get(bounds, 0)), int(get(bounds, LANES - 1))
        n = 0
        for q in range(low, high):
            vector = _word_vector(table, max(get(words, p + q), 0), params, slots, width)
            r.store_row(scratch.around, (q - low) * stride, vector)
        for b in range(BLOCK):
            start = int(get(bounds, b))
            stop = int(get(bounds, BLOCK + b)) - 1  # one short, as the word itself is skipped
            hidden = r.zero_row(width)
            for i in range(start, stop):
                q = i if i < b else i + 1
                vector = r.load_row(scratch.around, (q - low) * stride, width)
                if params.first_position:
                    weights = r.load_row(table, _position(q - b, params, slots, width), width)
                    vector = r.times(weights, vector)
                hidden = r.plus(hidden, vector)
            hidden = r.times(np.float32(1) / np.float32(max(stop - start, 1)), hidden)
            r.store_row(work.hidden, b * stride, hidden)
            r.store_row(work.errors, b * stride, r.zero_row(width))
            word = get(words, p + b)
            if stop > start and params.negatives:
                row = get(slots, params.first_output + word) * stride
                n = list_pair(table, work, n, hidden, row, 1.0, width)
            elif stop > start:
                first, last = _path_range(word, params)
                for k in range(first, last):
                    node, branch = get(params.paths, k) >> 1, get(params.paths, k) & 1
                    row = get(slots, params.first_output + node) * stride
                    n = list_pair(table, work, n, hidden, row, float(branch), width)
            put(work.ends, b, n)
        starts, stops = halves(load(bounds, 0), load(bounds, 0))
        cases = if_above(stops - starts, splat(1.0), splat(1.0), splat(0.0))
        losses = sparse_step(table, work, rate, width)
        if params.negatives:
            n = _list_negatives(params, slots, noise, turn, cases, work, 0, width)
            turn += params.drawn
            losses += dense_step(table, work, n, rate, width)
        loss += total(losses)
        predictions += total(cases) / 2  # both halves of the lanes hold the block
        for q in range(low, high):
            step = r.zero_row(width)
            for b in range(max(q - reach, 0), min(q + reach + 1, BLOCK)):
                if b == q or q < int(get(bounds, b)) or q >= int(get(bounds, BLOCK + b)):
                    continue
                error = r.load_row(work.errors, b * stride, width)
                if params.first_position:
                    at = _position(q - b, params, slots, width)
                    weights = r.load_row(table, at, width)
                    slope = r.times(r.load_row(scratch.around, (q - low) * stride, width), error)
                    stepped = r.times_plus(POSITION_RATE / (2 * reach), slope, weights)
                    r.store_row(table, at, stepped)
                    error = r.times(weights, error)
                step = r.plus(step, error)
            _move_word(table, max(get(words, p + q), 0), step, params, slots, width)
    return loss, predictions
