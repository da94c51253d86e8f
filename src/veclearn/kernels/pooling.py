"""From a token buffer to a vocabulary's rows, and from those to a vector for each text.

A vocabulary is a token buffer with the `starts` of its words, and a hash table whose size is a
power of two. A slot holds a word's key, or 0 if it is free, and its row.
"""

import numpy as np

from veclearn.kernels.compile import inline, kernel
from veclearn.kernels.hashing import LINE_END, SHORT, TOKEN_END, home_slot, is_same, token_key
from veclearn.kernels.marks import RARE
from veclearn.kernels.simd import LANES, get, look_ahead, put

_AHEAD = 8  # rows are asked for this early, which hides the wait for memory
_FNV_OFFSET, _FNV_PRIME = 2166136261, 16777619
_LINE_END_KEY = np.uint64(int.from_bytes(b"</s>", "little") | 5 << 56)


@inline
def _slot(
    slots: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    key: np.uint64,
    tokens: np.ndarray,
    start: int,
    length: int,
) -> int:
    """Where a token is, or would be put."""
    mask = len(slots) - 1
    slot = home_slot(key, mask)
    while get(slots, 2 * slot) != 0:
        if get(slots, 2 * slot) == key:
            if length <= SHORT:
                break
            if is_same(words, get(starts, np.int64(get(slots, 2 * slot + 1))), tokens, start):
                break
        slot = (slot + 1) & mask
    return int(slot)


@kernel
def build_vocabulary(slots: np.ndarray, words: np.ndarray, starts: np.ndarray) -> None:
    """Fill zeroed `slots`, and `starts`. Of two equal words the first counts."""
    start = 0
    for row in range(len(starts)):
        starts[row] = start
        key, end = token_key(words, start)
        slot = _slot(slots, words, starts, key, words, start, end - start)
        if slots[slot, 0] == 0:
            slots[slot, 0] = key
            slots[slot, 1] = row
        start = end + 1


@kernel
def find_tokens(
    slots: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    tokens: np.ndarray,
    rows: np.ndarray,
    ends: np.ndarray,
    unknown: np.ndarray,
) -> tuple[int, int]:
    """Write each token's row to `rows`, and where each line ends among those to `ends`.

    A token that is no word gets RARE, and is copied to the token buffer `unknown`. Empty tokens are
    left out. Returns the lengths of `rows` and `unknown`.
    """
    n = lines = n_unknown = start = 0
    while start < len(tokens):
        key, end = token_key(tokens, start)
        if end > start:
            slot = _slot(slots, words, starts, key, tokens, start, end - start)
            if get(slots, 2 * slot) != 0:
                put(rows, n, get(slots, 2 * slot + 1))
            else:
                put(rows, n, RARE)
                for i in range(start, end):
                    put(unknown, n_unknown, get(tokens, i))
                    n_unknown += 1
                put(unknown, n_unknown, TOKEN_END)
                n_unknown += 1
            n += 1
        if get(tokens, end) == LINE_END:
            put(ends, lines, n)
            lines += 1
        start = end + 1
    return n, n_unknown


@kernel
def replace_rare(
    rows: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    fillings: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
) -> None:
    """Copy `rows` to `out`, and move `ends` with them.

    The kth RARE becomes the stretch of `fillings` from `edges[numbers[k]]` to the next edge.
    """
    n = k = start = 0
    for text in range(len(ends)):
        for i in range(start, ends[text]):
            if get(rows, i) != RARE:
                put(out, n, get(rows, i))
                n += 1
                continue
            for j in range(get(edges, get(numbers, k)), get(edges, get(numbers, k) + 1)):
                put(out, n, get(fillings, j))
                n += 1
            k += 1
        start, ends[text] = ends[text], n


