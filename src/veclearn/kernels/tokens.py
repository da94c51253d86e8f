"""From UTF-8 bytes to word numbers.

A token buffer holds tokens, each ended by TOKEN_END or LINE_END: two bytes that UTF-8 never uses.
"""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.marks import END_OF_LINE, RARE
from veclearn.kernels.simd import get, get_eight, put, trailing_zeros

TOKEN_END, LINE_END, GAP = 0xFF, 0xFE, 0xFD
APOSTROPHE, _A, _S, _Z = b"'asz"

# A distinct token's key: its place in the buffer, its hash, and how often it occurs.
KEY_SIZE = 4
START, LENGTH, HASH, COUNT = range(KEY_SIZE)
HASH_BITS = 31  # so that a hash is a positive int32
_EACH_BYTE = np.uint64(0x0101010101010101)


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
    n = f = 0
    for i in range(len(folded)):
        if get(folded, i) != GAP:
            put(out, n, get(folded, i))
            n += 1
            continue
        while get(fillings, f) != 0:
            put(out, n, get(fillings, f))
            n, f = n + 1, f + 1
        f += 1
    return n


@inline
def next_bytes(tokens: np.ndarray, at: int) -> tuple[np.uint64, int]:
    """Up to eight bytes of a token as one number, and how many they are."""
    if at + 8 <= len(tokens):
        eight = get_eight(tokens, at)
    else:
        eight = np.uint64(0)
        for i in range(len(tokens) - at):
            eight |= np.uint64(get(tokens, at + i)) << np.uint64(8 * i)
    # Both end marks become zero, and the lowest zero byte is the first to borrow.
    marks = ~(eight | _EACH_BYTE)
    ends = (marks - _EACH_BYTE) & ~marks & (_EACH_BYTE << np.uint64(7))
    lowest = ends & (~ends + np.uint64(1))
    return eight & ((lowest >> np.uint64(7)) - np.uint64(1)), trailing_zeros(ends) >> 3


@inline
def _is_same(tokens: np.ndarray, first: int, second: int, length: int) -> bool:
    """Whether two tokens of this length are."""
    at = 0
    while at < length and next_bytes(tokens, first + at)[0] == next_bytes(tokens, second + at)[0]:
        at += 8
    return at >= length


@kernel
def number_tokens(
    tokens: np.ndarray, slots: np.ndarray, keys: np.ndarray, ids: np.ndarray
) -> tuple[int, int]:
    """Number a token buffer's distinct tokens from 0, and write its numbers to `ids`.

    A line ends in END_OF_LINE, and empty tokens and lines are left out. `slots` is a zeroed hash
    table whose size is a power of two. Row k of `keys` becomes token k's key.
    Returns the length of `ids` and the number of distinct tokens.
    """
    mask = len(slots) - 1
    n = distinct = start = 0
    while start < len(tokens):
        end, count = start, 8
        mixed = np.uint64(1)  # unsigned, as signed overflow is undefined
        while count == 8:
            some, count = next_bytes(tokens, end)
            mixed = (mixed ^ (mixed >> np.uint64(32)) ^ some) * np.uint64(0x9E3779B97F4A7C15)
            end += count
        length = end - start
        if length:
            code = np.int64(mixed >> np.uint64(64 - HASH_BITS))
            slot = code * len(slots) >> HASH_BITS  # its high bits depend on all the bytes
            while True:
                k = get(slots, slot) - 1  # a slot holds k + 1, or 0 if it is empty
                if k < 0:
                    k = distinct
                    distinct += 1
                    put(slots, slot, k + 1)
                    keys[k, START] = start
                    keys[k, LENGTH] = length
                    keys[k, HASH] = code
                    keys[k, COUNT] = 0
                    break
                key = KEY_SIZE * k
                is_like = get(keys, key + HASH) == code and get(keys, key + LENGTH) == length
                if is_like and _is_same(tokens, get(keys, key + START), start, length):
                    break
                slot = (slot + 1) & mask
            put(keys, KEY_SIZE * k + COUNT, get(keys, KEY_SIZE * k + COUNT) + 1)
            put(ids, n, k)
            n += 1
        if get(tokens, end) == LINE_END and (n == 0 or get(ids, n - 1) >= 0):
            put(ids, n, END_OF_LINE)
            n += 1
        start = end + 1
    return n, distinct


@kernel
def gather_tokens(tokens: np.ndarray, keys: np.ndarray, out: np.ndarray) -> None:
    """Copy the tokens that `keys` point to into a new token buffer."""
    n = 0
    for k in range(len(keys)):
        for i in range(keys[k, START], keys[k, START] + keys[k, LENGTH]):
            put(out, n, get(tokens, i))
            n += 1
        put(out, n, TOKEN_END)
        n += 1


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
