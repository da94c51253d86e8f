"""Tables from files and data frames, as a source of `Cells`."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from veclearn.atomic import PathLike
from veclearn.data import files
from veclearn.data.source import CELLS_AT_ONCE, Reading, Source, find_column
from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells, Origin
from veclearn.data.tables.delimited import DelimitedFile, only_data
from veclearn.data.tables.layout import find_layout, unique_names
from veclearn.errors import InputError

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson", ".json")
SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", ".pq", *SPREADSHEETS, *JSON_LINES)


class Table(Source):
    """One or more files, or a frame. Later files take the first one's column names."""

    noun = "a table"

    def __init__(
        self, name: str, parts: list[Iterable[Cells]], frame_library: str | None = None
    ) -> None:
        self.name, self.parts, self.frame_library = name, parts, frame_library

    @cached_property
    def first(self) -> Cells:
        found = next((cells for cells in self.parts[0] if len(cells.frame)), None)
        if found is None:
            raise InputError(f"{self.name} has no rows of data. Give a table with some.")
        return found

    @property
    def names(self) -> list[str]:
        return self.first.frame.columns

    @property
    def is_numeric_frame(self) -> bool:
        return self.frame_library is not None and all(
            t.is_numeric() for t in self.first.frame.dtypes
        )

    def __iter__(self) -> Iterator[Cells]:
        names = self.names
        for number, part in enumerate(self.parts):
            for cells in (cells for cells in part if len(cells.frame)):
                if number:
                    own = [
                        find_column(name, cells.frame.columns, cells.origin.name) for name in names
                    ]
                    cells = replace(
                        cells,
                        frame=pl.DataFrame(
                            [cells[a].alias(b) for a, b in zip(own, names, strict=True)]
                        ),
                    )
                yield cells

    def details(self) -> pl.DataFrame:
        return pl.concat([cells.frame for cells in self], how="diagonal_relaxed")

    def column(self, name: str) -> pl.Series:
        name = find_column(name, self.names, self.name)
        return pl.concat([values.as_text(cells[name]) for cells in self])

    def texts(self, name: str | None) -> Iterator[str]:
        """One column's cells, or the first's."""
        name = find_column(name or self.names[0], self.names, self.name)
        for cells in self:
            yield from values.as_text(cells[name]).fill_null("")

    @classmethod
    def from_files(
        cls, paths: list[PathLike], reading: Reading, sheets: list[str | None]
    ) -> "Table":
        parts = [_part(path, reading, sheet) for path, sheet in zip(paths, sheets, strict=True)]
        return cls(", ".join(map(str, paths[:3])), parts)

    @classmethod
    def from_frame(cls, frame: Any, reading: Reading) -> "Table":
        library = "polars" if isinstance(frame, pl.DataFrame | pl.LazyFrame) else "pandas"
        frame = frame.lazy().collect() if library == "polars" else _from_pandas(frame)
        origin = Origin("The data frame", reading)
        step = 1 + CELLS_AT_ONCE // max(frame.width, 1)
        part = [
            Cells(frame.slice(start, step), np.arange(start, min(start + step, len(frame))), origin)
            for start in range(0, len(frame), step)
        ]
        return cls(origin.name, [part], library)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs pyarrow, and refuses columns of mixed objects."""
    columns = []
    for name, (_, column) in zip(
        unique_names(list(map(str, frame.columns))), frame.items(), strict=True
    ):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
            cells = column.to_numpy()
            timed = cells.astype(f"{cells.dtype.kind}8[us]") if cells.dtype.kind in "mM" else cells
            columns.append(pl.Series(name, timed, nan_to_null=True))
        elif column.dtype.kind in "iuf":
            columns.append(
                pl.Series(name, column.to_numpy(float, na_value=np.nan), nan_to_null=True)
            )
        else:
            cells = [None if gap else str(v) for v, gap in zip(column, column.isna(), strict=True)]
            columns.append(
                pl.Series(
                    name, cells, pl.Categorical if column.dtype.name == "category" else pl.String
                )
            )
    return pl.DataFrame(columns)


def _part(path: PathLike, reading: Reading, sheet: str | None) -> Iterable[Cells]:
    kind = files.suffix(path)
    if kind in SPREADSHEETS:
        return [_spreadsheet(path, reading, sheet)]
    if kind in (".parquet", ".pq"):
        return _ParquetFile(path, Origin(str(path), reading))
    part = (
        _JsonFile(path, Origin(str(path), reading, "line"))
        if kind in JSON_LINES
        else DelimitedFile(path, reading)
    )
    # A pipe cannot be read twice, and a small file is not worth it.
    return part if os.path.isfile(path) and os.path.getsize(path) > 2**22 else list(part)


def _spreadsheet(path: PathLike, reading: Reading, wanted: str | None) -> Cells:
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
    layout = find_layout(rows[:200], reading.header)
    body = rows[layout.first_row :]
    frame = pl.DataFrame(
        [
            pl.Series(name, [row[j] for row in body], pl.String)
            for j, name in enumerate(layout.names)
        ]
    )
    places = np.arange(layout.first_row, len(rows)) + 1 + (sheet.start or (0, 0))[0]
    origin = Origin(f"{path}:{sheet.name}", reading, has_header=layout.has_header)
    return only_data(Cells(frame, places, origin))


class _ParquetFile:
    def __init__(self, path: PathLike, origin: Origin) -> None:
        self.path, self.origin = path, origin

    def __iter__(self) -> Iterator[Cells]:
        try:
            scan = pl.scan_parquet(os.path.abspath(self.path), glob=False, low_memory=True)
            step = 1 + 4 * CELLS_AT_ONCE // len(scan.collect_schema())
            for start in range(0, scan.select(pl.len()).collect().item(), step):
                frame = scan.slice(start, step).collect()
                yield Cells(frame, np.arange(start, start + len(frame)), self.origin)
        except (pl.exceptions.PolarsError, OSError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{self.path} is not a readable Parquet file ({cause}). Copy or export it again."
            ) from error


class _JsonFile:
    def __init__(self, path: PathLike, origin: Origin) -> None:
        self.path, self.origin = path, origin

    def __iter__(self) -> Iterator[Cells]:
        lines = enumerate(files.read_lines(self.path, self.origin.reading.encoding), 1)
        while batch := list(itertools.islice(lines, 2**15)):
            records = {number: self._record(number, line) for number, line in batch if line.strip()}
            names = dict.fromkeys(name for record in records.values() for name in record)
            columns = [
                pl.Series(n, [_json_text(r.get(n)) for r in records.values()], pl.String)
                for n in names
            ]
            yield Cells(pl.DataFrame(columns), np.array(list(records)), self.origin)

    def _record(self, number: int, line: str) -> dict[str, Any]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{self.path}, line {number}: not a JSON object. "
                "JSON Lines has one whole object on each line; "
                "`jq -c '.[]'` makes that from an array."
            )
        return record


def _json_text(value: Any) -> str | None:
    return (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    )
