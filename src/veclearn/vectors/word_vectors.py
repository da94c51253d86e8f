"""Word vectors as users meet them: queries, texts' vectors, PyTorch and files."""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from veclearn import store
from veclearn.data.open import open_texts
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source, nonzero_rows
from veclearn.data.suffixes import FORMATTED
from veclearn.data.text.lexicon import rule_of
from veclearn.data.text.source import Block, Lines, Text, Texts, as_batch
from veclearn.data.text.tokenizers import TOKENIZERS, Tokenizer
from veclearn.errors import InputError, OptionError, require_choice, require_count
from veclearn.machine import ahead
from veclearn.neighbours import Metric
from veclearn.outputs import Outputs
from veclearn.paths import PathLike, suffix
from veclearn.vectors import ranking, scores
from veclearn.vectors.formats.detect import read_vectors
from veclearn.vectors.formats.write import write_vectors
from veclearn.vectors.pooling import WEIGHTINGS, Pooling, text_chunk
from veclearn.vectors.ranking import Neighbour
from veclearn.vectors.table import WordTable

if TYPE_CHECKING:
    import polars as pl

PADDING, UNKNOWN, FIRST_WORD = 0, 1, 2
KERNELS_FROM = 2**21  # characters, which Python pools in the time that Numba takes to start
_BLOCKS_AHEAD = 8  # about as many as are unpacked or parsed in that time


class Vocabulary(Source):
    """A model's own words as items."""

    noun = "words"

    def __init__(self, words: list[str], reading: Reading) -> None:
        super().__init__("The vocabulary", reading)
        self.words = words

    def count(self) -> int:
        return len(self.words)

    def items(self) -> pl.Series:
        import polars as pl

        return pl.Series(self.words)


