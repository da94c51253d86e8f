"""Items that are ready for labels to spread over them, for as many sets of labels as are tried."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from veclearn.data.text.source import Texts, as_string
from veclearn.data.text.tokenizers import words
from veclearn.errors import require_count
from veclearn.features.bags import Terms
from veclearn.neighbours import Neighbours
from veclearn.tasks.items import Items
from veclearn.tasks.labels import propagation
from veclearn.tasks.labels.focus import Focus

Split = tuple[np.ndarray, np.ndarray]  # the labels to teach, and those to ask
MOST_WORDS = 50_000
FEWEST_TO_FOCUS = 200  # items; with fewer, the words and directions that are found are chance


class Scale(NamedTuple):
    """What takes points to a mean of 0 and a mean square length of 1."""

    centre: np.ndarray
    length: float

    @classmethod
    def of(cls, points: np.ndarray) -> Self:
        centre = points.mean(axis=0)
        return cls(centre, float(np.sqrt(np.mean((points - centre) ** 2) * points.shape[1])) or 1)

    def apply(self, points: np.ndarray) -> np.ndarray:
        return np.asarray((points - self.centre) / self.length, np.float32)


@dataclass(frozen=True)
class Space:
    """Where later items go among those whose codes the labels have turned."""

    scale: Scale
    terms: Terms | None
    focus: Focus

    def points_of(self, items: Items) -> np.ndarray:
        rows = self.terms.rows(_bags(items)) if self.terms else None
        return self.focus.apply(self.scale.apply(items.points), rows)


class Spread(NamedTuple):
    chances: np.ndarray  # (items, classes)
    points: np.ndarray  # among which they spread
    space: Space | None  # None if those are the codes


@dataclass
class Spreader:
    points: np.ndarray
    n_neighbors: int
    focuses: bool = False  # whether the labels may turn the codes
    terms: Terms | None = None
    words: sparse.csr_array | None = None

    @classmethod
    def of(cls, items: Items, n_neighbors: int) -> Self:
        """Codes of texts and a pretrained model's have many directions that no class needs."""
        points, are_texts = items.usable_points(), isinstance(items.source, Texts)
        focuses = items.embedder.metric == "cosine" and (are_texts or items.source.has_pictures)
        focuses = focuses and len(points) >= FEWEST_TO_FOCUS
        if not (focuses and are_texts):
            return cls(points, n_neighbors, focuses)
        terms, rows = Terms.shared_in(_bags(items), MOST_WORDS)
        return cls(points, n_neighbors, focuses, terms, rows[items.usable_rows()])

    @cached_property
    def _scale(self) -> Scale:
        return Scale.of(self.points)

    @cached_property
    def _centred(self) -> np.ndarray:
        return self._scale.apply(self.points)

    @cached_property
    def _graph(self) -> sparse.csr_array:
        return self._graph_of(self._centred)

    def _graph_of(self, points: np.ndarray) -> sparse.csr_array:
        require_count(n_neighbors=self.n_neighbors)
        return Neighbours(points).graph(self.n_neighbors).astype(np.float32)

    def spread(self, rows: np.ndarray, classes: np.ndarray, n_classes: int) -> Spread:
        """`rows` have these `classes`. A class that none of them has gets no chance."""
        present, numbered = np.unique(classes, return_inverse=True)
        found = _propagated(self._centred, self._graph, rows, numbered)
        points, space = self.points, None
        if self.focuses:
            focus, points = Focus.learn(self._centred, self.words, found, rows, numbered)
            centred = Scale.of(points).apply(points)
            found = _propagated(centred, self._graph_of(centred), rows, numbered)
            space = Space(self._scale, self.terms, focus)
        chances = np.zeros((len(points), n_classes), np.float32)
        chances[:, present] = found
        return Spread(chances, points, space)

    def marks(self, rows: np.ndarray, classes: np.ndarray, split: Split) -> np.ndarray:
        """Whether each label that is asked for is found from those that are taught."""
        taught, asked = split
        chances = self.spread(rows[taught], classes[taught], classes.max() + 1).chances
        return np.asarray(chances[rows[asked]].argmax(axis=1) == classes[asked])

    def unfocused(self) -> Self:
        """One that stops after the first spread, and shares this one's graph."""
        other = replace(self, focuses=False)
        other._centred, other._graph = self._centred, self._graph
        return other


def _propagated(
    points: np.ndarray, graph: sparse.csr_array, rows: np.ndarray, classes: np.ndarray
) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        found = propagation.propagate(points, graph, rows, classes, classes.max() + 1)
    return np.asarray(found / found.sum(axis=1, keepdims=True))


def _bags(items: Items) -> Iterator[list[str]]:
    return (words(as_string(text)) for text in cast(Texts, items.source))
