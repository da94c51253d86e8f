"""A table of vectors that imitates a text encoder: a text's code is the sum of its terms'."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from veclearn import store
from veclearn.algebra import conjugate_gradients
from veclearn.data.text.lexicon import Lexicon, rule_of
from veclearn.features.bags import Terms, all_terms, text_counts
from veclearn.models.encoder.transformer import from_bytes, in_bytes
from veclearn.neighbours import unit

STATIC_DIM = 128
MOST_WORDS, MOST_PAIRS, MOST_NGRAMS = 100_000, 100_000, 50_000
MOST_UNSEEN = 25_000  # words that only the teacher knows
# Beside a word's own features. Smaller ones are held closer to zero by the ridge penalty.
PAIR_WEIGHT, NGRAM_WEIGHT = 0.3, 0.5
PENALTY = 0.5  # of the ridge regression. Larger leans on what words share, and less on each text.
STEPS, TOLERANCE = 25, 1e-7
_SYLLABIC = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")  # kana, Han and Hangul


def ngrams(word: str) -> list[str]:
    """Runs of four letters, or characters where each is a syllable. Saved models depend on it."""
    if _SYLLABIC.match(word):
        return list(word)
    marked = f"<{word}>"
    return [marked[start : start + 4] for start in range(len(marked) - 3)]


def _pairs(bag: list[str]) -> Iterator[str]:
    return map(" ".join, itertools.pairwise(bag))


@dataclass(frozen=True)
class StaticTable:
    """Words and pairs of words have a vector each. Any other word is the sum of its n-grams'."""

    terms: Terms
    ngrams: Terms
    table: dict[str, np.ndarray]  # "terms" and "ngrams", `in_bytes`
    lexicon: Lexicon | None

    @classmethod
    def distil(
        cls,
        texts: Sequence[str],
        codes: np.ndarray,
        more_words: Sequence[str],
        teacher: Callable[[list[str]], np.ndarray],
        lexicon: Lexicon | None,
    ) -> Self:
        """Ridge regression from the texts' terms to their codes.

        A word's vector is a part of its own, plus its n-grams', plus a linear map of the meaning
        that the `teacher` gives it. So `more_words`, which no text holds, get a vector too.
        """
        bags = list(map(rule_of(lexicon), texts))
        seen, rows = all_terms(bags)
        commonest = np.argsort(-text_counts(rows), kind="stable")[:MOST_WORDS]
        unseen = _in_the_same_scripts(more_words, seen)[:MOST_UNSEEN]
        vocabulary = Terms(list(dict.fromkeys([*(seen[i] for i in commonest), *unseen])))
        word_rows = vocabulary.rows(bags)
        pairs, pair_rows = Terms.shared_in(map(_pairs, bags), MOST_PAIRS)
        pieces, _ = Terms.shared_in(map(ngrams, seen), MOST_NGRAMS)
        spelling = pieces.rows(map(ngrams, vocabulary.terms))
        meanings = teacher(list(vocabulary.terms))
        meanings = unit(meanings - meanings.mean(axis=0))

        piece_rows = word_rows @ spelling
        rarity = _rarity(text_counts(word_rows), len(texts))
        piece_weights = NGRAM_WEIGHT * _rarity(text_counts(piece_rows), len(texts))
        weighted = sparse.csr_array(word_rows * rarity)
        parts = [weighted, PAIR_WEIGHT * pair_rows, piece_rows * piece_weights]
        shrink = 1 / (np.sqrt((weighted * weighted).sum(axis=1))[:, None] + 1e-3)
        features = sparse.csr_array(sparse.hstack(parts) * shrink, dtype=np.float32)
        solution = _ridge(features, (weighted @ meanings) * shrink, codes)
        own, of_pairs, of_pieces, mapping = np.split(
            solution, np.cumsum([part.shape[1] for part in parts])
        )
        of_pieces = of_pieces * piece_weights[:, None]
        of_words = (own + meanings @ mapping) * rarity[:, None] + spelling @ of_pieces
        table = in_bytes("terms", np.concatenate([of_words, PAIR_WEIGHT * of_pairs]))
        terms = Terms([*vocabulary.terms, *pairs.terms])
        return cls(terms, pieces, table | in_bytes("ngrams", of_pieces), lexicon)

    def codes(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, or zeros for a text with nothing known in it."""
        bags = list(map(rule_of(self.lexicon), texts))
        sums = self._sums("terms", self.terms.rows(itertools.chain(b, _pairs(b)) for b in bags))
        is_known = self.terms.columns.__contains__
        unseen, rows = all_terms(itertools.filterfalse(is_known, bag) for bag in bags)
        return unit(sums + rows @ self._sums("ngrams", self.ngrams.rows(map(ngrams, unseen))))

    def _sums(self, name: str, rows: sparse.csr_array) -> np.ndarray:
        """Only the vectors that are needed are turned into floats."""
        used = np.flatnonzero(text_counts(rows))
        return np.asarray(rows[:, used] @ from_bytes(self.table, name, used))

    def to_arrays(self) -> dict[str, np.ndarray]:
        terms, pieces = (store.pack_strings(part.terms) for part in (self.terms, self.ngrams))
        return {"terms": terms, "ngrams": pieces, **self.table}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], lexicon: Lexicon | None) -> Self:
        terms, pieces = (Terms(store.unpack_strings(arrays[name])) for name in ("terms", "ngrams"))
        table = {k: array for k, array in arrays.items() if k.startswith(("terms.", "ngrams."))}
        return cls(terms, pieces, table, lexicon)


def _in_the_same_scripts(candidates: Sequence[str], seen: Sequence[str]) -> list[str]:
    """A multilingual model's commonest words are mostly of no use to any one language."""

    def script(word: str) -> str:
        return unicodedata.name(word[0], "").partition(" ")[0]

    counts = Counter(map(script, seen))
    return [word for word in candidates if counts[script(word)] > len(seen) / 5]


def _rarity(counts: np.ndarray, n_texts: int) -> np.ndarray:
    """Inverse document frequency, from near 0 for a term in every text to 1 for one in none."""
    return np.asarray(np.log((n_texts + 4) / (counts + 3)) / np.log((n_texts + 4) / 3), np.float32)


def _ridge(features: sparse.csr_array, dense: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Weights for the sparse features and then the dense ones, by conjugate gradients."""

    def forward(weights: np.ndarray) -> np.ndarray:
        return np.asarray(
            features @ weights[: features.shape[1]] + dense @ weights[features.shape[1] :]
        )

    def backward(errors: np.ndarray) -> np.ndarray:
        return np.concatenate([features.T @ errors, dense.T @ errors])

    squares = np.concatenate([(features * features).sum(axis=0), (dense * dense).sum(axis=0)])
    return conjugate_gradients(
        lambda weights: backward(forward(weights)) + PENALTY * weights,
        backward(targets),
        squares[:, None] + PENALTY,
        STEPS,
        TOLERANCE,
    )