@kernel
def join_pairs(
    rows: np.ndarray, ends: np.ndarray, starts: np.ndarray, seconds: np.ndarray, joined: np.ndarray
) -> int:
    """One round of phrases, in place. Returns the new length of `rows`.

    Row r followed by `seconds[k]` becomes `joined[k]`, for k from `starts[r]` to `starts[r + 1]`,
    where `seconds` ascends.
    """
    n = i = 0
    for text in range(len(ends)):
        while i < ends[text]:
            row = get(rows, i)
            i += 1
            if 0 <= row < len(starts) - 1 and i < ends[text]:
                low, stop = get(starts, row), get(starts, row + 1)
                high, second = stop, get(rows, i)
                while low < high:
                    middle = (low + high) >> 1
                    if get(seconds, middle) < second:
                        low = middle + 1
                    else:
                        high = middle
                if low < stop and get(seconds, low) == second:
                    row = get(joined, low)
                    i += 1
            put(rows, n, row)
            n += 1
        ends[text] = n
    return n


@inline
def _ask_for(table: np.ndarray, rows: np.ndarray, i: int) -> None:
    if i < len(rows) and 0 <= get(rows, i) < len(table):
        for d in range(0, table.shape[1], LANES):
            look_ahead(table, get(rows, i) * table.shape[1] + d)


@inline
def _marked(tokens: np.ndarray, start: int, length: int, i: int) -> int:
    """Byte i of a token between < and >, with a sign as in fastText."""
    if i == 0 or i > length:
        return ord("<") if i == 0 else ord(">")
    return int(np.int8(get(tokens, start + i - 1)))


@kernel
def hash_ngrams(
    tokens: np.ndarray, min_n: int, max_n: int, buckets: int, found: np.ndarray, ends: np.ndarray
) -> None:
    """Write the buckets of each token's n-grams to `found`, and where they end to `ends`."""
    n = start = 0
    for word in range(len(ends)):
        key, end = token_key(tokens, start)
        length = end - start
        is_line_end = key == _LINE_END_KEY  # fastText's token for one, which has no n-grams
        for first in range(0 if is_line_end else length + 2):
            if _marked(tokens, start, length, first) < -64:  # 10xxxxxx, inside a character
                continue
            code, characters = _FNV_OFFSET, 0
            for i in range(first, length + 2):
                code = (code ^ _marked(tokens, start, length, i)) * _FNV_PRIME & 0xFFFFFFFF
                if _marked(tokens, start, length, i + 1) < -64:
                    continue
                characters += 1
                is_lone_mark = i == 0 or first == length + 1
                if characters >= min_n and not is_lone_mark:
                    put(found, n, code % buckets)
                    n += 1
                if characters >= max_n:
                    break
        ends[word] = n
        start += length + 1


@kernel
def sum_rows(table: np.ndarray, rows: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Add each stretch of `rows` to a row of `out`. A negative one is zero."""
    dim, start = table.shape[1], 0
    for bag in range(len(ends)):
        for i in range(start, ends[bag]):
            _ask_for(table, rows, i + _AHEAD)
            row = get(rows, i)
            if row >= 0:
                for d in range(dim):
                    put(out, bag * dim + d, get(out, bag * dim + d) + get(table, row * dim + d))
        start = ends[bag]


@kernel
def pool_rows(
    vectors: np.ndarray,
    weights: np.ndarray,
    guessed: np.ndarray,
    common: np.ndarray,
    rows: np.ndarray,
    edges: np.ndarray,
    stretch: int,
    part: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """The weighted mean, less `common`, of the rows between each two `edges`, or zero for none.

    Rows go on from `vectors` into `guessed`, where they weigh 1, and negative ones are left out.
    Each `stretch` of rows is added up in `part`, and the stretches in `sums`. Both start as zeros.
    """
    dim = len(common)
    for text in range(len(out)):
        total, count = 0.0, 0
        for i in range(edges[text], edges[text + 1]):
            _ask_for(vectors, rows, i + _AHEAD)
            row = get(rows, i)
            if row < 0:
                continue
            if row < len(vectors):
                table, first, weight = vectors, row * dim, get(weights, row)
            else:
                table, first, weight = guessed, (row - len(vectors)) * dim, np.float32(1)
            for d in range(dim):
                put(part, d, get(part, d) + weight * (get(table, first + d) - get(common, d)))
            total += weight
            count += 1
            if count == stretch:
                count = 0
                for d in range(dim):
                    put(sums, d, get(sums, d) + get(part, d))
                    put(part, d, 0)
        share = 1 / total if total else 0.0
        for d in range(dim):
            put(out, text * dim + d, (get(sums, d) + get(part, d)) * share)
            put(sums, d, 0)
            put(part, d, 0)
