"""Codes written back as a table, an array or image files."""

import os
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from veclearn.atomic import PathLike, replacing_files
from veclearn.data import write as writer
from veclearn.data.codes import read_codes
from veclearn.data.images.files import Picture, write_picture
from veclearn.data.source import CELLS_AT_ONCE
from veclearn.errors import InputError, OutputError
from veclearn.features.pixels import PixelFeatures
from veclearn.models.rows.base import RowModel

_MARK = ".veclearn-restored"  # in a folder that `restore` wrote


def restore(model: Any, codes: PathLike, output: PathLike) -> None:
    if not isinstance(model, RowModel):
        raise InputError(
            "Only pca, kernel-pca and autoencoder models have a way back from their codes. "
            "Fit one of those."
        )
    found, items, name = read_codes(codes)
    found = model.checked_codes(found, f"The codes in {name}")
    encoder = model.features_
    step = 1 + CELLS_AT_ONCE // encoder.width
    starts = range(0, len(found), step)
    rows = (model.decode_rows(found[start : start + step]) for start in starts)
    if Path(output).suffix.lower() == ".npy" and encoder.kind != "table":
        writer.write_array(output, map(encoder.decode, rows))
    elif isinstance(encoder, PixelFeatures):
        if Path(output).suffix and not os.path.isdir(output):
            raise OutputError(
                f"{output} names one file, and images are restored to a folder or a .npy file."
            )
        kind = ".png" if encoder.dtype in ("uint8", "uint16") else ".tif"
        images = (image for values in rows for image in encoder.images(values))
        names = _file_names(items, len(found), kind)
        _refuse_originals(Path(output), names)
        with replacing_files(output) as draft:
            for file, image in zip(names, images, strict=True):
                (draft / file).parent.mkdir(parents=True, exist_ok=True)
                write_picture(draft / file, Picture(image[None]))
            (draft / _MARK).touch()
    else:

        def frame(start: int, values: np.ndarray) -> pl.DataFrame:
            table = encoder.decode(values)
            if not isinstance(table, pl.DataFrame):
                return pl.DataFrame(table, encoder.feature_names(), orient="row")
            id = getattr(encoder, "id", None)
            return (
                table.insert_column(0, items.slice(start, step).alias(id))
                if id and items is not None
                else table
            )

        writer.write_table(output, map(frame, starts, rows))


def _refuse_originals(folder: Path, names: list[str]) -> None:
    """Restorations have the originals' names, and the codes do not say where those are."""
    if not (folder / _MARK).exists() and (
        clash := next((n for n in names if (folder / n).exists()), None)
    ):
        raise OutputError(
            f"{folder / clash} exists and may be an original. Restore into another folder."
        )


def _file_names(items: pl.Series | None, n: int, kind: str) -> list[str]:
    """The items' own names where they are safe and distinct, and otherwise their numbers."""
    paths = [PurePosixPath(item or "") for item in ([] if items is None else items)]
    if paths and all(
        p.suffix and not p.is_absolute() and ".." not in p.parts and not set(str(p)) & set("\\:\0")
        for p in paths
    ):
        for names in ([str(p.with_suffix(kind)) for p in paths], [f"{p}{kind}" for p in paths]):
            if len({name.lower() for name in names}) == n:
                return names
    return [f"{i:0{len(str(n - 1))}}{kind}" for i in range(n)]
