"""Words with their vectors, and the questions that can be asked of them."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from veclearn import store
from veclearn.data.text import sources
from veclearn.data.text import tokenizers
from veclearn.errors import InputError, UnknownWordError, require_choice, require_count
from veclearn.output import PathLike

ANALOGY_METHODS = ("3cosadd", "3cosmul")
_SCORES_AT_ONCE = 2**23
_TOKENS_AT_ONCE = 2**15


class Neighbour(NamedTuple):
    word: str
    similarity: float


class WordVectors:
    """A vector for each word, most frequent word first.

    `tokenizer` names the rule that made the words, which is then applied to queries and texts.
    Without one, a query must match a word exactly, and a text's tokens are tried as written,
    then without punctuation, then in lower case.
    """

    def __init__(
        self,
        words: Sequence[str],
        vectors: Any,
        *,
        counts: np.ndarray | None = None,
        tokenizer: str | None = None,
    ) -> None:
        self.words = list(words)
        self.vectors = np.asarray(vectors, np.float32)
        self.counts = counts
        self.tokenizer = tokenizer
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

    @cached_property
    def _inverse_norms(self) -> np.ndarray:
        norms = np.sqrt(np.einsum("ij,ij->i", self.vectors, self.vectors))
        return np.divide(1, norms, out=np.zeros_like(norms), where=norms > 0)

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
        for cached in ("index", "_inverse_norms"):
            vars(other).pop(cached, None)
        other.words, other.vectors = words, self.vectors[: len(words)]
        other.counts = None if self.counts is None else self.counts[: len(words)]
        return other

    def spelling(self, word: str) -> str:
        """A query as the vocabulary would spell it."""
        if word in self.index or self.tokenizer is None:
            return word
        tokens = self.tokenize(word)
        return tokens[0] if len(tokens) == 1 else word

    def _unseen(self, word: str) -> np.ndarray:
        from rapidfuzz import distance, process

        near = process.extract(
            word.lower(),
            self.words,
            scorer=distance.OSA.normalized_similarity,
            processor=str.lower,
            limit=3,
            score_cutoff=0.5,
        )
        hint = (
            f"Did you mean {', '.join(repr(match[0]) for match in near)}?"
            if near
            else "No word is spelled like it."
        )
        raise UnknownWordError(f"{word!r} is not among the {len(self):,} words. {hint}")

    def tokenize(self, text: str) -> list[str]:
        if self.tokenizer is not None:
            return tokenizers.TOKENIZERS[self.tokenizer](text)
        return [
            word if word in self.index else word.lower()
            for token in tokenizers.whitespace(text)
            for word in ([token] if token in self.index else tokenizers.words(token, lower=False))
        ]

    def cosine(self, first: str, second: str) -> float:
        a, b = _unit(self[[first, second]])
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
            found = self._ranked(_unit(self[batch])[:, None], [[word] for word in batch], n)
            return found[0] if isinstance(query, str) else found
        points = np.asarray(query, np.float32)
        if points.shape[-1] != self.dim or points.ndim > 2:
            raise InputError(f"A query vector needs {self.dim} numbers; got shape {points.shape}.")
        rows = _unit(np.atleast_2d(points))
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
        terms = _unit(self[[word for a, b, c in questions for word in (a, b, c)]]).reshape(
            -1, 3, self.dim
        )
        if method.lower() == "3cosadd":
            terms = _unit(terms[:, 1] - terms[:, 0] + terms[:, 2])[:, None]
        return self._ranked(terms, questions, n)

    def _ranked(
        self, terms: np.ndarray, asked: Sequence[Sequence[str]], n: int
    ) -> list[list[Neighbour]]:
        """The best words, other than those asked, for (queries, 1 or 3, dim) unit vectors.

        One term is scored by cosine, and three by 3CosMul.
        """
        require_count(n=n)
        found, step = [], max(16, _SCORES_AT_ONCE // len(self)) // terms.shape[1]
        for start in range(0, len(terms), step):
            chunk = terms[start : start + step]
            cosines = chunk.reshape(-1, self.dim) @ self.vectors.T
            cosines *= self._inverse_norms
            if chunk.shape[1] == 3:
                shifted = (1 + cosines) / 2
                cosines = shifted[1::3] * shifted[2::3] / (shifted[::3] + 1e-6)
            for scores, words in zip(cosines, asked[start : start + step], strict=True):
                own = {self.spelling(word) for word in words}
                best = [
                    Neighbour(self.words[i], float(scores[i])) for i in _top(scores, n + len(own))
                ]
                found.append([neighbour for neighbour in best if neighbour.word not in own][:n])
        return found

    def embed(self, texts: Any, encoding: str | None = None) -> np.ndarray:
        """A vector for each text, or each line of a file. One with no known word is all zeros."""
        return np.concatenate([*self.embed_chunks(texts, encoding)])

    def embed_chunks(self, texts: Any, encoding: str | None = None) -> Iterator[np.ndarray]:
        """As `embed`, some rows at a time."""
        bags: list[list[str]] = []
        size = 0
        for text in sources.each_text(texts, encoding):
            bags.append(
                self.tokenize(text) if isinstance(text, str) else [*map(self.spelling, text)]
            )
            size += len(bags[-1]) + 1
            if size > _TOKENS_AT_ONCE:
                yield self._pooled(bags)
                bags, size = [], 0
        yield self._pooled(bags)

    def _pooled(self, bags: list[list[str]]) -> np.ndarray:
        out = np.zeros((len(bags), self.dim), np.float32)
        for i, bag in enumerate(bags):
            rows = [self.index[word] for word in bag if word in self.index]
            for start in range(0, len(rows), _TOKENS_AT_ONCE):
                out[i] += self.vectors[rows[start : start + _TOKENS_AT_ONCE]].sum(axis=0) / len(
                    rows
                )
        return out

    def evaluate(
        self, analogies: PathLike | None = None, pairs: PathLike | None = None, **options: Any
    ) -> dict[str, Any]:
        """Scores, with their coverage, on a file of analogy questions and a file of word pairs."""
        from veclearn.vectors import scores

        return scores.evaluate(self, analogies, pairs, **options)

    def save(self, path: PathLike, format: str = "veclearn") -> None:
        """Write a model file, or one of the formats that `veclearn convert` offers."""
        from veclearn.vectors import formats

        formats.save_vectors(self, path, format)

    def to_saved(self, kind: str = "vectors") -> store.Saved:
        arrays = {"words": store.pack_strings(self.words), "vectors": self.vectors}
        if self.counts is not None:
            arrays["counts"] = np.asarray(self.counts, np.int64)
        return store.Saved(kind, {"tokenizer": self.tokenizer}, arrays)

    @staticmethod
    def from_saved(saved: store.Saved) -> "WordVectors":
        return WordVectors(
            store.unpack_strings(saved.arrays["words"]),
            saved.arrays["vectors"],
            counts=saved.arrays.get("counts"),
            tokenizer=saved.meta["tokenizer"],
        )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def _top(scores: np.ndarray, n: int) -> np.ndarray:
    """The places of the n highest scores, highest first."""
    # The nth best of a prefix is a floor that few other scores reach.
    head = scores[: max(n, 16 * int(len(scores) ** 0.5))]
    places = np.flatnonzero(scores >= np.sort(head)[-min(n, len(head))])
    return places[np.argsort(-scores[places], kind="stable")[:n]]
