"""The best items for each query: by their codes, their passages and their exact words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from veclearn import store
from veclearn.data.files import well_formed
from veclearn.data.text.source import Texts, as_string
from veclearn.neighbours import Metric, top
from veclearn.tasks.search.codes import CANDIDATES, Codes
from veclearn.tasks.search.passages import Passages
from veclearn.tasks.search.words import WordIndex

LEVEL_MATCH = 0.7  # a match of words, from 0 to 1, at which a text draws level with the best one
Hits = tuple[np.ndarray, np.ndarray, np.ndarray]  # rows, scores, and passages or -1


class Queries(NamedTuple):
    codes: np.ndarray
    usable: np.ndarray
    own: Sequence[Sequence[int]]  # the rows that are each query itself
    texts: Sequence[str] | None = None  # if they are short texts, whose words count


def by_codes(codes: Codes, metric: Metric, queries: Queries, n: int) -> Iterator[Hits]:
    wanted = n + max(map(len, queries.own))
    found = codes.scores(queries.codes, metric, wanted)
    for scores, usable, own in zip(found, queries.usable, queries.own, strict=True):
        scores[list(own)] = -np.inf
        rows = _best(scores, n) if usable else np.arange(0)
        yield rows, scores[rows], np.full(len(rows), -1)


def _best(scores: np.ndarray, n: int) -> np.ndarray:
    rows = np.flatnonzero(scores > -np.inf)
    return rows[top(scores[rows], n)] if len(rows) else rows


@dataclass(frozen=True)
class TextSearch:
    """Items and passages are numbered in one row, the items first."""

    items: Codes
    passages: Codes | None
    places: np.ndarray  # of the passages
    words: WordIndex

    @classmethod
    def of(cls, source: Texts, items: Codes, passages: Passages, codes: Codes | None) -> Self:
        words = WordIndex.of(_worded(source, len(items), passages))
        return cls(items, codes, passages.places, words)

    def hits(self, queries: Queries, n: int) -> Iterator[Hits]:
        parts = [self.items, self.passages] if self.passages else [self.items]
        count = sum(map(len, parts))
        by_meaning = zip(*(part.scores(queries.codes, "cosine", n) for part in parts), strict=True)
        by_words = self.words.matches(queries.texts or [], count)
        for code, usable, cosines, matches in zip(
            queries.codes, queries.usable, by_meaning, by_words, strict=False
        ):
            scores = np.concatenate(cosines) if usable else np.full(count, -np.inf, np.float32)
            matched = top(matches, CANDIDATES + n)
            for unit in matched[(matches[matched] > 0) & np.isinf(scores[matched])]:
                scores[unit] = self._cosine(code, unit)
            scored = np.flatnonzero((matches > 0) & (scores > -np.inf))
            scores[scored] = _lifted(scores[scored], matches[scored], max(scores.max(), 0))
            yield self._by_item(scores, n)

    def _cosine(self, code: np.ndarray, unit: int) -> float:
        """Of one that the graph passed over, or that has no code, for which it is zero."""
        if self.passages and unit >= len(self.items):
            return self.passages.compared(code, np.array([unit - len(self.items)]), "cosine")[0]
        return self.items.compared(code, np.array([unit]), "cosine")[0]

    def _by_item(self, scores: np.ndarray, n: int) -> Hits:
        """An item scores as the best of itself and its passages."""
        own, of_passages = scores[: len(self.items)], scores[len(self.items) :]
        owners = self.places[:, 0]
        np.maximum.at(own, owners, of_passages)
        rows = _best(own, n)
        stretches = np.searchsorted(owners, np.column_stack([rows, rows + 1]))
        best = [a + of_passages[a:b].argmax() if b > a else -1 for a, b in stretches]
        return rows, own[rows], np.array(best, int)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = store.prefixed("words", self.words.to_arrays()) | {"places": self.places}
        return arrays | store.prefixed(
            "passages", self.passages.to_arrays() if self.passages else {}
        )

    @classmethod
    def from_arrays(cls, items: Codes, arrays: dict[str, np.ndarray]) -> Self:
        passages = store.part("passages", arrays)
        words = WordIndex(**store.part("words", arrays))
        return cls(items, Codes(**passages) if passages else None, arrays["places"], words)


def _lifted(cosines: np.ndarray, matches: np.ndarray, best: float) -> np.ndarray:
    """A good match of words draws level with the best cosine, and a full one is halfway to 1."""
    level = (best - cosines) * np.minimum(matches / LEVEL_MATCH, 1)
    return cosines + level + (1 - best) * matches / 2


def _worded(
    source: Texts, count: int, passages: Passages
) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Short texts and passages, with their numbers."""
    is_short = np.ones(count, bool)
    is_short[passages.places[:, 0]] = False
    done = 0
    for texts, _ in source.batches():
        short = np.flatnonzero(is_short[done : done + len(texts)])
        yield done + short, [well_formed(as_string(texts[row])) for row in short.tolist()]
        done += len(texts)
    for start in range(0, len(passages.texts), 4096):
        some = passages.texts[start : start + 4096]
        yield count + start + np.arange(len(some)), some
