"""From UTF-8 bytes to token buffers, as `hashing` describes them, and on to word numbers."""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.hashing import (
    LINE_END,
    SHORT,
    TOKEN_END,
    first_byte_of,
    home_slot,
    is_same,
    next_bytes,
    token_key,
)
from veclearn.kernels.marks import END_OF_LINE, HOLE, RARE
from veclearn.kernels.simd import get, get_eight, put, put_eight

GAP = 0xFD  # nor does UTF-8 use this byte
APOSTROPHE, _A, _S, _Z = b"'asz"
SLACK = 8  # bytes past its end that a buffer needs, if it is written eight at a time

# What is known of a distinct token: its place in the buffer, its key, and how often it occurs.
ENTRY_SIZE = 4
START, LENGTH, KEY, COUNT = range(ENTRY_SIZE)


@inline
def _folded(text: np.ndarray, fold: np.ndarray, i: int) -> int:
    """The letter or digit at a place, or 0."""
    if i < 0 or i >= len(text):
        return 0
    byte = get(fold, get(text, i))
    return byte if APOSTROPHE < byte < GAP else 0


@inline
def _is_inner(text: np.ndarray, fold: np.ndarray, i: int, contracted: np.ndarray) -> bool:
    """Whether the apostrophe at a place is part of a word."""
    after = _folded(text, fold, i + 1)
    if not _folded(text, fold, i - 1) or not _A <= after <= _Z:
        return False
    if after != _S or _folded(text, fold, i + 2):
        return True
    word = 0
    for back in range(7):  # a longer word is none of them, and would not fit
        byte = _folded(text, fold, i - 1 - back)
        if not byte:
            break
        word |= byte << 8 * back
    found = False
    for k in range(len(contracted)):
        found |= get(contracted, k) == word
    return found


@kernel
def fold_ascii(
    text: np.ndarray, fold: np.ndarray, contracted: np.ndarray, out: np.ndarray, rest: np.ndarray
) -> tuple[int, int]:
    """Map bytes through `fold`, and move each space-delimited run where it gives GAP to `rest`.

    A run leaves GAP in `out` and is ended by NUL in `rest`. Returns the lengths of the two.
    Where `fold` gives APOSTROPHE, it is kept inside a word, but before a last s only after the
    words in `contracted`, whose bytes are packed into big-endian integers.
    """
    i = n = r = 0
    while i < len(text):
        while i + 8 <= len(text):  # as below, but sooner
            eight = np.uint64(0)
            for k in range(8):
                eight |= np.uint64(get(fold, get(text, i + k))) << np.uint64(8 * k)
            put_eight(out, n, eight)
            usual = min(first_byte_of(eight, GAP), first_byte_of(eight, APOSTROPHE))
            if usual < 8:
                i, n = i + usual, n + usual
                break
            i, n = i + 8, n + 8
        if i == len(text):
            break
        byte = get(fold, get(text, i))
        if byte != GAP:
            put(out, n, byte)
            if byte == APOSTROPHE and not _is_inner(text, fold, i, contracted):
                put(out, n, TOKEN_END)
            i, n = i + 1, n + 1
            continue
        while i > 0 and get(text, i - 1) > 0x20:
            i, n = i - 1, n - 1
        while i < len(text) and get(text, i) > 0x20:
            put(rest, r, get(text, i))
            i, r = i + 1, r + 1
        put(out, n, GAP)
        put(rest, r, 0)
        n, r = n + 1, r + 1
    return n, r


@kernel
def fill_gaps(folded: np.ndarray, fillings: np.ndarray, out: np.ndarray) -> int:
    """Replace each GAP by the next NUL-ended piece of `fillings`. Returns the length of `out`."""
    i = n = f = 0
    while i < len(folded):
        if i + 8 <= len(folded) and first_byte_of(get_eight(folded, i), GAP) == 8:
            put_eight(out, n, get_eight(folded, i))
            i, n = i + 8, n + 8
            continue
        while i < len(folded) and get(folded, i) != GAP:
            put(out, n, get(folded, i))
            i, n = i + 1, n + 1
        if i < len(folded):
            while get(fillings, f) != 0:
                put(out, n, get(fillings, f))
                n, f = n + 1, f + 1
            i, f = i + 1, f + 1
    return n


@kernel
def number_tokens(
    tokens: np.ndarray, slots: np.ndarray, entries: np.ndarray, ids: np.ndarray
) -> tuple[int, int]:
    """Number a token buffer's distinct tokens from 0, and write its numbers to `ids`.

    A line ends in END_OF_LINE, a GAP becomes HOLE, and empty tokens and lines are left out. `slots`
    is a zeroed hash table whose size is a power of two. Row k of `entries` becomes token k's.
    Returns the length of `ids` and the number of distinct tokens.
    """
    mask = len(slots) - 1
    n = distinct = start = 0
    while start < len(tokens):
        key, end = token_key(tokens, start)
        if get(tokens, start) == GAP:
            put(ids, n, HOLE)
            n += 1
        elif end > start:
            slot = home_slot(key, mask)
            while True:
                k = get(slots, slot) - 1  # a slot holds k + 1, or 0 if it is empty
                if k < 0:
                    k = distinct
                    distinct += 1
                    put(slots, slot, k + 1)
                    entries[k, START], entries[k, LENGTH] = start, end - start
                    entries[k, KEY], entries[k, COUNT] = np.int64(key), 0
                    break
                at = ENTRY_SIZE * k
                if get(entries, at + KEY) == np.int64(key) and (
                    end - start <= SHORT or is_same(tokens, get(entries, at + START), tokens, start)
                ):
                    break
                slot = (slot + 1) & mask
            put(entries, ENTRY_SIZE * k + COUNT, get(entries, ENTRY_SIZE * k + COUNT) + 1)
            put(ids, n, k)
            n += 1
        if get(tokens, end) == LINE_END and (n == 0 or get(ids, n - 1) != END_OF_LINE):
            put(ids, n, END_OF_LINE)
            n += 1
        start = end + 1
    return n, distinct


@inline
def copy_token(tokens: np.ndarray, start: int, out: np.ndarray, n: int) -> int:
    """Append a token to a buffer of length n, with SLACK. Returns the new length."""
    count = 8
    while count == 8:
        some, count = next_bytes(tokens, start)
        put_eight(out, n, some)
        start, n = start + count, n + count
    put(out, n, TOKEN_END)
    return n + 1


@kernel
def gather_tokens(tokens: np.ndarray, entries: np.ndarray, out: np.ndarray) -> int:
    """Copy these tokens into a new token buffer, and return its length."""
    n = 0
    for k in range(len(entries)):
        n = copy_token(tokens, entries[k, START], out, n)
    return n


@kernel
def renumber(ids: np.ndarray, numbers: np.ndarray, keep_rare: bool) -> int:
    """Replace ids by `numbers[id]` in place. Returns the length, with RAREs kept or not."""
    n = 0
    for i in range(len(ids)):
        old = get(ids, i)
        new = get(numbers, old) if old >= 0 else old
        put(ids, n, new)
        n += keep_rare | (new != RARE)  # a branch could not be predicted
    return n


@kernel
def fill_holes(ids: np.ndarray, fillings: np.ndarray, out: np.ndarray) -> int:
    """Replace each HOLE by the next line of `fillings`. Returns the length of `out`."""
    n = f = 0
    for i in range(len(ids)):
        if get(ids, i) != HOLE:
            put(out, n, get(ids, i))
            n += 1
            continue
        while fillings[f] != END_OF_LINE:
            put(out, n, fillings[f])
            n, f = n + 1, f + 1
        f += 1
    return n
