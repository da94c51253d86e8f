"""One vector for a text, from its words' vectors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from veclearn.data.text import source as sources
from veclearn.errors import require_choice

if TYPE_CHECKING:
    from veclearn.vectors.word_vectors import WordVectors

WEIGHTINGS = ("frequency", "mean")
SMOOTHING = 1e-3
FEWEST_WORDS = 1000  # in a smaller vocabulary every word is frequent
_TOKENS_AT_ONCE = 2**15


def frequency_weights(vectors: "WordVectors") -> tuple[np.ndarray, np.ndarray]:
    """Each word's weight, a / (a + its frequency) (Arora et al. 2017), and what all texts share."""
    alphabetical = vectors.counts is None and vectors.words[:FEWEST_WORDS] == sorted(
        vectors.words[:FEWEST_WORDS]
    )
    if len(vectors) < FEWEST_WORDS or alphabetical:
        return np.ones(len(vectors), np.float32), np.zeros(vectors.dim, np.float32)
    shares = vectors.frequencies / vectors.frequencies.sum()
    # In a short text the words that tell its subjects apart are frequent too.
    smoothing = (
        max(SMOOTHING, 3000 / vectors.counts.sum()) if vectors.counts is not None else SMOOTHING
    )
    weights = smoothing / (smoothing + shares)
    usual = (shares * weights)[:50_000]
    common = (usual / usual.sum()).astype(np.float32) @ vectors.vectors[: len(usual)]
    return weights.astype(np.float32), common


def pooled_chunks(
    vectors: "WordVectors", texts: Any, weighting: str, encoding: str | None
) -> Iterator[np.ndarray]:
    require_choice("weighting", weighting, WEIGHTINGS)
    bags: list[list[str]] = []
    size = 0
    for text in sources.each_text(texts, encoding):
        bags.append(vectors.tokenize(text))
        size += len(bags[-1]) + 1
        if size > _TOKENS_AT_ONCE:
            yield _pooled(vectors, bags, weighting)
            bags, size = [], 0
    yield _pooled(vectors, bags, weighting)


def _pooled(vectors: "WordVectors", bags: list[list[str]], weighting: str) -> np.ndarray:
    places: dict[str, int] = {}
    numbered = [[places.setdefault(word, len(places)) for word in bag] for bag in bags]
    table = vectors.lookup(list(places))
    rows = np.array([vectors.index.get(word, -1) for word in places], int)
    weights = ((rows >= 0) | table.any(axis=1)).astype(np.float32)
    if weighting == "frequency":
        by_row, common = vectors.text_weights
        weights = np.where(rows >= 0, by_row[rows], weights)
        table = table - common
    out = np.zeros((len(bags), vectors.dim), np.float32)
    for i, bag in enumerate(numbered):
        words, repeats = (
            np.unique(bag, return_counts=True) if len(bag) > _TOKENS_AT_ONCE else (bag, 1)
        )
        shares = weights[words] * repeats
        if total := shares.sum():
            out[i] = shares @ table[words] / total
    return out
