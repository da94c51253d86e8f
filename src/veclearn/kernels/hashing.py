"""Tokens read eight bytes at a time, and their places in hash tables.

A token buffer holds tokens, each ended by TOKEN_END or LINE_END: two bytes that UTF-8 never uses.
"""

import numpy as np

from veclearn.kernels.compile import inline
from veclearn.kernels.simd import get, get_eight, trailing_zeros

TOKEN_END, LINE_END = 0xFF, 0xFE
SHORT = 7  # bytes; a key holds a token of up to this length whole, and a hash of a longer one
EACH_BYTE = np.uint64(0x0101010101010101)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # in units of 2**-64; multiples of it spread evenly


@inline
def first_byte_of(eight: np.uint64, byte: int) -> int:
    """Where a byte first stands among eight, or 8. The lowest zero byte is the first to borrow."""
    others = eight ^ EACH_BYTE * np.uint64(byte)
    return int(trailing_zeros((others - EACH_BYTE) & ~others & (EACH_BYTE << np.uint64(7))) >> 3)


@inline
def next_bytes(tokens: np.ndarray, at: int) -> tuple[np.uint64, int]:
    """Up to eight bytes of a token as one number, and how many they are."""
    if at + 8 <= len(tokens):
        eight = get_eight(tokens, at)
    else:
        eight = np.uint64(0)
        for i in range(len(tokens) - at):
            eight |= np.uint64(get(tokens, at + i)) << np.uint64(8 * i)
    count = first_byte_of(eight | EACH_BYTE, TOKEN_END)  # or LINE_END, which differs in that bit
    half = np.uint64(4 * count)  # a shift by 64 is undefined
    return eight & ~(~np.uint64(0) << half << half), count


@inline
def token_key(tokens: np.ndarray, start: int) -> tuple[np.uint64, int]:
    """The key of the token at a place, which is never 0, and where the token ends."""
    key, count = next_bytes(tokens, start)
    end = start + count
    if count <= SHORT:
        return key | np.uint64(count + 1) << np.uint64(56), end
    while count > SHORT:
        some, count = next_bytes(tokens, end)
        key = (key ^ key >> np.uint64(32)) * _GOLDEN_RATIO ^ some
        end += count
    return key | np.uint64(1) << np.uint64(63), end


@inline
def is_same(first: np.ndarray, first_start: int, second: np.ndarray, second_start: int) -> bool:
    """Whether the tokens at these places of two buffers are."""
    while True:
        ours, count = next_bytes(first, first_start)
        theirs, their_count = next_bytes(second, second_start)
        if ours != theirs or count != their_count:
            return False
        if count <= SHORT:
            return True
        first_start, second_start = first_start + count, second_start + count


@inline
def home_slot(key: np.uint64, mask: int) -> int:
    """Where the search for a key starts, in a hash table of mask + 1 slots: a power of two."""
    return int(np.int64((key ^ key >> np.uint64(29)) * _GOLDEN_RATIO >> np.uint64(32)) & mask)
