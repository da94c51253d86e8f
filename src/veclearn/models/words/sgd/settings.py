"""What an estimator hands to the trainer. Importing this loads no Numba."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from veclearn.vectors.ngrams import Ngrams, bag_sums


@dataclass(frozen=True)
class Settings:
    """Options with every default filled in. The fields are saved as the keys of `settings_`."""

    dim: int
    architecture: str
    window: int
    negatives: int  # 0 for hierarchical softmax
    sample: float
    epochs: int
    learning_rate: float
    weight_decay: float


@dataclass(frozen=True)
class Subwords:
    """A vocabulary's n-grams. Word w has the subword rows `rows[starts[w]:starts[w + 1]]`."""

    ngrams: Ngrams
    buckets: np.ndarray  # each row's hash bucket, rising; buckets that no word uses have no row
    starts: np.ndarray
    rows: np.ndarray

    @classmethod
    def of(cls, words: list[str], ngrams: Ngrams) -> Self:
        starts, hashed = ngrams.of([word.encode() for word in words])
        buckets, rows = np.unique(hashed, return_inverse=True)
        return cls(ngrams, buckets, starts, rows.astype(np.int32))

    @property
    def n_rows(self) -> int:
        return len(self.buckets)

    def rows_per_word(self) -> np.ndarray:
        """How many rows each word is the mean of, its own included, as a column."""
        return np.diff(self.starts).astype(np.float32)[:, None] + 1

    def sums(self, table: np.ndarray) -> np.ndarray:
        """For each word, the sum of its n-grams' rows of `table`."""
        return bag_sums(table, self.starts, self.rows)

    def means(self, word_rows: np.ndarray, ngram_rows: np.ndarray) -> np.ndarray:
        """Each word's vector: the mean of its own row and its n-grams' rows."""
        return (word_rows + self.sums(ngram_rows)) / self.rows_per_word()
