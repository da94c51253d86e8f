"""Going on from existing vectors without harming them.

A word's share is the part of all its occurrences that the new text holds. It is 1 for a new word,
which settles where the old ones' contexts put it. An old word's share is applied twice, and neither
use can stand in for the other:

- It scales the word's learning rate, so old words hold the space still while the new words and
  the output vectors are fitted to them. But this only slows a word: given enough epochs, it would
  end where the new text alone puts it.
- It scales the distance that the word has moved by the end. The result is the mean of the old and
  the trained vector, weighted by their evidence, however long training was.

So an old word moves by its share at most, and by about the square of it if training is too short
for it to settle.
"""

from typing import TYPE_CHECKING

import numpy as np

from veclearn.models.words.sgd.settings import Subwords
from veclearn.vectors.ngrams import SubwordTable, bag_sums
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus

USUAL_LENGTH = 3.0  # of vectors that the learning rates suit
_MEASURED_WORDS = 10_000  # the commonest, whose median length is scaled to that


class WarmStart:
    """`known`, `shares` and `vectors` have a row for each word of the corpus.

    `vectors` are in the trainer's units, which are those of `base` times `scale`.
    """

    def __init__(self, base: WordVectors, corpus: "Corpus") -> None:
        self.base = base
        self.corpus = corpus
        self._base_rows = np.array([base.index.get(word, -1) for word in corpus.words])
        self.known = self._base_rows >= 0
        old_counts = np.where(self.known, base.frequencies[self._base_rows], 0)
        self.shares = corpus.counts / (corpus.counts + old_counts)
        lengths = np.linalg.norm(base.vectors[:_MEASURED_WORDS], axis=1)
        self.scale = np.float32(USUAL_LENGTH / (np.median(lengths) or 1))
        self.vectors = base.lookup(corpus.words) * self.scale

    def merged(self, trained: np.ndarray) -> WordVectors:
        """The old and the new words together, by falling count."""
        base, corpus = self.base, self.corpus
        change = (trained - self.vectors) * self.shares[:, None].astype(np.float32)
        moved = (self.vectors + change) / self.scale

        new = ~self.known
        words = base.words + [corpus.words[i] for i in np.flatnonzero(new)]
        vectors = np.concatenate([base.vectors, moved[new]])
        counts = np.concatenate([base.frequencies, corpus.counts[new]])
        old_rows = self._base_rows[self.known]
        vectors[old_rows] = moved[self.known]
        counts[old_rows] += corpus.counts[self.known]

        # Imported words can have capitals, which the corpus's tokenizer would never find again.
        keeps_tokenizer = base.tokenizer is not None or callable(corpus.tokenizer)
        order = np.argsort(-counts, kind="stable")
        return WordVectors(
            [words[i] for i in order],
            vectors[order],
            counts=counts[order],
            tokenizer=corpus.tokenizer if keeps_tokenizer else None,
            phrases=corpus.phrases,
            subwords=base.subwords,
            lexicon=corpus.lexicon,
        )


class SubwordWarmStart:
    """The same for words that are the mean of their own row and their n-grams' rows.

    Old n-grams stay as they are, since words that the new text lacks depend on them. If the old
    vectors have no n-grams, those of the known words count as old.
    """

    def __init__(self, start: WarmStart, subwords: Subwords) -> None:
        self.start = start
        self.subwords = subwords
        self.old_table = start.base.subwords
        if self.old_table is None:
            _, used = self._uses_by_known_words()
            self.is_new = np.bincount(used, minlength=subwords.n_rows) == 0
        else:
            self.is_new = self.old_table.rows(subwords.buckets) < 0

    def fill(self, word_rows: np.ndarray, ngram_rows: np.ndarray) -> None:
        """Set the rows so that each known word's mean is its old vector. New rows are zero."""
        start, subwords = self.start, self.subwords
        if self.old_table is None:
            ngram_rows[:] = self._means_of_known_words()
        else:
            old_rows = self.old_table.rows(subwords.buckets)
            ngram_rows[:] = self.old_table.vectors[old_rows] * start.scale
            ngram_rows[self.is_new] = 0
        word_rows[:] = start.vectors * subwords.rows_per_word() - subwords.sums(ngram_rows)
        word_rows[~start.known] = 0

    def _uses_by_known_words(self) -> tuple[np.ndarray, np.ndarray]:
        """Every pair of a known word and the row of one of its n-grams."""
        known = self.start.known
        words = np.arange(len(known)).repeat(np.diff(self.subwords.starts))
        by_known = known[words]
        return words[by_known], self.subwords.rows[by_known]

    def _means_of_known_words(self) -> np.ndarray:
        """For each n-gram, the mean of the known words that have it."""
        words, used = self._uses_by_known_words()
        counts = np.bincount(used, minlength=self.subwords.n_rows)
        starts = np.concatenate([[0], np.cumsum(counts)])
        words = words[np.argsort(used, kind="stable")]
        return bag_sums(self.start.vectors, starts, words) / np.maximum(counts, 1)[:, None]

    def rate_scales(self) -> np.ndarray:
        """For words' rows, then n-grams'. A word's own row also moves for its fixed n-grams."""
        ngram_scales = self.is_new.astype(np.float32)
        own_and_fixed = self.subwords.rows_per_word() - self.subwords.sums(ngram_scales[:, None])
        return np.concatenate([self.start.shares * own_and_fixed[:, 0], ngram_scales])

    def merged(self, trained: np.ndarray) -> SubwordTable:
        """The old and the new n-grams together."""
        ngrams, buckets = self.subwords.ngrams, self.subwords.buckets
        vectors = trained / self.start.scale
        if self.old_table is None:
            return SubwordTable(ngrams, buckets, vectors)
        buckets = np.concatenate([self.old_table.ids, buckets[self.is_new]])
        vectors = np.concatenate([self.old_table.vectors, vectors[self.is_new]])
        order = np.argsort(buckets)
        return SubwordTable(ngrams, buckets[order], vectors[order])