class WordVectors(WordTable):
    """A vector for each word, most frequent word first.

    `tokenizer` names the rule that made the words, which is then applied to queries and texts, and
    `lexicon` holds the words that the rule learned or was given. Without a tokenizer, a query must
    match a word exactly, and a text's tokens are tried as written, then without punctuation, then
    in lower case. With `subwords`, unseen words have vectors too.
    """

    kind = "vectors"
    noun = "word vectors"
    reads: Reads = "texts"
    metric: Metric = "cosine"
    weighting = "frequency"

    def cosine(self, first: str, second: str) -> float:
        return ranking.cosine(self, first, second)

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
            found = ranking.nearest(self, self[batch], [[word] for word in batch], n)
            return found[0] if isinstance(query, str) else found
        points = np.asarray(query, np.float32)
        if points.shape[-1] != self.dim or points.ndim > 2:
            raise InputError(f"A query vector needs {self.dim} numbers; got shape {points.shape}.")
        if not np.isfinite(points).all():
            raise InputError("A query vector holds values that are not finite numbers.")
        rows = np.atleast_2d(points)
        found = ranking.nearest(self, rows, [[]] * len(rows), n)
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
        return ranking.analogies(self, questions, n, method)

    def embed(
        self,
        texts: Any,
        *,
        weighting: str = "frequency",
        encoding: str | None = None,
        unit: str | None = None,
    ) -> np.ndarray:
        """A vector for each text, line of a file or document. One with no known word is all zeros.

        "frequency" counts common words less and removes what all texts share; "mean" does neither.
        `unit` is "line" or "file", by default the one that the vectors were fitted with.
        """
        source = open_texts(texts, Reading(encoding, unit=unit).after(self.settled))
        chunks = [chunk.values for chunk in self.weighted(weighting).code_chunks(source)]
        return np.concatenate([np.empty((0, self.dim), np.float32), *chunks])

    def weighted(self, weighting: str) -> Self:
        """The same vectors, with another way to make a text's vector of them."""
        require_choice("weighting", weighting, WEIGHTINGS)
        if weighting == self.weighting:
            return self
        other = copy.copy(self)
        other.weighting = weighting
        vars(other).pop("_pooling", None)
        return other

    @cached_property
    def _pooling(self) -> Pooling:
        return Pooling.of(self, self.weighting)

    def open(self, data: Any, reading: Reading) -> Source:
        """Texts or, for None, the vocabulary. Tasks pass on their remarks, and so ours too."""
        source: Source
        if data is None:
            source = Vocabulary(self.words, reading)
        else:
            source = open_texts(data, reading.after(self.settled))
        source.remarks += [remark for remark in self.remarks if remark not in source.remarks]
        return source

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        if not isinstance(source, Texts):
            yield Chunk(self.vectors, usable=nonzero_rows(self.vectors))
            return
        is_large, blocks = _is_large(_read_ahead(source))
        has_rule = self.tokenizer in TOKENIZERS or (self.tokenizer is None and not self.phrases)
        if is_large and has_rule:
            from veclearn.vectors.bulk import pooled_chunks

            yield from pooled_chunks(self, self._pooling, blocks)
            return
        for texts, items in map(as_batch, blocks):
            yield text_chunk(self._pooling.apply(self, texts), items)

    def roles(self) -> ColumnRoles:
        return ColumnRoles()

    def word_vectors(self) -> Self:
        return self

    def word_rule(self) -> Tokenizer:
        return rule_of(self.lexicon)

    def facts(self) -> dict[str, Any]:
        facts = {"kind": self.kind, "words": len(self), "dim": self.dim}
        reading = {"text_column": self.settled.text_column, "unit": self.settled.unit}
        return facts | {"first_words": self.word_list.first(8)} | reading

    def token_vectors(self, text: Text) -> tuple[list[str], np.ndarray]:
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
        bags = map(self.tokenize, open_texts(texts, Reading(settled=self.settled)))
        index = self.index
        rows = [[index[w] + FIRST_WORD if w in index else UNKNOWN for w in bag] for bag in bags]
        return padded(rows, length or max([1, *map(len, rows)]), PADDING)

    def from_torch(self, layer: Any) -> WordVectors:
        """These words with the weights of a layer that `to_torch` made."""
        weights = layer.weight.detach().float().cpu().numpy()[FIRST_WORD:]
        return WordVectors(
            self.words,
            weights,
            counts=self.counts,
            tokenizer=self.tokenizer,
            phrases=self.phrases,
            lexicon=self.lexicon,
        )

    def evaluate(
        self,
        analogies: PathLike | None = None,
        pairs: PathLike | None = None,
        *,
        restrict: int = 300_000,
        method: str = "3cosadd",
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Scores, with their coverage, on a file of analogy questions and a file of word pairs."""
        return scores.evaluate(self, analogies, pairs, restrict, method, encoding)

    def save(self, path: PathLike, format: str = "veclearn", *, overwrite: bool = False) -> None:
        """Write a model file, or one of the formats that `veclearn convert` offers."""
        write_vectors(self, path, format, Outputs(overwrite=overwrite))


def _read_ahead(source: Texts) -> Iterator[Block]:
    """Only plain files are left to another thread.

    The user's iterator may be bound to this one, a pipe may never answer, and PDFium crashes if
    a later pass meets a thread that was left behind.
    """
    plain = [os.path.isfile(path) and suffix(path) not in FORMATTED for path in source.files]
    return ahead(source.blocks(), _BLOCKS_AHEAD) if plain and all(plain) else source.blocks()


def _is_large(blocks: Iterator[Block]) -> tuple[bool, Iterator[Block]]:
    """Whether there is enough text for the kernels, and all of the blocks again."""
    seen, size = [], 0
    for texts, items in blocks:
        seen.append((texts, items))
        if isinstance(texts, Lines):
            size += len(texts)
        else:
            size += sum(len(text) + 1 for text in texts if isinstance(text, str))
        if size >= KERNELS_FROM or not size:  # token lists gain nothing
            break
    return size >= KERNELS_FROM, itertools.chain(seen, blocks)


def load_vectors(path: PathLike, *, limit: int | None = None) -> WordVectors:
    """Open a veclearn model or another tool's vectors, compressed or not.

    `limit` keeps only the first words, which are the most frequent. Whatever was odd about the
    file, such as a wrong count or damaged keys, is in the result's `remarks`.
    """
    require_count(limit=limit)
    if not store.is_model(path):
        table = read_vectors(path, limit)
        found = WordVectors(
            table.words, table.vectors, counts=table.counts, subwords=table.subwords
        )
        found.remarks = table.remarks
        return found
    saved = store.read(path)
    if "words" not in saved.meta:
        raise InputError(
            f"{path} is a {saved.kind} model, which has no words. Fit word2vec on text for those."
        )
    with store.explained(path):
        return WordVectors.from_saved(saved).head(limit)
