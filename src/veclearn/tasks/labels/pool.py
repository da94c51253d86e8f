"""The items that a classifier learns from or labels, a part at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from veclearn.data.text.source import Texts, as_string
from veclearn.data.text.tokenizers import Tokenizer, words
from veclearn.features.bags import Terms
from veclearn.models.protocols import Decodes, can, model_of, word_rule_of
from veclearn.neighbours import Metric, unit
from veclearn.tasks.items import Items

MOST_WORDS = 50_000


class Batch(NamedTuple):
    points: np.ndarray
    words: sparse.csr_array | None = None  # if they are texts
    unseen: np.ndarray | None = None  # the share of each text's words that are not among those

    @classmethod
    def of_texts(cls, points: np.ndarray, found: sparse.csr_array, bags: list[list[str]]) -> Self:
        lengths = np.array(list(map(len, bags)))
        return cls(points, found, (lengths - (found**2).sum(axis=1)) / (lengths + 1))

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Pool:
    codes: np.ndarray
    usable: np.ndarray
    metric: Metric = "euclidean"
    texts: Texts | None = None
    # Codes of texts and a pretrained model's have many directions that no class needs.
    is_general: bool = False
    word_rule: Tokenizer = words
    is_table: bool = False  # whether the codes are known to stand for columns

    @classmethod
    def of(cls, items: Items) -> Self:
        source, metric = items.source, items.embedder.metric
        texts = source if metric == "cosine" and isinstance(source, Texts) else None
        is_general = metric == "cosine" and (texts is not None or source.has_pictures)
        are_rows = items.embedder.reads == "rows" and not source.has_pictures
        is_table = are_rows and can(model_of(items.embedder), Decodes)
        word_rule = word_rule_of(items.embedder)
        return cls(items.codes, items.usable, metric, texts, is_general, word_rule, is_table)

    @classmethod
    def of_points(cls, points: np.ndarray) -> Self:
        return cls(points, np.ones(len(points), bool))

    def __len__(self) -> int:
        return len(self.codes)

    def points(self, rows: np.ndarray | slice) -> np.ndarray:
        return unit(self.codes[rows]) if self.metric == "cosine" else self.codes[rows]

    def sample(self, rows: np.ndarray) -> tuple[Batch, Terms | None]:
        """Also the words that several of these texts share."""
        if self.texts is None:
            return Batch(self.points(rows)), None
        bags = list(map(self.word_rule, self.texts.texts_of(rows)))
        terms, found = Terms.shared_in(bags, MOST_WORDS)
        return Batch.of_texts(self.points(rows), found, bags), terms

    def batches(self, size: int, terms: Terms | None) -> Iterator[tuple[slice, Batch]]:
        texts = iter(self.texts or ())
        for start in range(0, len(self), size):
            part = slice(start, start + size)
            if terms is None:
                yield part, Batch(self.points(part))
                continue
            bags = [self.word_rule(as_string(text)) for text in islice(texts, size)]
            yield part, Batch.of_texts(self.points(part), terms.rows(bags), bags)
