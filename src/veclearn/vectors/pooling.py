"""One vector for a text, from its words' vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Self

import numpy as np
from more_itertools import constrained_batches

from veclearn.data.source import Chunk, nonzero_rows
from veclearn.data.text.source import Text
from veclearn.vectors.ngrams import bag_sums
from veclearn.vectors.table import WordTable

if TYPE_CHECKING:
    import polars as pl

WEIGHTINGS = ("frequency", "mean")
SMOOTHING = 1e-3  # the frequency at which a word counts half
# In a short text the words that tell its subjects apart are frequent too, so a word counts half
# only from this many occurrences. That is `SMOOTHING` at three million words.
HALF_COUNT = 3000
FEWEST_WORDS = 1000  # in a smaller vocabulary every word is frequent
_COMMON_WORDS = 50_000  # the rest weigh too little to change what texts share
_TOKENS_AT_ONCE = 2**15
STRETCH = 128  # words that are added up in float32, whose sums lose digits as they grow


def text_chunk(codes: np.ndarray, items: "pl.Series | None") -> Chunk:
    return Chunk(codes, items, nonzero_rows(codes), is_checked=bool(np.isfinite(codes).all()))


@dataclass(frozen=True)
class Pooling:
    weights: np.ndarray  # of each word
    common: np.ndarray  # the vector that all texts share, which is removed

    @classmethod
    def of(cls, table: WordTable, weighting: str) -> Self:
        """By frequency a word weighs a / (a + its frequency) (Arora et al. 2017)."""
        first = table.word_list.first(FEWEST_WORDS)
        alphabetical = table.counts is None and first == sorted(first)
        if weighting == "mean" or len(table) < FEWEST_WORDS or alphabetical:
            return cls(np.ones(len(table), np.float32), np.zeros(table.dim, np.float32))
        shares = table.frequencies / table.frequencies.sum()
        smoothing = SMOOTHING
        if table.counts is not None:
            smoothing = max(SMOOTHING, HALF_COUNT / table.counts.sum())
        weights = smoothing / (smoothing + shares)
        usual = (shares * weights)[:_COMMON_WORDS]
        # BLAS would round by its number of threads, and leave those spinning while ours work.
        common = np.einsum("i,ij->j", usual / usual.sum(), table.vectors[: len(usual)])
        return cls(weights.astype(np.float32), common.astype(np.float32))

    def apply(self, table: WordTable, texts: Iterable[Text]) -> np.ndarray:
        """A vector for each of at least one text. One with no known word is all zeros."""
        bags = map(table.tokenize, texts)
        batches = constrained_batches(bags, _TOKENS_AT_ONCE, strict=False)
        return np.concatenate([self._pooled(table, batch) for batch in batches])

    def _pooled(self, table: WordTable, bags: Sequence[list[str]]) -> np.ndarray:
        """The kernel `pool_rows` rounds alike, so a text's code is the same in any input."""
        tokens = list(chain.from_iterable(bags))
        places = {word: place for place, word in enumerate(dict.fromkeys(tokens))}
        numbered = np.fromiter(map(places.__getitem__, tokens), int, len(tokens))
        vectors = table.lookup(list(places))
        rows = np.array([table.index.get(word, -1) for word in places], int)
        weights = np.where(rows >= 0, self.weights[rows], vectors.any(axis=1))
        terms = weights[:, None] * (vectors - self.common)
        counted = np.flatnonzero(weights[numbered])
        numbered = numbered[counted]
        edges = np.searchsorted(counted, np.cumsum([0, *map(len, bags)]))
        owners = np.arange(len(bags)).repeat(np.diff(edges))
        starts = np.flatnonzero((np.arange(len(numbered)) - edges[owners]) % STRETCH == 0)
        stretches = bag_sums(terms, np.append(starts, len(numbered)), numbered)
        sums = np.zeros((len(bags), table.dim))
        for text, stretch in zip(owners[starts].tolist(), stretches, strict=True):
            sums[text] += stretch
        totals = np.bincount(owners, weights[numbered], len(bags))
        shares = np.divide(1, totals, out=np.zeros(len(bags)), where=totals > 0)
        return (sums * shares[:, None]).astype(np.float32)
