"""Rows among text cells that are no data: empty ones, the header again, notes and totals."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from veclearn.data.source import match_column
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.head import kind_of
from veclearn.data.tables.totals import without_totals

Chunks = Iterator[tuple[Cells, bool]]  # each with whether it is the last
_LAST_ROWS = 60  # among which notes are looked for
_NOTE = re.compile(
    r"(?i)((data )?sources?|notes?|quelle|fuente|fonte|注|资料来源)\b.*[:：]|[*©†(`]"
)


def without_margins(chunks: Iterable[tuple[Cells, bool]]) -> Iterator[Cells]:
    """`chunks` is gone through again if a last row may be the sum of all."""
    empty: list[int] = []
    headers: list[int] = []
    short: list[int] = []
    for number, (cells, is_last) in enumerate(chunks):
        origin = cells.origin
        if cells.frame.width == 1:
            cells = _without_last_blank_lines(cells) if is_last else cells
        else:
            is_empty, is_header = _all_are(cells, None), _headers_again(cells)
            empty += cells.places[is_empty].tolist()
            headers += cells.places[is_header].tolist()
            cells = cells.filter(~(is_empty | is_header))
            if is_last:
                whole = (lambda: (chunk for chunk, _ in chunks)) if number else None
                cells = without_totals(_without_notes(cells), whole)
            short += cells.places[cells.frame.to_series(-1).is_null().to_numpy()].tolist()
        if cells.frame.to_series(-1).has_nulls():
            cells = replace(cells, frame=cells.frame.fill_null(""))
        yield cells
    origin.skipped("an empty row" if len(empty) == 1 else "empty rows", empty)
    origin.skipped("the header again", headers)
    if short:
        origin.remark(f"too few cells in {origin.at(short)}; the last ones are taken as empty.")


def _all_are(cells: Cells, names: list[str] | None) -> np.ndarray:
    """The rows whose cells are these names, or else all blank."""
    rows = np.arange(len(cells.frame))
    for j, column in enumerate(cells.frame):
        if not len(rows):
            break
        text = column if j == 0 else column.gather(rows)
        alike = text == names[j] if names else text.str.strip_chars() == ""
        rows = rows[alike.fill_null(names is None).to_numpy()]
    found = np.zeros(len(cells.frame), bool)
    found[rows] = True
    return found


def _headers_again(cells: Cells) -> np.ndarray:
    """Not where a column's name is also one of its values, as in `Smoker`."""
    found = _all_are(cells, cells.frame.columns)
    is_a_value = found.any() and any((c == c.name).sum() > found.sum() for c in cells.frame)
    return found & (not is_a_value)


def _without_last_blank_lines(cells: Cells) -> Cells:
    """In a single column a blank line is an empty cell, but editors leave some at the end."""
    written = cells.frame.to_series().is_not_null().arg_true()
    end = written[-1] + 1 if len(written) else 0
    cells.origin.skipped("the blank end", cells.places[end:].tolist())
    return cells.slice(0, end)


def _without_notes(cells: Cells) -> Cells:
    offset = max(0, len(cells.frame) - _LAST_ROWS)
    rows = cells.frame.slice(offset).rows() if _is_sparse_end(cells) else []
    start = len(rows)
    while start and _is_sparse(rows[start - 1]):
        start -= 1
    if start < 2 or sum(map(_is_sparse, rows[:start])) > start / 4:  # then it is a usual row
        return cells
    for i in range(start, len(rows)):
        lines_above = 1 + sum(cell.count("\n") for cell in rows[i - 1] if cell)
        apart = cells.places[offset + i] - cells.places[offset + i - 1] > lines_above
        if _is_note(rows[i], rows[:start], apart, cells):
            text = next(cell for cell in rows[i] if cell and cell.strip())
            cells.origin.skipped("notes under the table", cells.places[offset + i :].tolist(), text)
            return cells.slice(0, offset + i)
    return cells


def _is_sparse_end(cells: Cells) -> bool:
    return len(cells.frame) > 2 and _is_sparse(cells.frame.row(-1))


def _is_sparse(row: tuple[str | None, ...]) -> bool:
    """Whether a row has only text, in a cell or two, or in a line that commas cut by chance."""
    filled = [cell.strip() for cell in row if cell and cell.strip()]
    if row[-1] is None and _NOTE.match(filled[0]):
        return True
    return len(filled) <= max(1, len(row) // 3) and all(kind_of(c) == "word" for c in filled)


def _is_note(
    row: tuple[str | None, ...], above: list[tuple[str | None, ...]], apart: bool, cells: Cells
) -> bool:
    j, text = next((j, cell.strip()) for j, cell in enumerate(row) if cell and cell.strip())
    column = [other[j] or "" for other in above]
    if j and not apart:
        return False
    kinds = {kind_of(cell.strip()) for cell in column}
    is_among_numbers = "word" not in kinds and (kinds != {""} or row[-1] is None)
    if apart or (" " in text and is_among_numbers):
        return True
    reading = cells.origin.reading
    texts = reading.text_column or reading.settled.text_column
    if texts and match_column(texts, [cells.frame.columns[j]]):
        return False
    is_short = row[-1] is None
    if _NOTE.match(text):
        return is_short or len(row) > 2 or not any(" " in cell for cell in column)
    return (is_short or len(row) > 4) and len(text) > 20 + 2 * max(map(len, column))
