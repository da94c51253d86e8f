"""From whatever the user gives to a `Source`."""

import os
from typing import Any

import numpy as np

from veclearn.atomic import PathLike, split_member
from veclearn.data import array_files, files
from veclearn.data.arrays import Array
from veclearn.data.images import files as image_files
from veclearn.data.images.source import Images
from veclearn.data.source import Reading, Source
from veclearn.data.tables.table import Table
from veclearn.data.text.source import paths_in
from veclearn.errors import InputError, require_choice


def open_data(
    data: Any,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
) -> Source:
    """A table, an array or images, which every method that takes them also takes.

    Call it yourself only to settle what a file leaves open: its text `encoding`, whether its
    `decimal` mark is "." or ",", whether `dates` are "dmy" or "mdy", or if it has a `header`.
    """
    if isinstance(data, Source):
        return data
    require_choice("decimal", decimal or ".", [".", ","])
    require_choice("dates", dates or "dmy", ["dmy", "mdy"])
    reading = Reading(encoding, decimal, dates, header)
    if isinstance(data, list | tuple) and len(data) and all(map(files.is_path, data)):
        return _open_files(list(data), reading)
    if paths := paths_in(data):
        return _open_files(paths, reading)
    if type(data).__name__ in ("DataFrame", "LazyFrame", "GeoDataFrame"):
        return Table.from_frame(data, reading)
    return Array(data)


def _open_files(named: list[PathLike], reading: Reading) -> Source:
    paths, members = map(list, zip(*map(split_member, named), strict=True))
    if missing := [path for path in paths if str(path) != "-" and not os.path.exists(path)]:
        raise InputError(
            f"Cannot read {str(missing[0])[:200]}: no such file or folder. Check the path."
        )
    kinds = {_kind(path) for path in paths}
    if len(kinds) > 1:
        raise InputError(f"The inputs mix {' and '.join(sorted(kinds))}. Give one kind at a time.")
    if kinds == {"tables"}:
        return Table.from_files(paths, reading, members)
    if kinds == {"images"}:
        if len(paths) == 1 and files.suffix(paths[0]) in image_files.TIFFS:
            frames = image_files.read_picture(paths[0]).upright()
            if len(frames) > 1:
                return Array(frames[..., 0] if frames.shape[3] == 1 else frames, str(paths[0]))
        return Images(paths)
    arrays, beside = zip(*map(array_files.read_array, paths, members), strict=True)
    if len(arrays) == 1:
        return Array(arrays[0], str(named[0]), beside[0])
    if len({array.shape[1:] for array in arrays}) > 1:
        raise InputError(
            f"The arrays' shapes differ: {[array.shape for array in arrays]}. "
            "Give arrays with the same columns."
        )
    return Array(np.concatenate(arrays), ", ".join(map(str, named[:3])))


def _kind(path: PathLike) -> str:
    if os.path.isdir(path) or files.suffix(path) in image_files.SUFFIXES:
        return "images"
    return "arrays" if array_files.is_array_file(path) else "tables"
