"""Thinning out frequent words, as word2vec does before each pass."""

from typing import Any

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.marks import END_OF_LINE
from veclearn.kernels.row_type import BLOCK, GROUP
from veclearn.kernels.simd import get, look_ahead, put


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

    Each piece gains up to BLOCK - 1 line ends before it and one after, and the last group is
    filled up with fewer than GROUP.
    """
    return n_ids + BLOCK * n_pieces + GROUP


@kernel
def subsample(
    ids: np.ndarray, pieces: np.ndarray, keep: np.ndarray, seed: int, out: np.ndarray
) -> int:
    """Copy the (start, stop) pieces of `ids`, keeping word w with probability keep[w] / 2**32.

    The last of `keep`, which must be certain, serves all later words and line ends.
    Pieces are set apart by a random number of line ends, so that blocks fall anywhere on the text.
    The last group is filled up likewise. Returns the length of `out`.
    """
    state = np.uint64(seed)
    n, last = 0, len(keep) - 1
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
            n += draw <= get(keep, min(np.uint32(word), last))
        put(out, n, END_OF_LINE)
        n += 1
    while n % GROUP:
        put(out, n, END_OF_LINE)
        n += 1
    return n
