"""A distinct name for each group of any partition."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from veclearn.data.text.column import table_of
from veclearn.data.text.source import Texts
from veclearn.progress import silent
from veclearn.tasks.cluster.codes import typical_rows
from veclearn.tasks.cluster.telling_columns import TellingColumns
from veclearn.tasks.cluster.telling_words import TellingWords
from veclearn.tasks.items import Items
from veclearn.vectors.word_vectors import Vocabulary

SAMPLE = 50_000  # items, whose words or cells are read
SHOWN_WORDS = 3  # of a vocabulary
LONGEST_QUOTE = 40  # characters


class Namer:
    """Reads the items' words or cells once, so that each further partition costs little."""

    def __init__(self, items: Items) -> None:
        self._items, source = items, items.source
        self._rows = np.sort(np.random.default_rng(0).permutation(items.usable_rows())[:SAMPLE])
        self._teller: TellingWords | TellingColumns | None = None
        if isinstance(source, Texts):
            self._teller = TellingWords(items, source, self._rows)
        elif (table := table_of(source)) is not None:
            self._teller = TellingColumns(items, table, self._rows)

    def names(self, labels: np.ndarray, typical: Sequence[np.ndarray] | None = None) -> list[str]:
        """`labels` has each item's group, from 0 without gaps, or -1 for none.

        `typical` is their `typical_rows`, if the caller has them already.
        """
        typical = typical or typical_rows(self._items, labels, silent)
        if self._teller is None:
            return _numbered(self._after_items(typical))
        parts = self._teller.parts(labels[self._rows], len(typical))
        names = list(map(self._teller.joint.join, _enough(parts, self._teller.usual_parts)))
        nameless = [number for number, name in enumerate(names) if not name]
        others = self._after_items([typical[number] for number in nameless]) if nameless else []
        for number, name in zip(nameless, others, strict=True):
            names[number] = name
        return _numbered(names)

    def _after_items(self, typical: Sequence[np.ndarray]) -> list[str]:
        source, names = self._items.source, self._items.names
        if isinstance(source, Vocabulary):
            return after_words(names, typical)
        firsts = np.array([rows[0] for rows in typical])
        if source.are_files:
            return [str(name) for name in names.gather(firsts)]
        likes = [f"like item {name}" for name in names.gather(firsts)]
        if not isinstance(source, Texts):
            return likes
        quotes = (" ".join(text.split())[:LONGEST_QUOTE] for text in source.texts_of(firsts))
        return [quote or like for quote, like in zip(quotes, likes, strict=True)]


def after_words(words: pl.Series, typical: Sequence[np.ndarray]) -> list[str]:
    """Each group's name from the most frequent of its typical words, which come first."""
    heads = (np.sort(rows[: max(SHOWN_WORDS, len(rows) // 4)]) for rows in typical)
    return [", ".join(words.gather(rows[:SHOWN_WORDS])) for rows in heads]


def _enough(parts: list[list[str]], usual: int) -> list[list[str]]:
    """Each group's first parts, and more of them where another group has the same."""
    chosen = [own[:usual] for own in parts]
    for length in range(usual + 1, max(map(len, parts)) + 1):
        uses = Counter(map(frozenset, chosen))
        chosen = [
            own[:length] if uses[frozenset(first)] > 1 else first
            for own, first in zip(parts, chosen, strict=True)
        ]
    return chosen


def _numbered(names: list[str]) -> list[str]:
    """With a number behind any that still repeats an earlier one."""
    distinct: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for name in names:
        candidate = name
        while candidate in distinct:
            uses[name] += 1
            candidate = f"{name} ({uses[name] + 1})"
        distinct[candidate] = None
    return list(distinct)
