"""Known labels, from a column of the input, a table of items and labels, or a folder."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_like_series

from veclearn.data.files import parquet_parts
from veclearn.data.matching import OUR_COLUMNS, Listing, find_rows, match_labels
from veclearn.data.open import open_table
from veclearn.data.reading import Reading, Settled
from veclearn.data.source import find_column, match_column
from veclearn.data.tables import values
from veclearn.data.tables.readers import from_index
from veclearn.data.tables.table import Table
from veclearn.data.text.source import TextList, Texts
from veclearn.errors import InputError, listed
from veclearn.paths import is_path, split_member
from veclearn.progress import Callback, remark
from veclearn.tasks.items import Items
from veclearn.tasks.labels.corrections import without_guesses
from veclearn.tasks.labels.folders import Examples, folder_labels
from veclearn.tasks.labels.leaks import leak_error, refuse_leak
from veclearn.tasks.labels.pool import Pool
from veclearn.tasks.labels.spelling import as_texts, classes_of

_CLASS = "\x1fclass"  # a column that no table has


@dataclass(frozen=True)
class Known:
    labels: pl.Series  # each item's as text, or null
    examples: Examples | None = None

    def with_examples(self, items: Items) -> tuple[Pool, list[str | None]]:
        """The items and then the examples, with their labels."""
        pool, extra = Pool.of(items), self.examples
        if extra is None:
            return pool, self.labels.to_list()
        texts = pool.texts and TextList([*pool.texts, *cast(Texts, extra.source)], Reading())
        codes = np.concatenate([pool.codes, extra.codes])
        usable = np.concatenate([pool.usable, extra.usable])
        both = replace(pool, codes=codes, usable=usable, texts=texts)
        return both, [*self.labels, *extra.labels]


def known_labels(items: Items, labels: Any, report: Callback) -> Known:
    """`labels` is a column's name, a table, a dict, a pandas series, a folder or None."""
    if labels is None:
        return Known(pl.repeat(None, len(items), dtype=pl.String, eager=True))
    if _is_sorted_folder(labels, items):
        return Known(*folder_labels(items, labels, report))
    if names_a_column(labels):
        known = _classes(_column(items, labels), len(items), report)
    elif is_pandas_like_series(labels) and items.source.pandas_index() is not None:
        known = _from_series(items, labels, report)
    else:
        known = _from_table(items, _table(items, labels), report)
    refuse_leak(items, known)
    return Known(known)


def _is_sorted_folder(labels: Any, items: Items) -> bool:
    if not (is_path(labels) and os.path.isdir(labels)) or parquet_parts(labels):
        return False
    return not (isinstance(labels, str) and labels in items.source.detail_names())


def names_a_column(labels: Any) -> bool:
    return isinstance(labels, str) and not os.path.isfile(split_member(labels)[0])


def _column(items: Items, name: str) -> pl.Series:
    try:
        column = items.source.column(name)
    except InputError as error:
        raise InputError(f"There is no file {name}, and {error}") from None
    if items.was_trained_on(name):
        raise leak_error(name)
    return values.as_text(column)


def _classes(given: pl.Series, n_items: int, report: Callback) -> pl.Series:
    classes = classes_of(given, n_items)
    marks = values.present(given, values.EMPTY).filter(classes.is_null()).drop_nulls()
    if len(marks):
        shown = listed(marks.unique(maintain_order=True).to_list(), 4)
        remark(report, f"Took {len(marks):,} label(s) for missing: {shown}")
    # Letter case can tell classes apart, as it does genotypes.
    spellings = pl.DataFrame({"given": given, "class": classes}).drop_nulls()
    recased = [
        f"{spelled} as {name}"
        for spelled, name in spellings.unique(maintain_order=True).iter_rows()
        if spelled.strip() != name and spelled.strip().lower() == name.lower()
    ]
    if recased:
        remark(report, f"Letter case makes no other class, so took {listed(recased, 4)}.")
    return classes


