"""The items nearest to a query."""

import os
from numbers import Integral
from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data import suffixes
from veclearn.data.matching import NONE, SEVERAL, find_rows
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.text.documents import Documents
from veclearn.data.text.source import TextList
from veclearn.errors import InputError, require_count
from veclearn.models.loading import ModelLike
from veclearn.models.protocols import ReadsQueries, can
from veclearn.paths import is_path, suffix
from veclearn.progress import Callback, Shown, remark, reporting, silent
from veclearn.tasks.embed import lack_of
from veclearn.tasks.items import Items, items_of


def similar_items(items: Items, query: Any, n: int, report: Callback) -> pl.DataFrame:
    require_count(n=n)
    if (row := _row_named(items, query)) is None:
        code, own = _embedded(items, query, report)
    elif items.usable[row]:
        code, own = items.codes[row], [row]
        if items.embedder.reads == "texts":
            remark(report, f"The query is the item {query}.")
    else:
        raise InputError(f"{query!r} has no usable code. Try another item.")
    allowed = items.usable.copy()
    allowed[own] = False
    found, rows = items.index.nearest_to(code, n, allowed)
    measure = "similarity" if items.embedder.metric == "cosine" else "distance"
    table = items.describe(rows, items.telling_columns())
    return table.insert_column(1, pl.Series(measure, found, pl.Float64))


def _may_be_a_name(items: Items, query: Any) -> bool:
    """Among texts only an exact id is, or an integer, since "404" is a fair thing to search for."""
    if isinstance(query, Integral):
        return True
    if items.embedder.reads != "texts":
        return is_path(query)
    has_id = items.names.name in items.source.detail_names()
    return has_id and isinstance(query, str) and query in items.names.cast(pl.String)


def _row_named(items: Items, query: Any) -> int | None:
    """The item that the query names, or None if it has to be embedded."""
    if not _may_be_a_name(items, query):
        return None
    (row,) = find_rows(pl.Series([str(query)]), items.names).tolist()
    if os.path.exists(str(query)):  # a file of that name is nearer than an item spelled nearly so
        return int(row) if row >= 0 and str(items.names[row]) == str(query) else None
    where = items.source.name
    if row == SEVERAL:
        raise InputError(f"{query!r} fits several items of {where}. Name one by its id.")
    if row == NONE:
        raise InputError(
            f"{query!r} is not a file or an item of {where}, whose first is {items.names[0]!r}. "
            "An item is a value of the --id column, a file name, or a row's number from 0."
        )
    return int(row)


def _embedded(items: Items, query: Any, report: Callback) -> tuple[np.ndarray, list[int]]:
    """The query's code, and the rows that are the query's own file."""
    embedder, source = items.embedder, items.source
    # What was said of the input's spelling is likely to hold for a query's file too.
    said = source.reading
    reading = Reading(said.encoding, said.decimal, said.dates) if is_path(query) else Reading()
    if isinstance(source, Documents) and is_path(query) and (file := source.file_named(query)):
        query, reading = file, Reading(said.encoding, unit="file")
    elif isinstance(source, Documents) and _looks_like_a_file(query):
        raise InputError(
            f"{query} is neither a file nor a document of {source.name}. Check its name, or leave "
            "off its ending to search for it as a text."
        )
    elif embedder.reads == "texts":
        query, reading = [query], Reading()
        embedder = embedder.for_queries() if can(embedder, ReadsQueries) else embedder
    asked = Items.of(embedder, embedder.open(query, reading), silent)
    if len(asked) != 1:
        raise InputError(f"The query has {len(asked)} items. Give one row or one image.")
    if not asked.usable[0]:
        causes = [*asked.source.remarks, f"The query has {lack_of(embedder)}."]
        raise InputError(f"{' '.join(causes)} Try another.")
    if isinstance(asked.source, TextList):
        remark(report, *(note for note in asked.source.remarks if note not in source.remarks))
    return asked.codes[0], source.rows_of(query) if is_path(query) else []


def _looks_like_a_file(query: Any) -> bool:
    return is_path(query) and " " not in str(query) and suffix(query) in suffixes.DOCUMENTS


def find_similar(
    model: ModelLike,
    query: Any,
    data: Any = None,
    n: int = 10,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """The n items of `data` nearest to a query, with their details.

    For a text model the query is a text, an item's id, a row's number as an integer or, among
    documents, a file. Otherwise it is an item of `data`, or one row or image.
    """
    with reporting(progress) as report:
        items = items_of(model, data, Reading(id=id, text_column=text_column, **reading), report)
        return similar_items(items, query, n, report)
