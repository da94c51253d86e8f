"""Words with their vectors, and the questions that can be asked of them."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from veclearn import store
from veclearn.atomic import PathLike
from veclearn.data.text import source as sources
from veclearn.data.text import tokenizers
from veclearn.data.text.phrases import Pairs, join_tokens
from veclearn.errors import InputError, OptionError, UnknownWordError, require_choice, require_count
from veclearn.vectors import pooling, ranking
from veclearn.vectors.ngrams import Ngrams, SubwordTable
from veclearn.vectors.ranking import unit

ANALOGY_METHODS = ("3cosadd", "3cosmul")
CUSTOM = "custom"  # in a file, for a tokenizer that was a Python function
SUGGESTED_FROM = 50_000  # words, the most frequent, which a misspelling is compared with
PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2


class Neighbour(NamedTuple):
    word: str
    similarity: float


class WordVectors:
    """A vector for each word, most frequent word first.

    `tokenizer` names the rule that made the words, which is then applied to queries and texts.
    Without one, a query must match a word exactly, and a text's tokens are tried as written,
    then without punctuation, then in lower case. With `subwords`, unseen words have vectors too.
    """

    def __init__(
        self,
        words: Sequence[str],
        vectors: Any,
        *,
        counts: np.ndarray | None = None,
        tokenizer: str | tokenizers.Tokenizer | None = None,
        phrases: Sequence[Pairs] = (),
        subwords: SubwordTable | None = None,
    ) -> None:
        self.words = list(words)
        self.vectors = np.asarray(vectors, np.float32)
        self.counts = counts
        self.tokenizer, self.phrases, self.subwords = tokenizer, phrases, subwords
        if self.vectors.ndim != 2 or len(self.vectors) != len(self.words) or not self.vectors.size:
            raise InputError(
                f"{len(self.words)} words need an array with one row for each, "
                f"not one of shape {self.vectors.shape}."
            )

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def index(self) -> dict[str, int]:
        """Each word's row."""
        return dict(zip(reversed(self.words), range(len(self) - 1, -1, -1), strict=True))

    @property
    def frequencies(self) -> np.ndarray:
        """The counts or, without them, what Zipf's law gives for words in falling order."""
        return (
            5 * len(self) // np.arange(1, len(self) + 1)
            if self.counts is None
            else np.asarray(self.counts)
        )

    @cached_property
    def _inverse_norms(self) -> np.ndarray:
        return ranking.inverse_norms(self.vectors)

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.spelling(word) in self.index

    def __getitem__(self, words: str | Iterable[str]) -> np.ndarray:
        """One word's vector, or a row for each of several."""
        if not isinstance(words, str):
            return np.array([self[word] for word in words], np.float32).reshape(-1, self.dim)
        row = self.index.get(self.spelling(words))
        return self._unseen(words) if row is None else np.array(self.vectors[row])

    def head(self, n: int | None) -> "WordVectors":
        """The n most frequent words."""
        if n is None or n >= len(self):
            return self
        return self._with(self.words[:n])

    def replace_spaces(self, substitute: str) -> "WordVectors":
        """The same vectors with no spaces in their words, as other tools need them."""
        words = [substitute.join(re.split("[ \t\n\r\v\f]", word)) for word in self.words]
        if len(set(words)) < len(self.index):
            raise InputError(
                f"With {substitute!r} for spaces, two words become one. Choose another mark."
            )
        return self._with(words)

    def _with(self, words: list[str]) -> "WordVectors":
        other = copy.copy(self)
        for cached in ("index", "_inverse_norms", "text_weights"):
            vars(other).pop(cached, None)
        other.words, other.vectors = words, self.vectors[: len(words)]
        other.counts = None if self.counts is None else self.counts[: len(words)]
        return other

    def spelling(self, word: str) -> str:
        """A query as the vocabulary would spell it."""
        if word in self.index or self.tokenizer in (None, CUSTOM):
            return word
        tokens = self.tokenize(word)
        if len(tokens) == 1:
            return tokens[0]
        return " ".join(word.lower().split()) if self.tokenizer == "words" else word

    def _unseen(self, word: str) -> np.ndarray:
        if self.subwords and (guessed := self.subwords.guess([self.spelling(word)])[0]).any():
            return guessed
        import difflib

        by_lower = {known.lower(): known for known in reversed(self.words[:SUGGESTED_FROM])}
        near = [
            repr(by_lower[match]) for match in difflib.get_close_matches(word.lower(), by_lower)
        ]
        hint = f"Did you mean {', '.join(near)}?" if near else "No common word is spelled like it."
        raise UnknownWordError(f"{word!r} is not among the {len(self):,} words. {hint}")

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        """Vectors for words as they are spelled. Unknown ones come from subwords, or are zeros."""
        rows = np.array([self.index.get(word, -1) for word in words], int)
        found, unknown = self.vectors[rows], np.flatnonzero(rows < 0)
        found[unknown] = (
            self.subwords.guess([words[i] for i in unknown.tolist()]) if self.subwords else 0
        )
        return found

    def tokenize(self, text: sources.Text) -> list[str]:
        """A text, or a list of tokens, as the model's words and phrases."""
        if not isinstance(text, str):
            tokens = [self.spelling(token) for token in text]
        elif self.tokenizer == CUSTOM:
            raise InputError(
                "This model was fitted with a Python function as its tokenizer, which a file "
                "cannot hold. Give token lists, or load it with veclearn.load(path, "
                "tokenizer=function)."
            )
        elif self.tokenizer is not None:
            rule = self.tokenizer
            tokens = list(rule(text) if callable(rule) else tokenizers.TOKENIZERS[rule](text))
        else:
            tokens = [
                word if word in self.index else word.lower()
                for token in tokenizers.whitespace(text)
                for word in (
                    [token] if token in self.index else tokenizers.words(token, lower=False)
                )
            ]
        return join_tokens(tokens, self._joins)

    @cached_property
    def _joins(self) -> list[frozenset[tuple[str, str]]]:
        return [frozenset(pairs) for pairs in self.phrases]

    def cosine(self, first: str, second: str) -> float:
        a, b = unit(self[[first, second]])
        return float(a @ b)

    @overload
    def similar(self, query: str, n: int = 10) -> list[Neighbour]: ...  # type: ignore[overload-overlap]
    @overload
    def similar(self, query: Sequence[str], n: int = 10) -> list[list[Neighbour]]: ...
    @overload
    def similar(self, query: np.ndarray, n: int = 10) -> Any: ...
    def similar(self, query: Any, n: int = 10) -> Any:
        """The n words nearest by cosine to a word or a vector, or a list for each of several."""
        batch = [query] if isinstance(query, str) else list(query)
        if all(isinstance(item, str) for item in batch):
            found = self._ranked(unit(self[batch])[:, None], [[word] for word in batch], n)
            return found[0] if isinstance(query, str) else found
        points = np.asarray(query, np.float32)
        if points.shape[-1] != self.dim or points.ndim > 2:
            raise InputError(f"A query vector needs {self.dim} numbers; got shape {points.shape}.")
        rows = unit(np.atleast_2d(points))
        found = self._ranked(rows[:, None], [[]] * len(rows), n)
        return found[0] if points.ndim == 1 else found

    def analogy(
        self, a: str, b: str, c: str, n: int = 10, method: str = "3cosadd"
    ) -> list[Neighbour]:
        """`a` is to `b` as `c` is to what?"""
        return self.analogies([(a, b, c)], n, method)[0]

    def analogies(
        self, questions: Sequence[Sequence[str]], n: int = 10, method: str = "3cosadd"
    ) -> list[list[Neighbour]]:
        """`analogy` for many (a, b, c) at once."""
        require_choice("method", method.lower(), ANALOGY_METHODS)
        words = [word for a, b, c in questions for word in (a, b, c)]
        terms = unit(self[words]).reshape(-1, 3, self.dim)
        if method.lower() == "3cosadd":
            terms = unit(terms[:, 1] - terms[:, 0] + terms[:, 2])[:, None]
        return self._ranked(terms, questions, n)

    def _ranked(
        self, terms: np.ndarray, asked: Sequence[Sequence[str]], n: int
    ) -> list[list[Neighbour]]:
        """The best words by `ranking.scores`, other than those asked."""
        require_count(n=n)
        found, each = [], ranking.scores(self.vectors, self._inverse_norms, terms)
        for scores, words in zip(each, asked, strict=True):
            own = {self.spelling(word) for word in words}
            rows = [i for i in ranking.top(scores, n + len(own)) if self.words[i] not in own]
            found.append([Neighbour(self.words[i], float(scores[i])) for i in rows[:n]])
        return found

    def embed(
        self, texts: Any, *, weighting: str = "frequency", encoding: str | None = None
    ) -> np.ndarray:
        """A vector for each text, or each line of a file. One with no known word is all zeros.

        "frequency" counts common words less and removes what all texts share; "mean" does neither.
        """
        return np.concatenate([*pooling.pooled_chunks(self, texts, weighting, encoding)])

    @cached_property
    def text_weights(self) -> tuple[np.ndarray, np.ndarray]:
        return pooling.frequency_weights(self)

    def token_vectors(self, text: sources.Text) -> tuple[list[str], np.ndarray]:
        """A text's tokens and a vector for each, as taggers need them. Unknown words are zeros."""
        tokens = self.tokenize(text) if isinstance(text, str) else list(text)
        return tokens, self.lookup([self.spelling(token) for token in tokens])

    def to_torch(
        self, freeze: bool = True, padding_idx: int | None = PADDING, **options: Any
    ) -> Any:
        """An `nn.Embedding` for the ids of `encode`: 0 pads, 1 is unknown, and words follow.

        `options` are `max_norm`, `norm_type`, `scale_grad_by_freq` and `sparse`.
        """
        from veclearn.networks.embedding import layer

        if padding_idx not in (PADDING, None):
            raise OptionError(
                f"encode pads with id {PADDING}, so padding_idx must be {PADDING} or None, not "
                f"{padding_idx!r}."
            )
        weights = np.concatenate([np.zeros((FIRST_WORD, self.dim), np.float32), self.vectors])
        return layer(weights, freeze=freeze, padding_idx=padding_idx, **options)

    def encode(self, texts: Any, length: int | None = None) -> Any:
        """(texts, length) ids for `to_torch`'s layer, by default as long as the longest text."""
        from veclearn.networks.embedding import padded

        require_count(length=length)
        bags = map(self.tokenize, sources.each_text(texts))
        rows = [
            [self.index.get(word, UNKNOWN - FIRST_WORD) + FIRST_WORD for word in bag]
            for bag in bags
        ]
        return padded(rows, length or max([1, *map(len, rows)]), PADDING)

    def from_torch(self, layer: Any) -> "WordVectors":
        """These words with the weights of a layer that `to_torch` made."""
        weights = layer.weight.detach().float().cpu().numpy()[FIRST_WORD:].copy()
        return WordVectors(
            self.words, weights, counts=self.counts, tokenizer=self.tokenizer, phrases=self.phrases
        )

    def evaluate(
        self, analogies: PathLike | None = None, pairs: PathLike | None = None, **options: Any
    ) -> dict[str, Any]:
        """Scores, with their coverage, on a file of analogy questions and a file of word pairs."""
        from veclearn.vectors import scores

        return scores.evaluate(self, analogies, pairs, **options)

    def save(self, path: PathLike, format: str = "veclearn") -> None:
        """Write a model file, or one of the formats that `veclearn convert` offers."""
        from veclearn.vectors.formats import detect as formats

        formats.save_vectors(self, path, format)

    def to_saved(self, kind: str = "vectors") -> store.Saved:
        meta: dict[str, Any] = {"tokenizer": CUSTOM if callable(self.tokenizer) else self.tokenizer}
        arrays = {"words": store.pack_strings(self.words), "vectors": self.vectors}
        if self.counts is not None:
            arrays["counts"] = np.asarray(self.counts, np.int64)
        for number, pairs in enumerate(self.phrases):
            arrays[f"phrases.{number}"] = store.pack_strings(
                [word for pair in pairs for word in pair]
            )
        if self.subwords:
            meta["ngrams"] = asdict(self.subwords.ngrams)
            arrays |= {"bucket_ids": self.subwords.ids, "bucket_vectors": self.subwords.vectors}
        return store.Saved(kind, meta, arrays)

    @staticmethod
    def from_saved(saved: store.Saved) -> "WordVectors":
        arrays, ngrams = saved.arrays, saved.meta.get("ngrams")
        rounds = [
            store.unpack_strings(packed)
            for _, packed in sorted(store.part("phrases", arrays).items())
        ]
        return WordVectors(
            store.unpack_strings(arrays["words"]),
            arrays["vectors"],
            counts=arrays.get("counts"),
            tokenizer=saved.meta["tokenizer"],
            phrases=[list(zip(words[::2], words[1::2], strict=True)) for words in rounds],
            subwords=ngrams
            and SubwordTable(Ngrams(**ngrams), arrays["bucket_ids"], arrays["bucket_vectors"]),
        )
