"""What unlabelled items teach about a pretrained model's codes.

Both methods keep every direction of the codes, so items unlike those of the fit lose nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from veclearn import store
from veclearn.algebra import principal_axes
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.features.bags import Terms, text_counts
from veclearn.models.encoder.transformer import from_bytes, in_bytes
from veclearn.neighbours import unit

FEWEST_ITEMS = 50  # below this, what is learned is as likely to harm as to help
MOST_WORDS = 50_000
DOUBT = 5  # a word's vector has half its length when this many texts hold it
# A word's weight is its texts' likeness to this power. Larger heeds only the most specific words.
SPECIFICITY = 0.25
MAIN_DIRECTIONS = 32  # those beyond are taken to be more noise than signal
SHRINKAGE = 0.3  # the variance that is added in every direction, as a share of one item's


def context_weight(n_texts: int) -> float:
    """From 0.25 for 50 texts to 1.2 from 7,500, as the words' vectors become surer."""
    return float(np.clip(0.25 + 0.19 * np.log(n_texts / FEWEST_ITEMS), 0.25, 1.2))


@dataclass(frozen=True)
class WordContexts:
    """A word's vector is the mean code of the user's texts that hold it.

    Added to a text's code, these say what its words mean in this collection, even words that the
    pretrained model has never seen.
    """

    mean: np.ndarray
    terms: Terms
    table: dict[str, np.ndarray]  # the vectors `in_bytes`, scaled so that a usual text's sum is 1
    weight: float

    @classmethod
    def learn(cls, texts: Sequence[str], codes: np.ndarray, words: Tokenizer) -> Self:
        terms, rows = Terms.shared_in(map(words, texts), MOST_WORDS)
        mean = codes.mean(axis=0)
        centred, holds, counts = codes - mean, rows.sign().T, text_counts(rows)
        sums = holds @ centred
        # The products of all pairs of a word's texts. For a word such as "the" they cancel out.
        products = _squared_lengths(sums) - holds @ _squared_lengths(centred)
        likeness = np.maximum(products, 0) / (counts * (counts - 1 + DOUBT))
        vectors = sums * (likeness**SPECIFICITY / (counts + DOUBT))[:, None]
        lengths = np.sqrt(_squared_lengths(rows[:: 1 + len(texts) // 10_000] @ vectors))
        usual = np.median(lengths[lengths > 0]) if lengths.any() else 1
        return cls(mean, terms, in_bytes("words", vectors / usual), context_weight(len(texts)))

    @cached_property
    def _vectors(self) -> np.ndarray:
        return from_bytes(self.table, "words")

    def apply(self, texts: Sequence[str], codes: np.ndarray, words: Tokenizer) -> np.ndarray:
        context = self.terms.rows(map(words, texts)) @ self._vectors
        # A text with only vague words has a short sum, which is not blown up to length 1.
        context *= self.weight / np.sqrt(1 + _squared_lengths(context))[:, None]
        return unit(unit(codes - self.mean) + context)

    def to_arrays(self) -> dict[str, np.ndarray]:
        terms = store.pack_strings(self.terms.terms)
        return {"mean": self.mean, "terms": terms, "weight": np.array([self.weight]), **self.table}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        terms = Terms(store.unpack_strings(arrays["terms"]))
        table = {name: arrays[name] for name in ("words.weight", "words.scales")}
        return cls(arrays["mean"], terms, table, float(arrays["weight"][0]))


@dataclass(frozen=True)
class Reweighting:
    """Evens out the main directions in which the user's images differ, and damps the faint ones."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def learn(cls, codes: np.ndarray) -> Self:
        joined = _joined(codes)
        mean = joined.mean(axis=0)
        variances, axes = principal_axes(joined - mean)
        variances += SHRINKAGE * variances.sum() / len(codes)
        noise = variances[min(MAIN_DIRECTIONS, len(codes) // 4, len(variances) - 1)]
        signal_shares = variances / (variances + noise)
        half_whitening = (variances + noise) ** -0.25
        return cls(mean, (axes * np.sqrt(signal_shares) * half_whitening).astype(np.float32))

    def apply(self, codes: np.ndarray) -> np.ndarray:
        return unit((_joined(codes) - self.mean) @ self.matrix)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"mean": self.mean, "matrix": self.matrix}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(arrays["mean"], arrays["matrix"])


def _joined(codes: np.ndarray) -> np.ndarray:
    """The class token says what an image shows, and the mean patch how it looks all over."""
    class_tokens, mean_patches = np.hsplit(codes, 2)
    return unit(class_tokens + mean_patches)


def _squared_lengths(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))
