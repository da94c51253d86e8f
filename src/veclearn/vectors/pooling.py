"""One vector for a text, from its words' vectors."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from more_itertools import constrained_batches

from veclearn.data.text.source import Text
from veclearn.vectors.table import WordTable

WEIGHTINGS = ("frequency", "mean")
SMOOTHING = 1e-3  # the frequency at which a word counts half
# In a short text the words that tell its subjects apart are frequent too, so a word counts half
# only from this many occurrences. That is `SMOOTHING` at three million words.
HALF_COUNT = 3000
FEWEST_WORDS = 1000  # in a smaller vocabulary every word is frequent
_COMMON_WORDS = 50_000  # the rest weigh too little to change what texts share
_TOKENS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Pooling:
    weights: np.ndarray  # of each word
    common: np.ndarray  # the vector that all texts share, which is removed

    @classmethod
    def of(cls, table: WordTable, weighting: str) -> Self:
        """By frequency a word weighs a / (a + its frequency) (Arora et al. 2017)."""
        first = table.words[:FEWEST_WORDS]
        alphabetical = table.counts is None and first == sorted(first)
        if weighting == "mean" or len(table) < FEWEST_WORDS or alphabetical:
            return cls(np.ones(len(table), np.float32), np.zeros(table.dim, np.float32))
        shares = table.frequencies / table.frequencies.sum()
        smoothing = SMOOTHING
        if table.counts is not None:
            smoothing = max(SMOOTHING, HALF_COUNT / table.counts.sum())
        weights = smoothing / (smoothing + shares)
        usual = (shares * weights)[:_COMMON_WORDS]
        common = (usual / usual.sum()).astype(np.float32) @ table.vectors[: len(usual)]
        return cls(weights.astype(np.float32), common)

    def apply(self, table: WordTable, texts: Iterable[Text]) -> np.ndarray:
        """A vector for each of at least one text. One with no known word is all zeros."""
        bags = map(table.tokenize, texts)
        batches = constrained_batches(bags, _TOKENS_AT_ONCE, strict=False)
        return np.concatenate([self._pooled(table, batch) for batch in batches])

    def _pooled(self, table: WordTable, bags: Sequence[list[str]]) -> np.ndarray:
        places: dict[str, int] = {}
        numbered = np.array([places.setdefault(w, len(places)) for bag in bags for w in bag], int)
        ends = np.cumsum([len(bag) for bag in bags]).tolist()
        vectors = table.lookup(list(places))
        rows = np.array([table.index.get(word, -1) for word in places], int)
        weights = np.where(rows >= 0, self.weights[rows], vectors.any(axis=1))
        vectors = vectors - self.common
        out = np.zeros((len(bags), table.dim), np.float32)
        for i, (start, stop) in enumerate(pairwise([0, *ends])):
            bag = numbered[start:stop]
            if len(bag) > _TOKENS_AT_ONCE:  # a row for each of its tokens would take too much room
                words, repeats = np.unique(bag, return_counts=True)
                shares, own = weights[words] * repeats, vectors[words]
            else:
                shares, own = weights[bag], vectors[bag]
            if total := shares.sum():
                out[i] = shares @ own / total
        return out
