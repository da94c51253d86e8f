"""A sheet of an Excel or OpenDocument file, as a person sees it."""

import datetime
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree import ElementTree

import numpy as np
import polars as pl
import python_calamine as calamine

from veclearn.data.tables import dates
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.head import HEAD_ROWS
from veclearn.data.tables.layout import find_layout
from veclearn.data.tables.margins import without_margins
from veclearn.data.tables.origin import Origin
from veclearn.errors import InputError, listed
from veclearn.paths import PathLike, suffix

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column
_WITH_MERGED_CELLS = (".xlsx", ".xlsm", ".xls")  # that calamine can tell of
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORMULA = re.compile(rb'<c r="([A-Z]+)\d+"([^>]*)><f\b[^<]*(?:</f>)?(?:<v>([^<]*)</v>)?')


def read_spreadsheet(path: PathLike, origin: Origin, wanted: str | None) -> Iterator[Cells]:
    try:
        book = calamine.load_workbook(os.fspath(path))
        sheet = _chosen_sheet(book, path, wanted, origin)
        raw = sheet.to_python()
    except calamine.CalamineError as error:
        raise InputError(
            f"{path} is not a readable spreadsheet ({error}). Save it again as .xlsx or .csv."
        ) from error
    if columns := _uncalculated(path, book.sheet_names.index(sheet.name)):
        origin.remark(
            f"the formulas in column {listed(columns, 8)} have no stored values. Open the file in "
            "a spreadsheet and save it, to calculate them."
        )
    top, left = sheet.start or (0, 0)
    _fill_merged(raw, _merged_ranges(path, sheet), top, left)
    rows = [list(map(_text, row)) for row in raw]
    places = np.arange(len(rows)) + top + 1
    if not any(cell.strip() for row in rows[:HEAD_ROWS] for cell in row):
        raise InputError(f"{origin.name} is empty. Give a spreadsheet with a table in it.")
    layout = find_layout(rows[:HEAD_ROWS], places[:HEAD_ROWS].tolist(), origin)
    texts, typed = {}, {}
    for j, name in enumerate(layout.names):
        texts[name] = pl.Series([row[j] for row in rows[layout.first_row :]], dtype=pl.String)
        typed[name] = pl.Series(
            [type(row[j]) in (int, float) for row in raw[layout.first_row :]], dtype=pl.Boolean
        )
    beside = [int(place) for place, row in zip(places, rows, strict=True) if any(row[len(texts) :])]
    origin.skipped("cells beside the table", [p for p in beside if p > top + layout.first_row])
    cells = Cells(pl.DataFrame(texts), places[layout.first_row :], origin, pl.DataFrame(typed))
    return without_margins([(cells, True)])


def _chosen_sheet(book: Any, path: PathLike, wanted: str | None, origin: Origin) -> Any:
    """The first visible one that is not a mere cover or page of notes."""
    if wanted is not None and wanted not in book.sheet_names:
        raise InputError(
            f"{path} has no sheet {wanted!r}. Its sheets are: {', '.join(book.sheet_names)}."
        )
    visible = [
        s.name for s in book.sheets_metadata if s.visible == calamine.SheetVisibleEnum.Visible
    ]
    names = [wanted] if wanted else visible or book.sheet_names
    has_merged = suffix(path) in _WITH_MERGED_CELLS
    sheets = [book.get_sheet_by_name(name, load_merged_cells=has_merged) for name in names]
    largest = max(sheet.height * sheet.width for sheet in sheets)
    sheet = next(sheet for sheet in sheets if 4 * sheet.height * sheet.width >= largest)
    origin.name = f"{path}:{sheet.name}"
    if not wanted and (others := [name for name in book.sheet_names if name != sheet.name]):
        origin.remark(f"read this sheet only. For another, name it so: {listed(others, 8)}.")
    return sheet


def _merged_ranges(path: PathLike, sheet: Any) -> Iterable[Range]:
    if suffix(path) in _WITH_MERGED_CELLS:
        return sheet.merged_cell_ranges or []
    if suffix(path) != ".ods":
        return []
    with zipfile.ZipFile(path) as archive:
        xml = archive.read("content.xml")
    if not re.search(rb'rows-spanned="(?!1")', xml):
        return []
    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table")
    return [span for t in tables if t.get(f"{_ODS}name") == sheet.name for span in _spans(t)]


def _spans(table: ElementTree.Element) -> Iterator[Range]:
    i = 0
    for row in table.iter(f"{_ODS}table-row"):
        j = 0
        for cell in row:
            if (rows := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield (i, j), (i + rows - 1, j)
            j += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        i += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _fill_merged(raw: list[list[Any]], ranges: Iterable[Range], top: int, left: int) -> None:
    """A merged cell holds for all its rows. One that spans only columns is a heading."""
    for (first, column), (last, _) in ranges:
        i, j = first - top, column - left
        if 0 <= i < len(raw) and 0 <= j < len(raw[i]):
            for row in raw[i + 1 : last - top + 1]:
                row[j] = raw[i][j]


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        return dates.clock(value.total_seconds(), "h:mm:ss")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _uncalculated(path: PathLike, number: int) -> list[str]:
    """Columns of formulas that a program wrote without their values, or with 0 for each."""
    member = f"xl/worksheets/sheet{number + 1}.xml"
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        xml = archive.read(member) if member in archive.namelist() else b""
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    all_zero = len(formulas) > 1 and all(value == b"0" for _, _, value in formulas)
    empty = (
        c for c, attributes, value in formulas if all_zero or not (value or b'"str"' in attributes)
    )
    return [column.decode() for column in dict.fromkeys(empty)]
