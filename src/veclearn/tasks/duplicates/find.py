"""The table of duplicates, whatever the items are."""

from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data.arrays import Array
from veclearn.data.images.source import Images
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Source
from veclearn.data.text.column import table_of
from veclearn.data.text.source import Texts
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Decodes, Embedder, HoldsItems, can, model_of
from veclearn.progress import Callback, Shown, remark, reporting
from veclearn.tasks.duplicates.collection import Collection
from veclearn.tasks.duplicates.groups import copies_in
from veclearn.tasks.duplicates.images import ImageCollection, needs_codes
from veclearn.tasks.duplicates.rows import RowCollection
from veclearn.tasks.duplicates.texts import TextCollection
from veclearn.tasks.duplicates.vectors import VectorCollection
from veclearn.tasks.items import Items

MOST_COLUMNS, MOST_CELLS = 256, 5e7  # of an array that is compared cell by cell


def items_to_compare(embedder: Embedder, source: Source, report: Callback) -> Items:
    """Items that are compared without their codes are spared the embedding."""
    source.hold()
    if can(embedder, HoldsItems) or _needs_codes(embedder, source) or not (count := source.count()):
        return Items.of(embedder, source, report)
    names = source.items()
    remark(report, *source.remarks)
    names = pl.Series(np.arange(count)) if names is None else names
    return Items(embedder, source, np.empty((count, 0)), names, np.ones(count, bool))


def _needs_codes(embedder: Embedder, source: Source) -> bool:
    if isinstance(source, Texts):
        return embedder.reads != "texts"
    is_for_images = can(embedder, Decodes) and embedder.features_.image_shape is not None
    if not (is_for_images and isinstance(source, Images)):
        return True  # embedding also refuses an input that does not suit the model
    return needs_codes(embedder, source.count())


def duplicates_among(items: Items, report: Callback) -> pl.DataFrame:
    """As `find_duplicates`, with each item's `row` as well."""
    table = copies_in(_collection(items, report), report)
    return table.insert_column(0, items.names.gather(table["row"]).alias("item"))


def _collection(items: Items, report: Callback) -> Collection:
    source = items.source
    if isinstance(source, Texts):
        return TextCollection(source, report)
    if source.has_pictures:
        return ImageCollection(items, report)
    if (table := table_of(source)) is not None:
        return RowCollection.of_table(table, report)
    if source.files and not can(model_of(items.embedder), HoldsItems):  # unless it has only codes
        source = source.original()
    if not isinstance(source, Array):
        return VectorCollection(items.codes, items.usable, report)
    values = source.values
    if (
        isinstance(values, np.ndarray)
        and values.shape[1] <= MOST_COLUMNS
        and values.size <= MOST_CELLS
    ):
        return RowCollection.of_array(values, report)
    return VectorCollection(values, items.usable, report)


def find_duplicates(
    model: ModelLike,
    data: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """Each `item` that has a copy, its `group`, and its `similarity` to the one to `keep`."""
    embedder = as_embedder(model)
    source = embedder.open(data, Reading(id=id, text_column=text_column, **reading))
    with reporting(progress) as report:
        return duplicates_among(items_to_compare(embedder, source, report), report).drop("row")
