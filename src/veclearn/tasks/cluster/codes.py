"""Reading the items' codes and words some at a time, since a million do not bear copying."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np

from veclearn.algebra import principal_axes
from veclearn.data.source import CELLS_AT_ONCE
from veclearn.data.text.source import Texts, as_string
from veclearn.models.protocols import word_rule_of
from veclearn.neighbours import unit
from veclearn.progress import Callback, Progress
from veclearn.tasks.cluster.partitions import by_distance, squared_lengths
from veclearn.tasks.items import Items

DIM = 128  # more make the search for neighbours slower, and the groups no better
SHAPED_BY, CENTRED_BY = 5000, 1000  # items, which give the shape of all and a group's centre
ROUNDING = 1e-6  # of the codes' spread. Other tools' codes of one item differ in their last digits.
MOST_AT_ONCE = 2**14  # items
LONGEST_TEXT = 5000  # characters, by which a document has shown its subject
FARTHEST = 1e6  # times the usual size of a code, whose squares still add up in float32


def parts_of(items: Items, rows: np.ndarray, stage: str, report: Callback) -> Iterator[slice]:
    """Stretches of `rows`, with a report after each."""
    step = min(MOST_AT_ONCE, 1 + CELLS_AT_ONCE // items.codes.shape[1])
    for start in range(0, len(rows), step):
        yield slice(start, start + step)
        report(Progress(stage, min(start + step, len(rows)), len(rows), "items"))


def points_of(items: Items, rows: np.ndarray) -> np.ndarray:
    """Some rows of `items.points`."""
    codes = items.codes[rows].astype(np.result_type(items.codes.dtype, np.float32), copy=False)
    return unit(codes) if items.embedder.metric == "cosine" else codes


def words_of(items: Items, texts: Texts, rows: np.ndarray) -> Iterator[list[str]]:
    """For ascending rows."""
    wanted, words = np.bincount(rows).tolist(), word_rule_of(items.embedder)
    return (words(as_string(text)[:LONGEST_TEXT]) for text in compress(texts, wanted))


def fingerprints(items: Items, rows: np.ndarray, report: Callback) -> np.ndarray:
    """A number for each code, which only its copies share. Their order is as good as random."""
    some = points_of(items, rows[:: 1 + len(rows) // SHAPED_BY]).astype(float)
    spread = np.quantile(np.abs(some - np.median(some, axis=0)).max(axis=1), 0.99) or 1.0
    # Each number is another chance for copies to be rounded apart, so wide codes are rounded more.
    grain = 2 ** np.floor(np.log2(ROUNDING * some.shape[1] * spread))
    factors = np.random.default_rng(0).integers(2**64, size=some.shape[1], dtype=np.uint64) | 1
    found = np.empty(len(rows), np.uint64)
    for part in parts_of(items, rows, "finding copies", report):
        rounded = np.rint(points_of(items, rows[part]).astype(float) / grain) + 0.0  # without -0
        bits = rounded.view(np.uint64)
        bits ^= bits >> 32  # a product would lose the high bits, where round numbers differ
        found[part] = bits @ factors
    return found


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
