"""Where a fit starts: from nothing, from word vectors, or from a whole earlier model."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from veclearn.data.spill import Spill
from veclearn.kernels.marks import END_OF_LINE, RARE
from veclearn.models.network import LazyNetwork
from veclearn.models.words.language.counts import Counts
from veclearn.models.words.language.design import Design
from veclearn.models.words.language.stream import Stream
from veclearn.vectors.word_vectors import WordVectors

if TYPE_CHECKING:
    from veclearn.data.text.corpus import Corpus

_IDS_AT_ONCE = 2**20


@dataclass(frozen=True)
class Earlier:
    """The parts of a model to go on from."""

    network: LazyNetwork[Design]
    vectors: WordVectors
    counts: Counts | None


@dataclass(frozen=True)
class Start:
    design: Design
    weights: dict[str, np.ndarray]
    corpus: Corpus  # with all the model's words, and their counts in all its texts
    token_counts: np.ndarray
    numbers: np.ndarray  # what the earlier model's tokens have become
    earlier: Earlier | None = None
    earlier_tokens: int = 0  # how many it learned from

    @property
    def stream(self) -> Stream:
        return Stream(self.corpus.ids, self.design.tokens, self.design.context)


def fresh(design: Design, vectors: WordVectors | None, corpus: Corpus, seed: int) -> Start:
    from veclearn.networks import devices
    from veclearn.networks.language import START_DEVIATION

    counts = _token_counts(corpus)
    weights = devices.weights_of(devices.built(design.build, seed))
    weights["bias"] = np.log((counts + 0.1) / counts.sum())
    if vectors:
        given = vectors.lookup(corpus.words)
        known = np.flatnonzero(given.any(axis=1))
        deviation = given[known].std() if len(known) else 1
        weights["embeddings"][known] = given[known] * (START_DEVIATION / deviation)
    return Start(design, weights, corpus, counts, np.empty(0, int))


def grown(earlier: Earlier, corpus: Corpus, min_count: int | None, seed: int) -> Start:
    """`corpus` has all its words, of which those that are new must come `min_count` times."""
    from veclearn.data.text.corpus import default_min_count
    from veclearn.networks.language import START_DEVIATION

    network, vectors = earlier.network, earlier.vectors
    earlier_tokens = int(vectors.frequencies.sum())
    min_count = min_count or default_min_count(earlier_tokens + corpus.n_tokens, keep_rare=True)
    corpus, old_numbers = _with_words_of(vectors, corpus, min_count)
    tokens = len(corpus.words) + 2
    numbers = np.append(old_numbers, [tokens + RARE, tokens + END_OF_LINE])
    counts = _token_counts(corpus)

    # A new word was the unknown one until now. It starts near that, with a bias by its count.
    old_embeddings, old_bias = network.weights["embeddings"], network.weights["bias"]
    noise = np.random.default_rng(seed).normal(0, START_DEVIATION / 2, (tokens, vectors.dim))
    embeddings = (old_embeddings[RARE] + noise).astype(np.float32)
    was_unknown = np.delete(counts, numbers).sum() + counts[RARE]
    bias = old_bias[RARE] + np.log((counts + 0.1) / (was_unknown + earlier_tokens))
    embeddings[numbers], bias[numbers] = old_embeddings, old_bias
    weights = {**network.weights, "embeddings": embeddings, "bias": bias}
    design = replace(network.design, tokens=tokens)
    return Start(design, weights, corpus, counts, numbers, earlier, earlier_tokens)


def _with_words_of(old: WordVectors, corpus: Corpus, min_count: int) -> tuple[Corpus, np.ndarray]:
    """The corpus with both vocabularies, by falling count, and the old words' numbers in it."""
    rows = np.array([old.index.get(word, -1) for word in corpus.words])
    added = np.flatnonzero((rows < 0) & (corpus.counts >= min_count))
    words = old.words + [corpus.words[i] for i in added]
    rows[added] = np.arange(len(old), len(words))
    is_kept = rows >= 0
    counts = np.append(old.frequencies, np.zeros(len(added), int))
    counts[rows[is_kept]] += corpus.counts[is_kept]

    order = np.argsort(-counts, kind="stable")
    numbers = np.argsort(order)
    renumbered = np.append(np.where(is_kept, numbers[rows], RARE), [RARE, END_OF_LINE])
    spill = Spill()
    for first in range(0, len(corpus.ids), _IDS_AT_ONCE):
        spill.append(renumbered[corpus.ids[first : first + _IDS_AT_ONCE]].astype(np.int32))
    merged = replace(
        corpus,
        words=[words[i] for i in order],
        counts=counts[order],
        ids=spill.mapped(np.int32),
        min_count=min_count,
    )
    return merged, numbers[: len(old)]


def _token_counts(corpus: Corpus) -> np.ndarray:
    """The words' counts, and the marks' as a sample of the text has them in proportion."""
    sample = corpus.ids[:: 1 + len(corpus.ids) // 2**22]
    scale = corpus.counts.sum() / max(np.sum(sample >= 0), 1)
    return np.append(
        corpus.counts, [np.sum(sample == mark) * scale for mark in (RARE, END_OF_LINE)]
    )
