"""Files of each format, and data frames, as `Cells`."""

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from veclearn.data import files, suffixes
from veclearn.data.source import CELLS_AT_ONCE
from veclearn.data.tables.cells import Cells, Origin
from veclearn.data.tables.delimited import DelimitedFile, only_data, read_text
from veclearn.data.tables.layout import find_layout, unique_names
from veclearn.errors import InputError
from veclearn.paths import PathLike, split_member, suffix


def read_file(named: PathLike, origin: Origin) -> Iterator[Cells]:
    path, sheet = split_member(named)
    ending = suffix(path)
    if ending in suffixes.SPREADSHEETS:
        return iter([_spreadsheet(path, origin, sheet)])
    if ending in suffixes.PARQUET:
        return _parquet(path, origin)
    origin.unit = "line"
    return (
        _json_lines(path, origin)
        if ending in suffixes.JSON_LINES
        else iter(DelimitedFile(path, origin))
    )


def read_frame(frame: pl.DataFrame, origin: Origin) -> Iterator[Cells]:
    step = 1 + CELLS_AT_ONCE // max(frame.width, 1)
    whole = Cells(frame.clone(), np.arange(len(frame)), origin)
    return (whole.slice(start, step) for start in range(0, len(frame), step))


def from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs pyarrow, and refuses columns of mixed objects."""
    names = unique_names([str(name) for name in frame.columns])
    columns = [_from_series(column) for _, column in frame.items()]
    return pl.DataFrame([c.alias(name) for c, name in zip(columns, names, strict=True)])


def _from_series(column: Any) -> pl.Series:
    kind = column.dtype.kind
    if isinstance(column.dtype, np.dtype) and kind in "mM":
        return pl.Series(column.to_numpy().astype(f"{kind}8[us]"))
    if isinstance(column.dtype, np.dtype) and kind in "biuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if kind in "iuf":
        return pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True)
    cells = [None if gap else str(v) for v, gap in zip(column, column.isna(), strict=True)]
    return pl.Series(cells, dtype=pl.Categorical if column.dtype.name == "category" else pl.String)


def _spreadsheet(path: PathLike, origin: Origin, wanted: str | None) -> Cells:
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(os.fspath(path))
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(
                f"{path} has no sheet {wanted!r}. Its sheets are: {', '.join(book.sheet_names)}."
            )
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False)
            for name in ([wanted] if wanted else book.sheet_names)
        ]
        # A cover sheet or a page of notes is much smaller than the data.
        largest = max(sheet.height * sheet.width for sheet in sheets)
        sheet = next(sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest)
        raw = sheet.to_python()
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} is not a readable spreadsheet ({error}). Save it again as .xlsx or .csv."
        ) from error
    rows = [
        [str(int(v) if isinstance(v, float) and v.is_integer() else v) for v in row] for row in raw
    ]
    if not any(cell.strip() for row in rows[:200] for cell in row):
        raise InputError(f"{path} is empty. Give a spreadsheet with a table in it.")
    layout = find_layout(rows[:200], origin.reading)
    origin.name, origin.has_header = f"{path}:{sheet.name}", layout.has_header
    texts, typed = {}, {}
    for j, name in enumerate(layout.names):
        texts[name] = pl.Series([row[j] for row in rows[layout.first_row :]], dtype=pl.String)
        typed[name] = pl.Series(
            [_is_number(row[j]) for row in raw[layout.first_row :]], dtype=pl.Boolean
        )
    places = np.arange(layout.first_row, len(rows)) + 1 + (sheet.start or (0, 0))[0]
    return only_data(Cells(pl.DataFrame(texts), places, origin, pl.DataFrame(typed)))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _parquet(path: PathLike, origin: Origin) -> Iterator[Cells]:
    try:
        scan = pl.scan_parquet(os.path.abspath(path), glob=False, low_memory=True)
        step = 1 + 4 * CELLS_AT_ONCE // len(scan.collect_schema())
        # Slices take less memory than `collect_batches`, which reads ahead.
        for start in range(0, scan.select(pl.len()).collect().item(), step):
            frame = scan.slice(start, step).collect()
            yield Cells(frame, np.arange(start, start + len(frame)), origin)
    except (pl.exceptions.PolarsError, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is not a readable Parquet file ({cause}). Copy or export it again."
        ) from error


def _json_lines(path: PathLike, origin: Origin) -> Iterator[Cells]:
    lines = enumerate(files.lines_of(read_text(path, origin)), 1)
    while batch := list(itertools.islice(lines, 2**15)):
        records = {n: _record(line, f"{path}, line {n}") for n, line in batch if line.strip()}
        texts, typed = {}, {}
        for name in dict.fromkeys(name for record in records.values() for name in record):
            cells = [record.get(name) for record in records.values()]
            texts[name] = pl.Series([_json_text(cell) for cell in cells], dtype=pl.String)
            typed[name] = pl.Series([_is_number(cell) for cell in cells], dtype=pl.Boolean)
        yield Cells(pl.DataFrame(texts), np.array(list(records)), origin, pl.DataFrame(typed))


def _record(line: str, where: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(
            f"{where}: not a JSON object. JSON Lines has one whole object on each line; "
            "`jq -c '.[]'` makes that from an array."
        )
    return record


def _json_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)
