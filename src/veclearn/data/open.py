"""The one door: from whatever the user gives to a `Source`.

Each kind's module is imported when it is needed, as plain text does without Polars and Pillow.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from more_itertools import spy

from veclearn import store
from veclearn.data import files, suffixes
from veclearn.data.reading import Reading
from veclearn.data.source import Reads, Source, match_column
from veclearn.errors import InputError, OptionError, listed, option
from veclearn.paths import PathLike, is_path, split_member, suffix

if TYPE_CHECKING:
    from veclearn.data.images.source import Images
    from veclearn.data.tables.table import Table
    from veclearn.data.text.source import Texts

_ONLY_FOR_TABLES = ("decimal", "dates", "header", "separator", "missing")


def open_data(
    data: Any,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
    separator: str | None = None,
    missing: Sequence[str] | None = None,
    skip_broken: bool = False,
    unit: str | None = None,
) -> Source:
    """A table, an array, images or a folder of texts, which every method that reads them takes.

    Call it yourself only to settle what a file leaves open: its text `encoding`, whether its
    `decimal` mark is "." or ",", whether `dates` are "dmy", "mdy" or "ymd", if it has a `header`,
    its `separator`, or more marks for `missing` cells. `skip_broken` leaves out unreadable images
    and documents. `unit` is whether a "line" or a whole "file" of text is an item.
    """
    reading = Reading(
        encoding, decimal, dates, header, separator, missing, skip_broken or None, unit=unit
    )
    paths = [Path(path) for path in paths_in(data, strings=True)]
    if unit or is_text_folder(data) or any(map(_is_formatted, paths)):
        return open_texts(paths or data, reading)
    return open_rows(data, reading)


def open_source(data: Any, reading: Reading, reads: Reads) -> Source:
    return {"texts": open_texts, "rows": open_rows, "images": open_images}[reads](data, reading)


def is_text_folder(data: Any) -> bool:
    """Whether this is a folder of documents, rather than one of images or of a table's parts."""
    if not (is_path(data) and os.path.isdir(data)) or files.parquet_parts(data):
        return False
    from veclearn.data.text.folders import folder_kind

    return folder_kind(data) == "documents"


def open_documents(data: Any, reading: Reading) -> Texts:
    """As `open_texts`, but where neither the user nor a fit has named a unit, files are items.

    Only a plain text file that is given alone is then read by line.
    """
    from veclearn.data.text.source import TextFiles

    data = with_paths_listed(data)
    if isinstance(data, TextFiles):
        paths = list(data.paths)
    else:
        paths = list(data.files) if isinstance(data, Source) else paths_in(data, strings=False)
    are_documents = len(paths) > 1 or any(os.path.isdir(p) or _is_formatted(p) for p in paths)
    if are_documents and reading.known_unit() is None:
        reading = reading.after(replace(reading.settled, unit="file"))
    return open_texts(data, reading)


def open_texts(data: Any, reading: Reading) -> Texts:
    """Files or their lines, a table's column, or a list.

    A string alone is a path, but not in a list. Files go by line unless a unit is known.
    """
    from veclearn.data.text.documents import Documents
    from veclearn.data.text.source import TextFiles, TextList, Texts

    data = with_paths_listed(data)
    if isinstance(data, TextFiles | Documents):
        reading = reading.over(data.reading)
        if reading.known_unit() not in (None, data.settled().unit):
            return _open_text_files(data.paths, reading)
    elif isinstance(data, Texts):
        _refuse_unit(reading, "a table or a list, which has its items already")
    if isinstance(data, Texts):
        return data.reread(reading)
    if isinstance(data, Source):
        reading = reading.over(data.reading)
        paths = list(data.files)
    else:
        paths = paths_in(data, strings=False)
    in_table = _hold_a_column(paths, reading) if paths else _is_tabular(data)
    if in_table:
        from veclearn.data.text.column import TextColumn

        _refuse_unit(reading, "a table, whose items are its rows")
        if reading.text_column and reading.header is None and reading.settled.header is None:
            reading = replace(reading, header=True)
        return TextColumn(open_table(data, reading))
    _refuse_options(reading, "plain text", (*_ONLY_FOR_TABLES, "id", "text_column"))
    if not paths:
        _refuse_unit(reading, "a list of texts, as only a Path in a list names a file")
        return TextList(data, reading)
    hint = " Texts go in a list." if isinstance(data, str) and " " in data else ""
    require_existing(paths, hint)
    return _open_text_files(paths, reading)


def _open_text_files(paths: Sequence[PathLike], reading: Reading) -> Texts:
    from veclearn.data.text.documents import Documents
    from veclearn.data.text.source import TextFiles

    is_by_file = reading.known_unit() == "file"
    return Documents(paths, reading) if is_by_file else TextFiles(paths, reading)


def with_paths_listed(data: Any) -> Any:
    """An iterator of paths, such as `Path.glob` gives, as a list. Anything else as it is."""
    if not isinstance(data, Iterator):
        return data
    first, data = spy(data)
    return list(data) if first and isinstance(first[0], os.PathLike) else data


def _is_formatted(path: PathLike) -> bool:
    return suffix(path) in suffixes.FORMATTED


