"""Reading the items' codes and words some at a time, since a million do not bear copying."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from veclearn.algebra import principal_axes
from veclearn.data.text.source import Texts, as_string
from veclearn.models.protocols import word_rule_of
from veclearn.neighbours import unit
from veclearn.progress import Callback
from veclearn.tasks.cluster.partitions import by_distance, squared_lengths
from veclearn.tasks.items import Items
from veclearn.tasks.points import parts_of, points_of

DIM = 128  # more make the search for neighbours slower, and the groups no better
SHAPED_BY, CENTRED_BY = 5000, 1000  # items, which give the shape of all and a group's centre
LONGEST_TEXT = 5000  # characters, by which a document has shown its subject
FARTHEST = 1e6  # times the usual size of a code, whose squares still add up in float32


def words_of(items: Items, texts: Texts, rows: np.ndarray) -> Iterator[list[str]]:
    """For ascending rows."""
    wanted, words = np.bincount(rows).tolist(), word_rule_of(items.embedder)
    return (words(as_string(text)[:LONGEST_TEXT]) for text in compress(texts, wanted))


@dataclass(frozen=True)
class Space:
    """The main directions of the codes, at a size that float32 can hold."""

    centre: np.ndarray
    size: float
    axes: np.ndarray | None
    is_cosine: bool

    @classmethod
    def of(cls, points: np.ndarray, is_cosine: bool) -> Self:
        centre = points.mean(axis=0) if is_cosine else np.median(points, axis=0)
        size = float(np.median(np.abs(points - centre).max(axis=1))) or 1.0
        if points.shape[1] <= DIM:
            return cls(centre, size, None, is_cosine)
        moved = cls(centre, size, None, False).project(points)
        return cls(centre, size, principal_axes(moved)[1][:, :DIM], is_cosine)

    def project(self, points: np.ndarray) -> np.ndarray:
        moved = np.clip((points - self.centre) / self.size, -FARTHEST, FARTHEST).astype(np.float32)
        if self.axes is not None:
            moved = moved @ self.axes
        # A vague text would otherwise lie near the centre, and be the neighbour of all.
        return unit(moved) if self.is_cosine else moved


def typical_rows(items: Items, labels: np.ndarray, report: Callback) -> list[np.ndarray]:
    """Each group's rows, from its median outwards. An item with a negative label is in none."""
    rows = np.flatnonzero(labels >= 0)
    own = labels[rows]
    shuffled = by_distance(own, np.random.default_rng(0).random(len(rows)))
    centres = np.array(
        [np.median(points_of(items, rows[some[:CENTRED_BY]]), axis=0) for some in shuffled], float
    )
    distances = np.empty(len(rows))
    for part in parts_of(items, rows, "ranking", report):
        distances[part] = squared_lengths(points_of(items, rows[part]) - centres[own[part]])
    return [rows[places] for places in by_distance(own, distances)]
