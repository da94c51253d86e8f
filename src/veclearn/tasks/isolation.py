"""How odd each item is by its code alone, among the others of the same input.

Two distances count, to a sample of the different items. Mahalanobis's is large for an item that
lies in a direction which the others hardly use, as a text on another subject does. The one to its
nearest is large for an item that lies between the others' groups.
"""

import numpy as np
import polars as pl

from veclearn.errors import InputError
from veclearn.features.gaussian import Gaussian
from veclearn.neighbours import Neighbours, unit
from veclearn.progress import Callback, Progress, silent
from veclearn.tasks.items import Items
from veclearn.tasks.points import fingerprints

FEWEST_ITEMS = 10
SAMPLED, COMPARED = 8192, 2048  # items that give the covariance, and that are searched for nearest
NEAR_SHARE, MOST_NEAR = 0.05, 50  # a smaller group of odd items cannot vouch for itself
FENCE = 1.5  # interquartile ranges above the upper quartile
_LEAST_VARIANCE = 0.05  # of the mean one, or directions that hold only rounding would decide
_LEAST_DISTANCE = 0.01  # of the whole variance; within a tight group, none is odder than another
_STEP = 2048


class _Sample:
    """Some items in one kind of code."""

    def __init__(self, codes: np.ndarray, rows: np.ndarray, is_cosine: bool) -> None:
        self.codes, self.rows, self.is_cosine = codes, rows, is_cosine
        points = self.points(rows)
        self.size = float(np.sqrt(points.var(axis=0).mean())) or 1.0
        self.gaussian = Gaussian.of(
            points / self.size, floor=_LEAST_VARIANCE + points.shape[1] / len(rows)
        )

    def points(self, rows: np.ndarray) -> np.ndarray:
        found = self.codes[rows].astype(float)
        return unit(found) if self.is_cosine else found

    def distances(self, rows: np.ndarray) -> np.ndarray:
        """Squared. A sampled item gets what it would if it had been left out."""
        found = self.gaussian.squared_distances(self.points(rows) / self.size)
        return np.where(np.isin(rows, self.rows), found / (1 - found / len(self.rows)), found)


def isolation_frame(items: Items, report: Callback = silent) -> pl.DataFrame:
    """An item without a usable code has no score, and is no outlier."""
    usable = items.usable_rows()
    # An odd item's copies would vouch for it.
    _, firsts, copy_of = np.unique(fingerprints(items, usable, report), True, True)
    if len(firsts) < FEWEST_ITEMS:
        raise InputError(
            f"With {items.embedder.noun}, items are compared with each other, and "
            f"{items.source.name} has {len(firsts)} different ones. Give {FEWEST_ITEMS} or more."
        )
    order = np.argsort(firsts)  # an index's codes are mapped, and quickest read in order
    distances = np.empty(len(firsts))
    distances[order] = _distances(items, usable[firsts[order]], report)
    low, middle, high = np.quantile(distances, [0.25, 0.5, 0.75])
    scores = pl.repeat(None, len(items), dtype=pl.Float64, eager=True)
    scores = scores.scatter(usable, distances[copy_of] / middle)
    is_outlier = scores > (high + FENCE * (high - low)) / middle
    return pl.DataFrame(
        {"item": items.names, "score": scores, "outlier": is_outlier.fill_null(False)}
    )


def _distances(items: Items, rows: np.ndarray, report: Callback) -> np.ndarray:
    sampled = np.random.default_rng(0).permutation(rows)[:SAMPLED]
    adapted = _Sample(items.codes, sampled, items.embedder.metric == "cosine")
    # Adapting draws an odd item towards the usual ones, so the codes before it count as well.
    before = None if items.pretrained is None else _Sample(items.pretrained, sampled, False)
    searched = before or adapted
    index = Neighbours(searched.points(sampled[:COMPARED]))
    k = min(3 + int(NEAR_SHARE * len(index.points)), MOST_NEAR)
    found = np.empty(len(rows))
    for start in range(0, len(rows), _STEP):
        some = rows[start : start + _STEP]
        near = index.surroundings(searched.points(some), k)
        near[np.isin(some, sampled[:COMPARED])] *= k / (k - 1)  # each is its own nearest
        near += _LEAST_DISTANCE * searched.size**2 * searched.codes.shape[1]
        apart = adapted.distances(some)
        apart *= before.distances(some) if before else apart
        found[start : start + _STEP] = (near * (apart + 1)) ** (1 / 6)
        report(Progress("scoring", start + len(some), len(rows), "items"))
    return found
