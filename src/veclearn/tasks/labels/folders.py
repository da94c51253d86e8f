"""Labels from a folder's subfolders, whose files are items of the input or further examples."""

import os
from typing import NamedTuple

import numpy as np
import polars as pl

from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.data.stored.files import FileRecord
from veclearn.data.text.source import Texts, as_string
from veclearn.errors import InputError
from veclearn.models.indexed import IndexedModel
from veclearn.models.protocols import model_of
from veclearn.paths import PathLike
from veclearn.progress import Callback, remark, without_remarks
from veclearn.tasks.embed import checked_chunks
from veclearn.tasks.items import Items, joined
from veclearn.tasks.search.embedding import content_keys
from veclearn.tasks.sorting import UNLABELLED

_NO_CLASS = (UNLABELLED, "unlabeled", "unsorted")


class Examples(NamedTuple):
    """Labelled items from outside the input."""

    source: Source
    codes: np.ndarray
    usable: np.ndarray
    labels: pl.Series


def folder_labels(
    items: Items, folder: PathLike, report: Callback
) -> tuple[pl.Series, Examples | None]:
    """Files are matched by what they hold, so copies may have any name."""
    if any(os.path.isdir(path) and os.path.samefile(path, folder) for path in items.source.paths):
        return _first_folders(items.names, folder), None
    model, reading = model_of(items.embedder), Reading(skip_broken=items.source.reading.skip_broken)
    source = model.open(folder, reading.after(items.source.settled()))
    labels = _first_folders(source.items(), folder)
    keys, own_keys = _keys(source, report), _own_keys(items, report)
    remark(report, *source.remarks)
    if keys is None or own_keys is None:
        raise InputError(
            f"The items of {items.source.name} are no texts or images, so the files of {folder} "
            "cannot label them. Give a table of item and label."
        )
    sorted_files = pl.DataFrame({"key": keys, "label": labels, "name": source.items()})
    sorted_files = sorted_files.with_row_index("row").drop_nulls("label")
    if isinstance(source, Texts):
        has_text = np.array([bool(as_string(text).strip()) for text in source])
        sorted_files = sorted_files.filter(has_text[sorted_files["row"].to_numpy()])
    _refuse_two_labels(sorted_files, folder)
    by_key = sorted_files.unique("key", keep="first", maintain_order=True)
    known = pl.Series(own_keys).replace_strict(by_key["key"], by_key["label"], default=None)
    others = sorted_files.filter(~np.isin(sorted_files["key"].to_numpy(), own_keys))
    if others.is_empty():
        return known, None
    remark(report, f"{len(others):,} item(s) of {folder} are not in the input, and only teach.")
    rest = source.only(others["row"].to_numpy())
    found = joined(list(checked_chunks(model, rest, without_remarks(report, "examples"))))
    return known, Examples(rest, found.values, np.asarray(found.usable), others["label"])


def _first_folders(names: pl.Series | None, folder: PathLike) -> pl.Series:
    found = pl.Series(dtype=pl.String) if names is None else names.cast(pl.String)
    found = found.str.extract("^([^/]+)/")
    if found.null_count() == len(found):
        raise InputError(
            f"{folder} has no subfolders with items in them. Put some items of each class into a "
            "subfolder that is named after it."
        )
    return found.set(found.str.to_lowercase().is_in(_NO_CLASS).fill_null(False), None)


def _keys(source: Source, report: Callback) -> np.ndarray | None:
    files = FileRecord.of(source.files, None, report) if source.has_pictures else None
    return content_keys(source, files)


def _own_keys(items: Items, report: Callback) -> np.ndarray | None:
    if isinstance(items.embedder, IndexedModel) and items.embedder.holds(items.source):
        return items.embedder.arrays.get("codes.keys")
    return _keys(items.source, report)


def _refuse_two_labels(files: pl.DataFrame, folder: PathLike) -> None:
    clashes = files.filter(pl.col("label").n_unique().over("key") > 1)
    if len(clashes):
        same = clashes.filter(pl.col("key") == clashes["key"][0])
        first, second = same.unique("label", maintain_order=True)["name"][:2]
        raise InputError(f"In {folder}, {first} and {second} are the same. Remove one.")
