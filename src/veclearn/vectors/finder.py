"""The words of much text at once, found by kernels. It agrees with `WordTable.tokenize`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from veclearn import store
from veclearn.data.text.counting import gathered, number_buffer
from veclearn.data.text.known_cuts import token_buffer
from veclearn.data.text.source import Lines
from veclearn.data.text.tokenizers import CASED
from veclearn.kernels import pooling as kernels
from veclearn.kernels.hashing import LINE_END, TOKEN_END
from veclearn.kernels.marks import RARE
from veclearn.vectors.table import WordTable

_NO_TOKENS = np.empty(0, np.uint8)


class Found(NamedTuple):
    rows: np.ndarray  # of each token. From the table's length on they are those of `others`
    ends: np.ndarray  # of each text among the rows
    others: np.ndarray  # a token buffer of the words that the table lacks, if they matter


def read_only(array: np.ndarray) -> np.ndarray:
    """So that one compiled signature serves arrays from files and from memory."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


class WordFinder:
    def __init__(self, table: WordTable) -> None:
        self.table = table
        # A phrase's parts may be too rare for a vector, and so may a phrase. They get later rows.
        triples = [[w for a, b in pairs for w in (a, b, f"{a}_{b}")] for pairs in table.phrases]
        spare = list(dict.fromkeys(w for words in triples for w in words if w not in table.index))
        self._spare = store.pack_strings(spare)
        self._size = len(table) + len(spare)
        slots = np.zeros((2 ** (2 * self._size).bit_length(), 2), np.uint64)  # under half full
        words = read_only(np.concatenate([table.word_list.packed, self._spare]))
        self._vocabulary = slots, words, np.empty(self._size, np.int64)
        kernels.build_vocabulary(*self._vocabulary)
        self._rounds = [self._joins(words) for words in triples]

    def _joins(self, triples: list[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        firsts, seconds, joined = self._looked_up(store.pack_strings(triples)).rows.reshape(-1, 3).T
        order = np.lexsort([seconds, firsts])
        starts = np.searchsorted(firsts[order], np.arange(self._size + 1))
        return starts, seconds[order], joined[order]

    def find(self, texts: Lines | Sequence[str]) -> Found:
        """In some texts, or in lines that each have their end."""
        rows, ends, others = self._words_of(texts if isinstance(texts, Lines) else _lines(texts))
        if not isinstance(texts, Lines) and len(ends) > len(texts):
            ends = ends[np.cumsum([text.count("\n") + 1 for text in texts]) - 1]
        for joins in self._rounds:
            rows = rows[: kernels.join_pairs(rows, ends, *joins)]
        if self.table.subwords:
            return Found(rows, ends, np.concatenate([self._spare, others]))
        if self._size > len(self.table):
            rows[rows >= len(self.table)] = RARE
        return Found(rows, ends, _NO_TOKENS)

    def _words_of(self, lines: Lines) -> Found:
        rule = self.table.tokenizer
        if rule is None:
            return self._likely_words_of(lines)
        assert isinstance(rule, str)
        found = self._looked_up(self._cut(lines, rule))
        return self._numbered(found) if self.table.subwords else found

    def _likely_words_of(self, lines: Lines) -> Found:
        """Tokens as they are written, or else without punctuation, or else in lower case."""

        def in_lower_case(lines: str) -> Found:
            found = self._looked_up(self._cut(lines.lower(), "whitespace"))
            return self._numbered(found) if self.table.subwords else found

        def without_punctuation(lines: str) -> Found:
            return _retried(self._looked_up(self._cut(lines, CASED)), in_lower_case)

        return _retried(self._looked_up(self._cut(lines, "whitespace")), without_punctuation)

    def _cut(self, lines: Lines, rule: str) -> np.ndarray:
        return token_buffer(lines, rule, lambda: self.table.lexicon)

    def _looked_up(self, tokens: np.ndarray) -> Found:
        """With RARE for each of `others`, which may repeat."""
        rows = np.empty(len(tokens) // 2, np.int32)  # a token takes two bytes at least
        ends = np.empty(np.count_nonzero(tokens == LINE_END), np.int64)
        others = np.empty(len(tokens), np.uint8)
        n, size = kernels.find_tokens(*self._vocabulary, read_only(tokens), rows, ends, others)
        return Found(rows[:n], ends, others[:size])

    def _numbered(self, found: Found) -> Found:
        """With each of `others` once, and rows for them after all of ours."""
        numbers, entries = number_buffer(found.others)
        found.rows[found.rows == RARE] = self._size + numbers
        return found._replace(others=gathered(found.others, entries))

    @cached_property
    def _bucket_rows(self) -> np.ndarray:
        assert self.table.subwords is not None
        ids = self.table.subwords.ids
        rows = np.full(self.table.subwords.ngrams.buckets, -1, np.int32)
        rows[ids] = np.arange(len(ids))
        return rows

    def guess(self, tokens: np.ndarray) -> np.ndarray:
        """As `SubwordTable.guess`, for a token buffer."""
        subwords, count = self.table.subwords, np.count_nonzero(tokens == TOKEN_END)
        sums = np.zeros((count, self.table.dim), np.float32)
        if subwords is None or not count:
            return sums
        min_n, max_n = max(subwords.ngrams.min_n, 1), subwords.ngrams.max_n
        buckets = np.empty((len(tokens) + count) * max(max_n - min_n + 1, 1), np.int32)
        ends = np.empty(count, np.int64)
        kernels.hash_ngrams(tokens, min_n, max_n, subwords.ngrams.buckets, buckets, ends)
        rows = self._bucket_rows.take(buckets[: ends[-1]])
        kernels.sum_rows(read_only(subwords.vectors), rows, ends, sums)
        sums /= np.maximum(np.diff(ends, prepend=0), 1).astype(np.float32)[:, None]
        return sums


def _retried(found: Found, words_of: Callable[[str], Found]) -> Found:
    """With each of `others` replaced by the words that are found in it, as a line of its own."""
    numbers, keys = number_buffer(found.others)
    lines = words_of(_as_lines(gathered(found.others, keys)))
    edges = np.concatenate([[0], lines.ends])
    rows = np.empty(len(found.rows) + int((np.diff(edges) - 1)[numbers].sum()), np.int32)
    kernels.replace_rare(found.rows, found.ends, numbers, lines.rows, edges, rows)
    return Found(rows, found.ends, lines.others)


def _lines(texts: Sequence[str]) -> str:
    return "\n".join([*texts, ""])


def _as_lines(tokens: np.ndarray) -> str:
    return tokens.tobytes().replace(bytes([TOKEN_END]), b"\n").decode()
