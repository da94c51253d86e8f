"""Going on from existing vectors without harming them.

Old vectors anchor the space: each moves only by the share of its word's occurrences that the new
text holds. New words are free, and settle where the old ones' contexts put them.
"""

import numpy as np

from veclearn.data.text.corpus import Corpus
from veclearn.vectors.word_vectors import WordVectors

USUAL_LENGTH = 3.0  # of vectors that the learning rates suit


class Continuation:
    """`start` and `freedom` have a row for each word of the corpus, in the trainer's units."""

    def __init__(self, base: WordVectors, corpus: Corpus) -> None:
        self.base, self.corpus = base, corpus
        self.rows = np.array([base.index.get(word, -1) for word in corpus.words])
        self.known = self.rows >= 0
        self.freedom = corpus.counts / (corpus.counts + base.frequencies[self.rows] * self.known)
        lengths = np.linalg.norm(base.vectors[:10_000], axis=1)
        self.scale = np.float32(USUAL_LENGTH / (np.median(lengths) or 1))
        self.start = base.lookup(corpus.words) * self.scale

    def merged(self, trained: np.ndarray) -> WordVectors:
        """The old and the new words together, by falling count."""
        base, corpus, old, new = self.base, self.corpus, self.rows[self.known], ~self.known
        moved = (
            self.start + (trained - self.start) * self.freedom[:, None].astype(np.float32)
        ) / self.scale
        words = base.words + [
            word for word, is_new in zip(corpus.words, new, strict=True) if is_new
        ]
        vectors = np.concatenate([base.vectors, moved[new]])
        counts = np.concatenate([base.frequencies, corpus.counts[new]])
        vectors[old] = moved[self.known]
        counts[old] += corpus.counts[self.known]
        order = np.argsort(-counts, kind="stable")
        # Imported words can have capitals, which the corpus's tokenizer would never find again.
        tokenizer = (
            corpus.tokenizer if base.tokenizer is not None or callable(corpus.tokenizer) else None
        )
        return WordVectors(
            [words[i] for i in order],
            vectors[order],
            counts=counts[order],
            tokenizer=tokenizer,
            phrases=corpus.phrases,
            subwords=base.subwords,
        )
