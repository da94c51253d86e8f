"""The result of `cluster`."""

from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.errors import require_count
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.paths import PathLike
from veclearn.progress import Callback, Shown, reporting, silent
from veclearn.tasks.cluster.codes import typical_rows
from veclearn.tasks.cluster.grouping import Grouper
from veclearn.tasks.cluster.naming import Namer
from veclearn.tasks.cluster.partitions import NO_GROUP
from veclearn.tasks.items import Items
from veclearn.tasks.sorting import copy_into_folders, require_sortable


def cluster_items(items: Items, count: int | None, report: Callback = silent) -> pl.DataFrame:
    require_count(n=count)
    labels = Grouper(items, report, count or 0).groups(count)
    typical = typical_rows(items, labels, report)
    ranks = np.zeros(len(items), np.int64)
    for rows in typical:
        ranks[rows] = np.arange(1, len(rows) + 1)
    names = pl.Series(Namer(items).names(labels, typical), dtype=pl.String)
    numbers = pl.Series(labels, dtype=pl.Int64).replace(NO_GROUP, None)
    return pl.DataFrame(
        {
            "item": items.names,
            "cluster": numbers,
            "rank": pl.Series(ranks).replace(0, None),
            "name": names.gather(numbers),
        }
    )


def folder_names(items: Items, table: pl.DataFrame) -> pl.Series:
    """Each item's group as a folder. A typical image's name would say nothing there."""
    number = table["cluster"].cast(pl.String)
    number = number.str.zfill(number.str.len_chars().sort(nulls_last=False)[-1])
    return "group " + number if items.source.has_pictures else number + " " + table["name"]


def cluster(
    model: ModelLike,
    data: Any = None,
    n: int | None = None,
    *,
    sort_into: PathLike | None = None,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """`item`, its `cluster`, its `rank` there, where 1 is the most typical, and the group's `name`.

    There are exactly `n` groups, or else as many as stand apart. `sort_into` copies files by group.
    """
    embedder = as_embedder(model)
    source = embedder.open(data, Reading(id=id, text_column=text_column, **reading))
    require_sortable(source, sort_into)
    with reporting(progress) as report:
        items = Items.of(embedder, source, report)
        table = cluster_items(items, n, report)
        copy_into_folders(source, folder_names(items, table), sort_into, report)
    return table
