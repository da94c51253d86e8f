"""Words with their vectors, and the rule that finds them in a text."""

import copy
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from veclearn import store
from veclearn.data.reading import Settled
from veclearn.data.text import earlier_chinese, tokenizers
from veclearn.data.text.lexicon import Lexicon, lexicon_arrays, lexicon_in, rule_of
from veclearn.data.text.phrases import Pairs, join_tokens
from veclearn.data.text.source import Text
from veclearn.errors import InputError, UnknownWordError
from veclearn.neighbours import Neighbours
from veclearn.vectors.ngrams import Ngrams, SubwordTable
from veclearn.vectors.sketch import Sketch
from veclearn.vectors.word_list import PackedWords, WordList

CUSTOM = "custom"  # in a file, for a tokenizer that was a Python function
WORD_RULES = tuple(tokenizers.MARKED)
LARGEST = 1e15  # in a file; the squared length of a vector with larger numbers can overflow
SKETCHED_FROM = 2**27  # numbers; fewer are scanned in 20 ms, and need not load Numba
SKETCHED_DIM = 64  # a shorter row is read as fast as its sketch is
SUGGESTED_FROM = 50_000  # words, the most frequent, which a misspelling is compared with


def _folded(word: str) -> str:
    """The same for two ways to type one word."""
    return unicodedata.normalize("NFC", word.casefold()).replace("’", "'")


def require_numbers(values: np.ndarray) -> np.ndarray:
    """For something that was computed from each of some vectors."""
    if np.isnan(values).any():
        raise InputError(
            "Some word vectors are not numbers, so their file is damaged. Copy or fit it again."
        )
    return values


