"""Image files as a source."""

from pathlib import Path

import numpy as np
import polars as pl

from veclearn.atomic import PathLike
from veclearn.data import files
from veclearn.data.images.files import SUFFIXES, read_picture
from veclearn.data.images.pixels import preview
from veclearn.data.source import Source
from veclearn.errors import InputError
from veclearn.machine import Threads, thread_count

_UNREAD = (".heic", ".heif", ".avif", ".gif", ".dng", ".cr2", ".nef", ".arw", ".jxl")


def folders_of(items: list[str]) -> pl.DataFrame:
    return pl.DataFrame(
        {"folder": [item.rpartition("/")[0] or None for item in items]}, {"folder": pl.String}
    )


class Images(Source):
    """Files, and folders with their subfolders. An image's item is its path inside its folder."""

    noun = "images"

    def __init__(self, paths: list[PathLike]) -> None:
        self.name = ", ".join(map(str, paths[:3]))
        self.paths: list[Path] = []
        self.items: list[str] = []
        unread: list[Path] = []
        for path in map(Path, paths):
            folder = path.is_dir()
            found = files.visible_files(path) if folder else [path]
            images = [file for file in found if file.suffix.lower() in SUFFIXES]
            unread += [file for file in found if file.suffix.lower() in _UNREAD]
            root = path if folder else path.parent
            self.paths += images
            names = [file.relative_to(root) if len(paths) == 1 else file for file in images]
            self.items += map(files.item_name, names)
        if unread:
            self.remarks = [
                f"Skipped {len(unread):,} image(s) in other formats, such as {unread[0].name}."
            ]
        if not self.paths:
            raise InputError(
                f"{self.name} holds no PNG, JPEG, TIFF, WebP or BMP images. "
                "Convert them, or name a table's file instead of its folder."
            )

    def details(self) -> pl.DataFrame:
        return folders_of(self.items)

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray]:
        with Threads(thread_count(None)) as threads:
            return list(
                threads.map(
                    lambda row: preview(read_picture(self.paths[row], size).upright()[0], size),
                    rows,
                )
            )
