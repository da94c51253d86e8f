"""Groups of items, when there are no labels at all."""

import warnings
from dataclasses import dataclass
from itertools import compress
from typing import Any, Unpack

import numpy as np
import polars as pl
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import silhouette_score

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.errors import OptionError, require_count
from veclearn.models.loading import ModelLike
from veclearn.progress import Shown
from veclearn.tasks.items import Items, items_of

# Each count costs a k-means and a silhouette, and past ten a group more or less changes little.
COUNTS_TRIED = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 20)
PEAK_SHARE = 0.75  # of the best silhouette score, which a finer split must reach


@dataclass(frozen=True)
class Groups:
    labels: np.ndarray  # from 0, the largest group first
    typical: list[np.ndarray]  # each group's rows, from its centre outwards


def group(points: np.ndarray, count: int | None = None) -> Groups:
    """k-means. Without a count, the one whose groups stand most clearly apart is taken."""
    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of duplicate rows
        count = count or _best_count(points[rng.permutation(len(points))[:3000]])
        work = len(points) * count
        method = (
            KMeans(count, n_init=4 if work < 1e6 else 1, random_state=0)
            if work < 2e7
            else MiniBatchKMeans(count, batch_size=4096, random_state=0)
        )
        found = method.fit_predict(points)
    distances = np.linalg.norm(points - method.cluster_centers_[found], axis=1)
    sizes = np.bincount(found)
    labels = np.argsort(np.argsort(-sizes, kind="stable"))[found]
    rows = np.lexsort((distances, labels))
    return Groups(labels, np.split(rows, np.cumsum(np.bincount(labels))[:-1]))


def _best_count(points: np.ndarray) -> int:
    distinct = len(np.unique(points, axis=0))
    scores = {
        count: silhouette_score(points, KMeans(count, n_init=2, random_state=0).fit_predict(points))
        for count in COUNTS_TRIED
        if count <= min(distinct, len(points) - 1)
    }
    # Any data splits best in two along its main direction, so a finer peak that is nearly as high
    # says more.
    heights = np.array([-1, *scores.values(), np.inf])
    peaks = (heights[1:-1] > heights[:-2]) & (heights[1:-1] > heights[2:])
    good = [n for n in compress(scores, peaks) if scores[n] >= PEAK_SHARE * max(scores.values())]
    return max(good or [max(scores, key=scores.__getitem__, default=1)])


def cluster_items(items: Items, count: int | None) -> pl.DataFrame:
    require_count(n=count)
    usable = items.usable_rows()
    if count and count > len(usable):
        raise OptionError(
            f"{items.source.name} has {len(usable)} items with a code, too few for {count} groups. "
            "Lower -n."
        )
    groups = group(items.usable_points(), count)
    ranks = np.empty(len(usable), int)
    for rows in groups.typical:
        ranks[rows] = np.arange(1, len(rows) + 1)
    empty = pl.repeat(None, len(items), dtype=pl.Int64, eager=True)
    columns = {"cluster": groups.labels, "rank": ranks}
    filled = {name: empty.clone().scatter(usable, found) for name, found in columns.items()}
    return pl.DataFrame({"item": items.names, **filled})


def cluster(
    model: ModelLike,
    data: Any = None,
    n: int | None = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item`, its `cluster`, and its `rank` there, where 1 is the most typical."""
    items = items_of(model, data, Reading(id=id, text_column=text_column, **reading), progress)
    return cluster_items(items, n)
