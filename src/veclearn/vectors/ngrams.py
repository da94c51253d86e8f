"""fastText's character n-grams and their hash buckets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_WORDS_AT_ONCE = 2**14
_NUMBERS_AT_ONCE = 2**18
_FNV_OFFSET, _FNV_PRIME = 2166136261, 16777619


@dataclass(frozen=True)
class Ngrams:
    min_n: int
    max_n: int
    buckets: int

    def of(self, words: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """`starts` and `found`: word w's buckets are `found[starts[w]:starts[w + 1]]`."""
        firsts = range(0, max(len(words), 1), _WORDS_AT_ONCE)  # no words make one empty part
        parts = [self._hashed(words[first : first + _WORDS_AT_ONCE]) for first in firsts]
        counts, found = map(np.concatenate, zip(*parts, strict=True))
        return np.concatenate([[0], np.cumsum(counts)]), found

    def _hashed(self, words: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """32-bit FNV-1a of every run of characters, all runs growing a byte at a time together."""
        # </s> is fastText's token for a line end, to which it gives no n-grams.
        wrapped = [b"" if word == b"</s>" else b"<%s>" % word for word in words]
        data = np.frombuffer(b"".join(wrapped) + b"\0", np.int8)
        ends = np.cumsum([0, *map(len, wrapped)])
        # A character begins at every byte but UTF-8's continuation bytes, which are 10xxxxxx.
        begins = (data.view(np.uint8) & 0b1100_0000) != 0b1000_0000
        at = np.flatnonzero(begins[:-1])
        owner = np.searchsorted(ends, at, "right") - 1
        code = np.full(len(at), _FNV_OFFSET, np.uint32)
        length = np.zeros(len(at), int)
        first = at
        firsts, codes = [first[:0]], [code[:0]]
        while len(at):
            # Bytes are sign-extended: a mistake of fastText's that its files depend on.
            code = (code ^ data[at].astype(np.uint32)) * np.uint32(_FNV_PRIME)
            at = at + 1
            length += begins[at]  # counts the characters that are complete
            last = at == ends[owner + 1]
            lone_mark = (length == 1) & (last | (at == ends[owner] + 1))  # just < or >
            whole = begins[at] & (length >= self.min_n) & ~lone_mark
            firsts.append(first[whole])
            codes.append(code[whole])
            going = ~last & (length < self.max_n)
            at, first, owner, code, length = (a[going] for a in (at, first, owner, code, length))
        first = np.concatenate(firsts)
        order = np.argsort(first, kind="stable")
        found = np.concatenate(codes)[order] % np.uint32(self.buckets)
        return np.diff(np.searchsorted(first[order], ends)), found.astype(np.int32)


def bag_sums(table: np.ndarray, starts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The sum of `table[rows[starts[w]:starts[w + 1]]]` for each w. A row of -1 is zero.

    Rows are added one after another, as the kernels add them.
    """
    sums = np.zeros((len(starts) - 1, table.shape[1]), np.float32)
    kept = np.flatnonzero(rows >= 0)
    rows, starts = rows[kept], np.searchsorted(kept, starts)
    lengths = np.diff(starts)
    order = np.argsort(lengths, kind="stable")
    edges = np.flatnonzero(np.diff(lengths[order], prepend=0))
    for alike in np.split(order, edges)[1:]:  # the bags of each length but 0
        places = np.arange(lengths[alike[0]])[:, None]
        step = 1 + _NUMBERS_AT_ONCE // (len(places) * table.shape[1])
        for first in range(0, len(alike), step):
            bags = alike[first : first + step]
            sums[bags] = table[rows[starts[bags] + places]].sum(axis=0)
    return sums


@dataclass(frozen=True)
class SubwordTable:
    """Vectors for the buckets in `ids`, which is sorted; the other buckets are zero."""

    ngrams: Ngrams
    ids: np.ndarray
    vectors: np.ndarray

    def rows(self, buckets: np.ndarray) -> np.ndarray:
        """Each bucket's row, or -1."""
        places = np.minimum(np.searchsorted(self.ids, buckets), len(self.ids) - 1)
        return np.where(self.ids[places] == buckets, places, -1)

    def sums(self, words: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """The sum of each word's n-gram vectors, and their number as a column."""
        starts, buckets = self.ngrams.of(words)
        counts = np.diff(starts).astype(np.float32)[:, None]
        return bag_sums(self.vectors, starts, self.rows(buckets)), counts

    def guess(self, words: Sequence[str]) -> np.ndarray:
        """Vectors for words that have none of their own."""
        sums, counts = self.sums([word.encode("utf-8", "replace") for word in words])
        return sums / np.maximum(counts, 1)
