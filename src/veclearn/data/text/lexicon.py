"""All that a model needs, beyond the rule `words`, to cut any text as it cut its own."""

from __future__ import annotations

import re
import sys
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from veclearn import store
from veclearn.data.text import tokenizers

if TYPE_CHECKING:
    from veclearn.data.text.trie import Trie  # which loads Numba

END = "\0"  # of a word in a list, and of a run of characters in a text
_PART = "lexicon"
# Times the square of its length, what a word of the user's gains. It outweighs any other cut, and
# of two that overlap the longer wins.
_GAIN = 2**16

_HAN_WORD = re.compile(f"{tokenizers.HAN}+")
# A word's cost is minus the logarithm of its share of text, in tenths. Whole numbers add up alike
# on every machine, and the dearest fits in a byte.
COST_UNIT, DEAREST = 0.1, 255
UNKNOWN_COST = 200  # of a character that is no word: that of one in 500 million
_NEVER = 2**20  # dearer than any word's characters one by one


def costs_of(shares: np.ndarray) -> np.ndarray:
    costs = np.rint(-np.log(np.maximum(shares, np.exp(-DEAREST * COST_UNIT))) / COST_UNIT)
    return np.where(shares > 0, costs, _NEVER).astype(np.int64)


def ended(words: Iterable[str]) -> str:
    return END.join([*words, ""])


class CutsRuns(Protocol):
    def stops(self, runs: str) -> np.ndarray:
        """Where each word of some Han characters ends. An END between runs is a word too."""


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Chinese is cut into the words whose costs add up to the least. Saved models depend on it."""

    packed: np.ndarray  # the Chinese words, `ended` and compressed
    costs: np.ndarray  # a byte for each
    variants: np.ndarray  # (n, 2): a character, and the one that it is looked up as
    dictionary: tuple[str, ...] = ()  # the user's words, normalised

    @classmethod
    def of(cls, costs: Mapping[str, int], variants: Mapping[int, int]) -> Self:
        packed = zlib.compress(ended(costs).encode("utf-16-le"), 1)
        return cls(
            np.frombuffer(packed, np.uint8),
            np.array(list(costs.values()), np.uint8),
            np.array(list(variants.items()), np.int32).reshape(-1, 2),
        )

    @classmethod
    def of_vocabulary(cls, words: Sequence[str], counts: np.ndarray) -> Self:
        """For words that someone else has cut, so that the same ones are found in a text."""
        rows = [row for row, word in enumerate(words) if _HAN_WORD.fullmatch(word)]
        costs = costs_of(np.maximum(counts[rows], 1) / max(counts.sum(), 1)).tolist()
        return cls.of({words[row]: cost for row, cost in zip(rows, costs, strict=True)}, {})

    def with_dictionary(self, entries: Iterable[str]) -> Self:
        return replace(self, dictionary=tuple(dict.fromkeys([*self.dictionary, *entries])))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_trie"}

    def _ended_words(self) -> str:
        return zlib.decompress(self.packed.tobytes()).decode("utf-16-le")

    def word_costs(self) -> dict[str, int]:
        return dict(zip(self._ended_words().split(END)[:-1], self.costs.tolist(), strict=True))

    @property
    def knows_chinese(self) -> bool:
        """Whether it holds a whole dictionary, and not just some words that a text quoted."""
        return len(self.variants) > 0

    @cached_property
    def forms(self) -> dict[int, int]:
        """`variants` for `str.translate`."""
        return dict(self.variants.tolist())

    @cached_property
    def uncut(self) -> re.Pattern[str] | None:
        """Finds the user's words that are not all Chinese, and that the rule would cut or trim."""
        cut = [e for e in self.dictionary if tokenizers.words(e, tokenizers.whole) != [e]]
        return tokenizers.pattern_of(cut) if cut else None

    @cached_property
    def _trie(self) -> tuple[Trie, np.ndarray, np.ndarray]:
        """With its words' costs, and `forms` as an array, which is ten times as fast."""
        from veclearn.data.text.trie import Trie

        own = [e for e in self.dictionary if len(e) > 1 and tokenizers.han_runs(e) == [e]]
        gains = np.array([-_GAIN * len(entry) ** 2 for entry in own], np.int64)
        trie = Trie(self._ended_words() + ended(own).translate(self.forms))
        forms = np.arange(sys.maxunicode + 1, dtype=np.uint32)
        forms[self.variants[:, 0]] = self.variants[:, 1]
        return trie, np.concatenate([self.costs, gains, [UNKNOWN_COST]]), forms

    def stops(self, runs: str) -> np.ndarray:
        trie, costs, forms = self._trie
        usual = forms.take(np.frombuffer(runs.encode("utf-32-le"), np.uint32))
        return trie.cut(usual.tobytes().decode("utf-32-le"), costs)[1]

    def cut(self, run: str) -> list[str]:
        stops = self.stops(run).tolist()
        return [run[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]

    def words(self, text: str) -> list[str]:
        return tokenizers.words(text, self.cut, self.uncut)


def rule_of(lexicon: Lexicon | None) -> tokenizers.Tokenizer:
    """The rule `words`, as a model with this lexicon or with none applies it."""
    return tokenizers.words if lexicon is None else lexicon.words


def dictionary_of(lexicon: Lexicon | None) -> list[str] | None:
    """The option with which a loaded model would be fitted alike."""
    return list(lexicon.dictionary) if lexicon and lexicon.dictionary else None


def lexicon_arrays(lexicon: Lexicon | None) -> dict[str, np.ndarray]:
    if lexicon is None:
        return {}
    arrays = {"words": lexicon.packed, "costs": lexicon.costs, "variants": lexicon.variants}
    return store.prefixed(_PART, arrays | {"dictionary": store.pack_strings(lexicon.dictionary)})


def lexicon_in(saved: store.Saved) -> Lexicon | None:
    """Every kind of model keeps it under the same names."""
    if not (arrays := store.part(_PART, saved.arrays)):
        return None
    dictionary = tuple(store.unpack_strings(arrays["dictionary"]))
    return Lexicon(arrays["words"], arrays["costs"], arrays["variants"], dictionary)
