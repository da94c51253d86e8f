"""The items most worth labelling next."""

from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.errors import InputError, require_count
from veclearn.models.loading import ModelLike
from veclearn.progress import Callback, Shown, reporting
from veclearn.tasks.cluster import group
from veclearn.tasks.items import Items, items_of
from veclearn.tasks.labels.classify import label_items
from veclearn.tasks.labels.known import Known, known_labels

CONSIDERED = 30_000  # a random sample of more is as typical
MOST_DETAILS = 30  # columns


def suggested_rows(items: Items, known: Known, n: int, report: Callback) -> np.ndarray:
    """The centres of n groups: of all the items at first, and of the most doubtful ones later."""
    require_count(n=n)
    usable = items.usable_rows()
    taught = known.labels.gather(usable)
    free = usable[taught.is_null().to_numpy()]
    if not len(free):
        raise InputError(f"Every item of {items.source.name} that has a code has a label already.")
    rng = np.random.default_rng(0)
    if len({*taught.drop_nulls(), *(known.examples.labels if known.examples else [])}) > 1:
        margins = label_items(items, known, report, cv=0).labelling.margins[free]
        free = free[np.argsort(margins, kind="stable")[: max(10 * n, len(free) // 5)]]
    free = rng.permutation(free)[: max(CONSIDERED, 4 * n)]
    centres = free[[rows[0] for rows in group(items.points[free], min(n, len(free))).typical]]
    # Duplicates make fewer groups.
    return np.concatenate([centres, free[~np.isin(free, centres)]])[:n]


def to_fill_in(items: Items, known: pl.Series, rows: np.ndarray) -> pl.DataFrame:
    """A whole table of labels: the new items, numbered, and then those that are known."""
    listed = np.concatenate([rows, known.is_not_null().arg_true().to_numpy().astype(int)])
    numbers = pl.Series(
        "number", [*range(1, len(rows) + 1), *[None] * (len(listed) - len(rows))], pl.Int64
    )
    return (
        items.describe(listed, items.telling_columns()[:MOST_DETAILS])
        .insert_column(1, known.gather(listed).alias("label"))
        .insert_column(2, numbers)
    )


def suggest(
    model: ModelLike,
    data: Any = None,
    n: int = 100,
    labels: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """A table whose empty `label` cells are the n most worth filling in, for `classify`."""
    with reporting(progress) as report:
        items = items_of(model, data, Reading(id=id, text_column=text_column, **reading), report)
        known = known_labels(items, labels, report)
        return to_fill_in(items, known.labels, suggested_rows(items, known, n, report))