class WordTable:
    """What the pooling, ranking, scoring and writing of `WordVectors` work on."""

    def __init__(
        self,
        words: Sequence[str] | WordList,
        vectors: Any,
        *,
        counts: np.ndarray | None = None,
        tokenizer: str | tokenizers.Tokenizer | None = None,
        phrases: Sequence[Pairs] = (),
        subwords: SubwordTable | None = None,
        lexicon: Lexicon | None = None,
    ) -> None:
        if not isinstance(words, WordList):
            words = WordList(tokenizers.all_well_formed(list(words)))
        self.word_list = words
        self.vectors = vectors
        self.counts = counts
        self.tokenizer, self.phrases, self.subwords = tokenizer, phrases, subwords
        self._lexicon = lexicon
        self._is_earlier = False  # whether it was saved before models had a lexicon
        self.settled = Settled()  # about the text that they were learned from
        self.remarks: list[str] = []  # on what was odd about their file, for the user

    @property
    def words(self) -> list[str]:
        return self.word_list.strings

    @property
    def index(self) -> dict[str, int]:
        """Each word's row."""
        return self.word_list.index

    @property
    def vectors(self) -> np.ndarray:
        """A row for each word. Searches remember their lengths, so assign to change them."""
        view = self._vectors.view()
        view.flags.writeable = False
        return view

    @vectors.setter
    def vectors(self, vectors: Any) -> None:
        frozen = isinstance(vectors, np.ndarray) and not vectors.flags.writeable
        array = np.asarray(vectors, np.float32, copy=None if frozen else True)
        if array.ndim != 2 or len(array) != len(self) or not array.size:
            raise InputError(
                f"{len(self)} words need an array with one row for each, "
                f"not one of shape {array.shape}."
            )
        self._vectors = array
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    @property
    def lexicon(self) -> Lexicon | None:
        """What the rule `words` learned, or else the Chinese words among these."""
        if self._lexicon or self._is_earlier or self.tokenizer in WORD_RULES:
            return self._lexicon
        return self._own_lexicon

    @cached_property
    def _own_lexicon(self) -> Lexicon:
        return Lexicon.of_vocabulary(self.words, self.frequencies)

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def frequencies(self) -> np.ndarray:
        """The counts or, without them, what Zipf's law gives for words in falling order."""
        if self.counts is None:
            return 5 * len(self) // np.arange(1, len(self) + 1)
        return np.asarray(self.counts)

    @cached_property
    def neighbours(self) -> Neighbours:
        index = Neighbours(self.vectors, "cosine")
        require_numbers(index.inverse_norms)
        return index

    @cached_property
    def sketch(self) -> Sketch | None:
        """What speeds up single queries, if there are enough numbers for that to matter."""
        if self.vectors.size < SKETCHED_FROM or self.dim < SKETCHED_DIM:
            return None
        return Sketch.of(self.vectors)

    def __len__(self) -> int:
        return len(self.word_list)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self):,} words, {self.dim} dimensions>"

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.row(word) is not None

    def __getitem__(self, words: str | Iterable[str]) -> np.ndarray:
        """One word's vector, or a row for each of several."""
        if not isinstance(words, str):
            return np.array([self[word] for word in words], np.float32).reshape(-1, self.dim)
        row = self.row(words)
        return self._unseen(words) if row is None else np.array(self.vectors[row])

    def row(self, word: str) -> int | None:
        """That of a query, however it is spelled."""
        row = self.word_list.row(word)
        return self.word_list.row(self.spelling(word)) if row is None else row

    def head(self, n: int | None) -> Self:
        """The n most frequent words."""
        if n is None or n >= len(self):
            return self
        return self._with(self.word_list.first(n))

    def replace_spaces(self, substitute: str) -> Self:
        """The same vectors with no spaces in their words, as other tools need them."""
        words = [substitute.join(re.split("[ \t\n\r\v\f]", word)) for word in self.words]
        if len(set(words)) < len(self.index):
            raise InputError(
                f"With {substitute!r} for spaces, two words become one. Choose another mark."
            )
        return self._with(words)

    def _with(self, words: list[str]) -> Self:
        other = copy.copy(self)
        other.word_list = WordList(words)
        other.vectors = self.vectors[: len(words)]
        other.counts = None if self.counts is None else self.counts[: len(words)]
        return other

    def spelling(self, word: str) -> str:
        """A query as the vocabulary would spell it."""
        if self.tokenizer in (None, CUSTOM) or self.word_list.row(word) is not None:
            return word
        if self.tokenizer == "words" and self.lexicon and not self.phrases:
            # Cut or not, Chinese comes to the same query, and cutting would load Numba.
            tokens = tokenizers.words(word, tokenizers.whole, self.lexicon.uncut)
        else:
            tokens = self.tokenize(word)
        if self.tokenizer == "words" and tokens[1:] == ["s"] and word[-2:-1] in ("'", "’"):
            return tokens[0]  # a possessive stands for its noun
        if len(tokens) == 1:
            return tokens[0]
        return " ".join(word.lower().split()) if self.tokenizer in WORD_RULES else word

    def respellings(self, words: Iterable[str]) -> list[str]:
        """Remarks on the queries that are answered as another word. Letter case does not count."""
        spellings = {word: self.spelling(word) for word in words}
        return [
            f"{word!r} is read as {spelled!r}, since that is how this model cuts text."
            for word, spelled in spellings.items()
            if _folded(word) != _folded(spelled)
        ]

    def lost_symbols(self, text: str) -> list[str]:
        """A remark if a text has words such as c++, or emoji, that this model's rule drops."""
        if self.tokenizer != "words-1":
            return []
        if not any(re.search(r"[+#]", w) or not self.tokenize(w) for w in tokenizers.words(text)):
            return []
        read = " ".join(self.tokenize(text))
        return [f"{text!r} is read as {read!r}, since that is how this model cuts text."]

    def _unseen(self, word: str) -> np.ndarray:
        if self.subwords and (guessed := self.subwords.guess([self.spelling(word)])[0]).any():
            return guessed
        import difflib

        common = self.word_list.first(SUGGESTED_FROM)
        by_lower = {known.lower(): known for known in reversed(common)}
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

    def tokenize(self, text: Text) -> list[str]:
        """A text cut as the model cuts it, with its phrases joined and unknown words kept.

        Each of a list of tokens is only spelled as the vocabulary would spell it.
        """
        if not isinstance(text, str):
            index = self.index
            tokens = [token if token in index else self.spelling(token) for token in text]
        elif self.tokenizer == CUSTOM:
            raise InputError(
                "This model was fitted with a Python function as its tokenizer, which a file "
                "cannot hold. Give token lists, or load it with veclearn.load(path, "
                "tokenizer=function)."
            )
        elif self.tokenizer == "words":
            tokens = rule_of(self.lexicon)(text)
        elif self.tokenizer is not None:
            rule = self.tokenizer
            tokens = list(rule(text) if callable(rule) else tokenizers.TOKENIZERS[rule](text))
        else:
            tokens = [word for token in tokenizers.whitespace(text) for word in self._likely(token)]
        return join_tokens(tokens, self._joins)

    def _likely(self, token: str) -> list[str]:
        """A token as it is written, or else without punctuation, or else in lower case."""
        if token in self.index:
            return [token]
        words = tokenizers.words_1(token, self._cut_han, lower=False)
        return [word if word in self.index else word.lower() for word in words]

    def _cut_han(self, run: str) -> list[str]:
        return self.lexicon.cut(run) if self.lexicon else earlier_chinese.cut(run)

    @cached_property
    def _joins(self) -> list[frozenset[tuple[str, str]]]:
        return [frozenset(pairs) for pairs in self.phrases]

    def to_saved(self, kind: str = "vectors") -> store.Saved:
        words: dict[str, Any] = {
            "tokenizer": CUSTOM if callable(self.tokenizer) else self.tokenizer,
            "ngrams": None,
        }
        arrays = {"words": self.word_list.packed, "vectors": self.vectors}
        arrays |= lexicon_arrays(self.lexicon)
        if self.sketch:
            arrays |= store.prefixed("sketch", self.sketch.arrays())
        if self.counts is not None:
            arrays["counts"] = np.asarray(self.counts, np.int64)
        for number, pairs in enumerate(self.phrases):
            arrays[f"phrases.{number}"] = store.pack_strings([w for pair in pairs for w in pair])
        if self.subwords:
            ngrams = self.subwords.ngrams
            words["ngrams"] = {
                "min_n": ngrams.min_n,
                "max_n": ngrams.max_n,
                "buckets": ngrams.buckets,
            }
            arrays |= {"bucket_ids": self.subwords.ids, "bucket_vectors": self.subwords.vectors}
        return store.Saved(kind, {"words": words, "reading": self.settled.to_meta()}, arrays)

    @classmethod
    def from_saved(cls, saved: store.Saved) -> Self:
        arrays, subwords = saved.arrays, None
        if sizes := saved.meta["words"]["ngrams"]:
            ngrams = Ngrams(sizes["min_n"], sizes["max_n"], sizes["buckets"])
            subwords = SubwordTable(ngrams, arrays["bucket_ids"], arrays["bucket_vectors"])
        packed = sorted(store.part("phrases", arrays).items())
        rounds = [store.unpack_strings(words) for _, words in packed]
        table = cls(
            PackedWords(arrays["words"]),
            arrays["vectors"],
            counts=arrays.get("counts"),
            tokenizer=saved.meta["words"]["tokenizer"],
            phrases=[list(zip(words[::2], words[1::2], strict=True)) for words in rounds],
            subwords=subwords,
            lexicon=lexicon_in(saved),
        )
        if sketch := store.part("sketch", arrays):
            table.sketch = Sketch(**sketch)
        table._is_earlier = table._lexicon is None
        table.settled = Settled.from_meta(saved.meta["reading"])
        return table