def _from_series(items: Items, labels: Any, report: Callback) -> pl.Series:
    """Aligned with the data's index, unless their own holds the ids."""
    index, id = items.source.pandas_index(), items.names.name
    keys, given = from_index(labels.index), as_texts(labels.tolist())
    if id and match_column(id, [str(labels.index.name)]):
        return _from_table(items, _table_of(keys, given), report)
    if labels.index.equals(index):
        return _classes(given, len(items), report)
    remedy = "Give labels.reindex(data.index)"
    remedy += f", or if they go by id, labels.rename_axis({id!r})." if id else "."
    if not (index.is_unique and labels.index.is_unique and labels.index.isin(index).all()):
        raise InputError(
            "The index of the labels has values that repeat, or that the data's index does not "
            f"have exactly once. {remedy}"
        )
    rows = index.get_indexer(labels.index)
    if id and ((by_id := find_rows(keys, items.names)) >= 0).all() and (by_id != rows).any():
        raise InputError(f"The index of the labels fits both the data's and {id!r}. {remedy}")
    aligned = pl.repeat(None, len(items), dtype=pl.String, eager=True).scatter(rows, given)
    return _classes(aligned, len(items), report)


def _table_of(keys: pl.Series, labels: pl.Series) -> Table:
    return Table.from_frame(pl.DataFrame({"item": keys, "label": labels}), Reading(), "The labels")


def _table(items: Items, labels: Any) -> Table:
    if isinstance(labels, Mapping):
        return _table_of(as_texts(list(labels)), as_texts(list(labels.values())))
    if isinstance(labels, list | tuple) or getattr(labels, "ndim", 2) == 1:
        raise InputError(
            "Labels need their items. Give a column's name, a table of item and label, a Series "
            "for pandas data, or a dict such as dict(enumerate(labels))."
        )
    # A sheet that we wrote is UTF-8, so the input's encoding is only the likely one.
    reading = items.source.reading
    likely = Settled(encoding=reading.encoding or reading.settled.encoding)
    return open_table(labels, Reading(header=True, settled=likely))


def _item_column(items: Items, table: Table) -> str:
    """A sheet that shows the input's id column is matched by that, as its rows may have moved."""
    id, theirs = items.names.name, table.names
    if "item" in theirs:  # then a column such as `number` is ours, and the input's is `number_`
        theirs = [name for name in theirs if name not in OUR_COLUMNS]
    if id in items.source.detail_names() and (shown := match_column(id, theirs)):
        return shown
    keys = (match_column(name, table.names) for name in ("item", "row"))
    return next(filter(None, keys), None) or find_column("item", table.names, table.name)


def _from_table(items: Items, table: Table, report: Callback) -> pl.Series:
    listing = Listing.of(table, _item_column(items, table))
    given = values.as_text(listing.details[find_column("label", table.names, table.name)])
    classes = _classes(given, max(len(items), len(given)), report)
    remark(report, *table.remarks)
    listing = replace(listing, details=listing.details.with_columns(classes.alias(_CLASS)))
    listing = listing.filter(classes.is_not_null())
    known = pl.repeat(None, len(items), dtype=pl.String, eager=True)
    if not len(listing.items):
        return known
    listing, rows, notes = match_labels(listing, items.source, items.names)
    classes = listing.details[_CLASS]
    remark(report, *notes)
    first: dict[int, int] = {}
    for entry, row in enumerate(rows.tolist()):
        before = first.setdefault(row, entry)
        if before != entry and classes[before] != classes[entry]:
            raise InputError(
                f"{listing.where(entry)} is labelled {classes[entry]!r}, but {classes[before]!r} "
                f"at {listing.unit} {listing.places[before]}. Keep one."
            )
    ordered = sorted(first)
    known = known.scatter(ordered, classes.gather([first[row] for row in ordered]))
    if not {"confidence", "unfamiliar"} <= set(table.names):
        return known
    written = values.as_text(listing.details["confidence"]).str.replace(",", ".", literal=True)
    confidence = np.ones(len(items))
    confidence[rows] = written.cast(pl.Float64, strict=False).fill_null(1).to_numpy()
    return without_guesses(items, known, confidence, table.name, report)
