"""Codes written back as a table, an array or image files."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import polars as pl
from more_itertools import spy

from veclearn.data.images.files import write_picture
from veclearn.data.images.picture import Picture
from veclearn.data.source import CELLS_AT_ONCE
from veclearn.data.suffixes import WRITTEN_CODES, WRITTEN_TABLES
from veclearn.data.tables.values import as_text
from veclearn.data.write import write_array, write_table
from veclearn.errors import InputError, OutputError
from veclearn.features.base import Features
from veclearn.features.table import TableFeatures
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Decodes, HoldsItems, can, require
from veclearn.models.rows.decoding import checked_codes
from veclearn.models.stored_codes import StoredCodes
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.tasks.embed import embed

_UNSAFE = re.compile(r"[\\:\0]")  # with the first two, a name on Windows could leave its folder


def restore(
    model: ModelLike, codes: Any = None, output: PathLike | None = None, *, overwrite: bool = False
) -> Any:
    """Codes back in the input's form and units, from an array, a table or a file of either.

    With `output` they are written to a table, a .npy file or a folder of images, and not returned.
    Whole numbers come back whole. An index needs no `codes`.
    """
    decoder = require(embedder := as_embedder(model), Decodes, "restore")
    if codes is None:
        if not can(embedder, HoldsItems):
            raise InputError("There is nothing to restore. Give CODES, as `embed` writes them.")
        codes = embed(embedder)
    features, stored = decoder.features_.keeping_whole(), StoredCodes(codes)
    found = checked_codes(decoder, stored.codes(), f"The codes in {stored.source.name}")
    items = stored.items()
    if output is None:
        return _with_names(features.decode(decoder.decode_rows(found)), features, items)
    outputs = Outputs([model, codes], overwrite)
    step = 1 + CELLS_AT_ONCE // features.width
    starts = range(0, len(found), step)
    rows = (decoder.decode_rows(found[start : start + step]) for start in starts)
    is_array = Path(output).suffix.lower() == ".npy"
    if features.image_shape and not is_array:
        images = (image for values in rows for image in features.decode_images(values))
        _write_images(images, items, len(found), output, outputs)
        return None
    outputs.file(output, WRITTEN_TABLES if features.roles().trained else WRITTEN_CODES)
    if is_array:
        write_array(output, map(features.decode, rows))
        return None
    tables: Iterator[pl.DataFrame] = map(features.decode_table, rows)
    if (names := _name_column(features, items)) is not None:
        pairs = zip(tables, starts, strict=True)
        tables = (table.insert_column(0, names.slice(start, step)) for table, start in pairs)
    write_table(output, tables)
    return None


def _with_names(restored: Any, features: Features, items: pl.Series | None) -> Any:
    if isinstance(restored, np.ndarray) or (names := _name_column(features, items)) is None:
        return restored
    if isinstance(restored, pl.DataFrame):
        return restored.insert_column(0, names)
    restored.insert(0, names.name, names.to_numpy())
    return restored


def _name_column(features: Features, items: pl.Series | None) -> pl.Series | None:
    """The items under the model's name for them. Row numbers in their order need no column."""
    if items is None:
        return None
    if isinstance(features, TableFeatures) and features.id:
        return items.alias(features.id)
    if as_text(items).equals(pl.int_range(len(items), eager=True).cast(pl.String)):
        return None
    name = "item"
    while name in features.column_names():
        name += "_"
    return items.alias(name)


def _write_images(
    images: Iterator[np.ndarray],
    items: pl.Series | None,
    n: int,
    folder: PathLike,
    outputs: Outputs,
) -> None:
    if Path(folder).suffix and not os.path.isdir(folder):
        raise OutputError(
            f"{folder} names one file, and images are restored to a folder or a .npy file."
        )
    first, images = spy(images)
    fits_png = first[0].dtype in (np.uint8, np.uint16) and first[0].shape[2] in (1, 3)
    names = _file_names(items, n, ".png" if fits_png else ".tif")
    with outputs.folder(folder, names) as draft:
        for name, image in zip(names, images, strict=True):
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            write_picture(draft / name, Picture(image[None]))


def _file_names(items: pl.Series | None, n: int, kind: str) -> list[str]:
    """The items' own names where they are safe and distinct, and otherwise their places."""
    own = [] if items is None else as_text(items).fill_null("").to_list()
    if own and all(name.isdecimal() for name in own) and len(set(map(int, own))) == n:
        return _numbered([int(name) for name in own], kind)
    paths = [PurePosixPath(_UNSAFE.sub("_", name)) for name in own]
    if paths and all(p.suffix and not p.is_absolute() and ".." not in p.parts for p in paths):
        for names in ([str(p.with_suffix(kind)) for p in paths], [f"{p}{kind}" for p in paths]):
            if len({name.lower() for name in names}) == n:
                return names
    return _numbered(range(n), kind)


def _numbered(numbers: Sequence[int], kind: str) -> list[str]:
    width = len(str(max(numbers)))
    return [f"{number:0{width}}{kind}" for number in numbers]
