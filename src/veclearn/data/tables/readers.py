"""Files of each format, and data frames, as `Cells`."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from veclearn.data import files, suffixes
from veclearn.data.source import CELLS_AT_ONCE
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.delimited import read_delimited
from veclearn.data.tables.header import unique_names
from veclearn.data.tables.origin import Origin
from veclearn.data.tables.records import read_json, series_of
from veclearn.data.tables.values import as_text
from veclearn.errors import InputError
from veclearn.paths import PathLike, split_member, suffix


def read_file(named: PathLike, origin: Origin) -> Iterator[Cells]:
    path, sheet = split_member(named)
    ending = suffix(path)
    if ending in suffixes.SPREADSHEETS:
        from veclearn.data.tables.spreadsheet import read_spreadsheet

        return read_spreadsheet(path, origin, sheet)
    if (parts := files.parquet_parts(path)) or ending in suffixes.PARQUET:
        return _read_parquet(path, list(parts) or [path], origin)
    if ending in suffixes.JSON_LINES:
        return read_json(path, origin)
    origin.unit = "line"
    return read_delimited(path, origin)


def read_frame(frame: pl.DataFrame, origin: Origin) -> Iterator[Cells]:
    whole = Cells(_flat(frame), np.arange(len(frame)), origin)
    step = _rows_for(CELLS_AT_ONCE, whole.frame)
    return (whole.slice(start, step) for start in range(0, len(frame), step))


def _rows_for(numbers: int, frame: pl.DataFrame) -> int:
    """How many rows hold so many numbers."""
    width = frame.width
    for column in frame:
        if isinstance(column.dtype, pl.List | pl.Array):
            lengths = column.head(100).cast(pl.List(column.dtype.inner)).list.len()
            width += int(lengths.fill_null(0).to_numpy().max(initial=0))
    return 1 + numbers // max(1, width)


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """With a column for each field of a struct, named as `size.width`."""

    def fields(column: pl.Series) -> list[pl.Series]:
        if isinstance(column.dtype, pl.BaseExtension):  # such as pandas' periods
            return fields(column.ext.storage())
        if column.dtype != pl.Struct:
            return [column]
        inner = (part.alias(f"{column.name}.{part.name}") for part in column.struct.unnest())
        return [field for part in inner for field in fields(part)]

    columns = [field for column in frame for field in fields(column)]
    names = unique_names([column.name for column in columns])
    return pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])


def from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs pyarrow, and refuses columns of mixed objects."""
    names = unique_names([str(name) for name in frame.columns])
    columns = [from_series(column) for _, column in frame.items()]
    return pl.DataFrame([c.alias(name) for c, name in zip(columns, names, strict=True)])


def from_series(column: Any) -> pl.Series:
    """A pandas column or index."""
    kind = column.dtype.kind
    if isinstance(column.dtype, np.dtype) and kind in "mM":
        return pl.Series(column.to_numpy().astype(f"{kind}8[us]"))
    if isinstance(column.dtype, np.dtype) and kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if kind in "iu":  # as floats, long ids would lose their last digits
        whole = pl.Series(column.to_numpy(f"{kind}8", na_value=0))
        return whole.set(pl.Series(np.asarray(column.isna())), None)
    if kind == "f":
        return pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    cells = [None if gap else value for value, gap in zip(column, column.isna(), strict=True)]
    if kind == "O" and set(map(type, cells)) - {type(None)} in ({list}, {np.ndarray}):
        return series_of(
            [None if cell is None else np.asarray(cell, object).tolist() for cell in cells]
        )
    texts = [None if cell is None else str(cell) for cell in cells]
    return pl.Series(texts, dtype=pl.Categorical if column.dtype.name == "category" else pl.String)


def from_index(index: Any) -> pl.Series:
    """A pandas index as text, as items are named."""
    return as_text(from_series(index.to_flat_index()))


def _read_parquet(path: PathLike, parts: list[PathLike], origin: Origin) -> Iterator[Cells]:
    try:
        scan = pl.scan_parquet(
            [os.path.abspath(part) for part in parts],
            glob=False,
            low_memory=True,
            hive_partitioning=os.path.isdir(path),
        )
        # The first row costs its whole group, and is needed only for the lengths of lists.
        has_lists = any(dtype.is_nested() for dtype in scan.collect_schema().dtypes())
        step = _rows_for(4 * CELLS_AT_ONCE, _flat(scan.head(1 if has_lists else 0).collect()))
        # Slices take less memory than `collect_batches`, which reads ahead.
        for start in range(0, scan.select(pl.len()).collect().item(), step):
            frame = _flat(scan.slice(start, step).collect())
            yield Cells(frame, np.arange(start, start + len(frame)), origin)
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is not a readable Parquet file ({cause}). Copy or export it again."
        ) from error
