"""The items most worth labelling next."""

from typing import Any

import numpy as np
import polars as pl

from veclearn.errors import InputError, require_count
from veclearn.tasks.cluster import group
from veclearn.tasks.items import Items, encode_items
from veclearn.tasks.labels.classifier import FewLabelClassifier
from veclearn.tasks.labels.known import known_labels

CONSIDERED = 30_000  # a random sample of more is as typical


def suggested_rows(items: Items, known: pl.Series, n: int) -> np.ndarray:
    """The centres of n groups: of all the items at first, and of the most doubtful ones later."""
    require_count(n=n)
    free = np.flatnonzero(known.is_null().to_numpy() & items.usable())
    if not len(free):
        raise InputError(f"Every item of {items.source.name} has a label already.")
    rng = np.random.default_rng(0)
    if known.drop_nulls().n_unique() > 1:
        chances = FewLabelClassifier(cv=0).fit(items.points, known.to_list()).label_distributions_
        margins = np.diff(np.sort(chances[free], axis=1)[:, -2:]).ravel()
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
        items.describe(listed, 30)
        .insert_column(1, known.gather(listed).alias("label"))
        .insert_column(2, numbers)
    )


def labels_or_none(items: Items, labels: Any) -> pl.Series:
    return (
        pl.repeat(None, len(items), dtype=pl.String, eager=True)
        if labels is None
        else known_labels(items, labels)
    )


def suggest(
    model: Any, data: Any = None, n: int = 100, labels: Any = None, **options: Any
) -> pl.DataFrame:
    """A table whose empty `label` cells are the n most worth filling in, for `classify`."""
    items = encode_items(model, data, **options)
    known = labels_or_none(items, labels)
    return to_fill_in(items, known, suggested_rows(items, known, n))