def _hold_a_column(paths: Sequence[PathLike], reading: Reading) -> bool:
    """Whether files are tables: by their endings, the user's word, or a header seen before."""
    named = [split_member(path)[0] for path in paths]
    if reading.text_column or any(
        suffix(p) in suffixes.TABLES or files.parquet_parts(p) for p in named
    ):
        return True
    column, separator = reading.settled.text_column, reading.settled.separator
    if not (column and separator is not None and os.path.isfile(paths[0])):
        return False
    if _is_formatted(paths[0]):
        return False
    first = next(files.lines_of(files.read_text(paths[0], reading)), "")
    return match_column(column, first.replace('"', "").split(separator or "\n")) is not None


def _is_tabular(data: Any) -> bool:
    if isinstance(data, list | tuple | np.ndarray):
        return False
    from narwhals.dependencies import is_into_dataframe, is_polars_lazyframe

    return isinstance(data, Source) or is_into_dataframe(data) or is_polars_lazyframe(data)


def open_table(data: Any, reading: Reading) -> Table:
    from veclearn.data.tables.table import Table

    source = _open(data, reading)
    if not isinstance(source, Table):
        raise InputError(f"{source.name} is {source.noun}, which has no columns. Give a table.")
    return source


def open_rows(data: Any, reading: Reading) -> Source:
    """A table, an array, or images. An array of three or four axes has images along its first."""
    if reading.text_column is not None:
        raise OptionError(
            f"{option('text_column')} needs a text model. Fit word2vec on the column."
        )
    _refuse_unit(reading, "read as rows or images")
    return _open(data, reading)


def _open(data: Any, reading: Reading) -> Source:
    if isinstance(data, Source):
        return data.reread(reading)
    named = paths_in(data, strings=True)
    if not named and _is_tabular(data):
        from veclearn.data.tables.table import Table

        return Table.from_frame(data, reading)
    if not named:
        return _from_array(data, "X", reading)
    require_existing(named)
    kinds = {kind_of_file(split_member(path)[0]) for path in named}
    if len(kinds) > 1:
        raise InputError(f"The inputs mix {' and '.join(sorted(kinds))}. Give one kind at a time.")
    if kinds == {"tables"}:
        from veclearn.data.tables.table import Table

        return Table.from_files(named, reading)
    return open_images(named, reading) if kinds == {"images"} else _from_array_files(named, reading)


def _from_array_files(named: Sequence[PathLike], reading: Reading) -> Source:
    from veclearn.data.array_files import read_array

    arrays, beside = zip(*(read_array(*split_member(path)) for path in named), strict=True)
    if len({array.shape[1:] for array in arrays}) > 1:
        raise InputError(
            f"The arrays' shapes differ: {[array.shape for array in arrays]}. "
            "Give arrays with the same columns."
        )
    if len(arrays) == 1:
        source = _from_array(arrays[0], str(named[0]), reading, beside[0])
    else:
        source = _from_array(np.concatenate(arrays), listed(named, 3), reading)
    source.files = source.paths = named
    return source


def _from_array(
    values: Any, name: str, reading: Reading, beside: dict[str, np.ndarray] | None = None
) -> Source:
    from veclearn.data.arrays import Array, checked_array

    _refuse_options(reading, "an array", _ONLY_FOR_TABLES)
    values = checked_array(values, name)
    if values.ndim == 2:
        return Array(values, name, reading, beside)
    from veclearn.data.images.source import Images

    return Images.from_batch(values, name, reading, beside)


def open_images(data: Any, reading: Reading) -> Images:
    """Image files and folders, or arrays. Here an array of two axes is one image."""
    from veclearn.data.images.source import Images

    _refuse_options(reading, "images", (*_ONLY_FOR_TABLES, "text_column"))
    _refuse_unit(reading, "read as images")
    if isinstance(data, Images):
        return data.reread(reading)
    if isinstance(data, Source):
        data = list(data.files) or data.native()
    if paths := paths_in(data, strings=True):
        require_existing(paths)
        return Images.from_files(paths, reading)
    return Images.from_arrays(list(data) if isinstance(data, list | tuple) else [data], reading)


def paths_in(data: Any, *, strings: bool) -> list[PathLike]:
    """The paths that `data` names, if any. `strings` is whether those in a list are paths."""
    if is_path(data):
        return [data]
    kinds = (str, os.PathLike) if strings else os.PathLike
    if isinstance(data, list | tuple) and all(isinstance(entry, kinds) for entry in data):
        return list(data)
    return []


def require_existing(paths: Sequence[PathLike], hint: str = "") -> None:
    for path in paths:
        if str(path) != "-" and not os.path.exists(split_member(path)[0]):
            raise InputError(
                f"Cannot read {str(path)[:200]}: no such file or folder. Check the path.{hint}"
            )
    if len(paths) == 1 and (kind := store.kind_of(paths[0])):
        raise InputError(
            f"{paths[0]} is veclearn's own file ({kind}), and no input. Check the order of the "
            "arguments; an index stands in for both MODEL and INPUT."
        )


def _refuse_options(reading: Reading, noun: str, names: Sequence[str]) -> None:
    for name in reading.given():
        if name in names:
            raise OptionError(f"{option(name)} is for tables, and this is {noun}. Leave it out.")


def _refuse_unit(reading: Reading, what: str) -> None:
    if reading.unit is not None:
        raise OptionError(
            f"{option('unit')} is for files of text, and this is {what}. Leave it out."
        )


def kind_of_file(path: PathLike) -> str:
    if files.parquet_parts(path):
        return "tables"
    if os.path.isdir(path) or suffix(path) in suffixes.IMAGES:
        return "images"
    return "arrays" if suffixes.is_array_file(path) else "tables"
