"""Rows among text cells that are no data: empty ones, the header again, notes and totals."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from veclearn.data.source import match_column
from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.head import kind_of

Chunks = Iterator[tuple[Cells, bool]]  # each with whether it is the last
_LAST_ROWS = 60  # among which notes are looked for
_SUMMED = 30  # columns, at most
_NOTE = re.compile(
    r"(?i)((data )?sources?|notes?|quelle|fuente|fonte|注|资料来源)\b.*[:：]|[*©†(`]"
)
_SUMMARY = re.compile(
    r"(?i)\b((sub)?totals?|totale|totaal|totalt|sum|summe|suma|somme|(ins)?gesamt\w*|razem|celkem"
    r"|all|overall|average|mean|итого|всего)\b|合计|总计|合計|總計"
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
            is_empty, is_header = _all_are(cells, None), _all_are(cells, cells.frame.columns)
            empty += cells.places[is_empty].tolist()
            headers += cells.places[is_header].tolist()
            cells = cells.filter(~(is_empty | is_header))
            if is_last:
                cells = _without_totals(_without_notes(cells), chunks if number else None)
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
    if apart or (" " in text and all(kind_of(cell.strip()) != "word" for cell in column)):
        return True
    reading = cells.origin.reading
    texts = reading.text_column or reading.settled.text_column
    if texts and match_column(texts, [cells.frame.columns[j]]):
        return False
    is_unlike = bool(_NOTE.match(text)) or len(text) > 20 + 2 * max(map(len, column))
    return is_unlike and (len(row) > 2 or row[-1] is None or not any(" " in c for c in column))


def _without_totals(cells: Cells, whole: Iterable[tuple[Cells, bool]] | None) -> Cells:
    """`whole` is the table, if these cells are only its end. Ours name their rows, in `item`."""
    origin, count = cells.origin, len(cells.frame)
    if count < 3 or cells.frame.columns[0] == "item":
        return cells
    labels = {row: _summary_label(cells, row) for row in range(max(2, count - 3), count)}
    first = next((row for row in labels if all(labels[i] for i in range(row, count))), count - 1)
    for row in reversed(range(first, count)):
        label, place = labels[row], int(cells.places[row])
        if not label and (whole or row < 4 or not _is_set_apart(cells, row)):
            break
        chunks = (chunk for chunk, _ in whole) if whole else [cells]
        above = (chunk.filter(chunk.places < cells.places[first]) for chunk in chunks)
        if not _adds_up(cells.slice(row, 1), above, label):
            if label.lower().startswith("total"):
                origin.remark(f"kept {label!r}, {origin.at([place])}: it is not the rows' sum.")
            break
        origin.skipped("a row that sums up the others", [place], label)
        cells = cells.slice(0, row)
    return cells


def _texts(cells: Cells, row: int) -> list[str]:
    return [(cell or "").strip() for cell in cells.frame.row(row)]


def _summary_label(cells: Cells, row: int) -> str:
    label = next((cell for cell in _texts(cells, row) if kind_of(cell) == "word"), "")
    return label if len(label.split()) <= 3 and _SUMMARY.search(label) else ""


def _is_set_apart(cells: Cells, row: int) -> bool:
    """Whether a row has a name such as World, or lacks one. Bare numbers can add up by chance."""
    texts = _texts(cells, row)
    return "word" in map(kind_of, texts) or bool(_texts(cells, row - 1)[0] and not texts[0])


def _adds_up(row: Cells, above: Iterable[Cells], label: str) -> bool:
    """Under a label such as Total one column is proof, to within rounding. Without, all must be."""
    columns = zip(row.frame.columns, _texts(row, 0), strict=True)
    names = [name for name, cell in columns if kind_of(cell) == "number"][:_SUMMED]
    sums, counts = np.zeros((2, 2, len(names)))  # under either decimal mark
    for cells in above if names else []:
        found = _numbers(cells, names)
        sums += np.nansum(found, axis=2)
        counts += (~np.isnan(found)).sum(axis=2)
    stated = _numbers(row, names)[:, :, 0]
    if label.lower() in ("mean", "average"):
        sums /= np.maximum(counts, 1)
    agree = (
        np.isclose(sums, stated, rtol=0.01 if label else 1e-4, atol=0) & (counts > 1) & (sums != 0)
    )
    if label:
        return bool(agree.any())
    return bool(len(names) > 1 and (agree & (np.abs(sums) >= 10)).any(axis=0).all())


def _numbers(cells: Cells, names: list[str]) -> np.ndarray:
    """(decimal marks, columns, rows)."""
    text = pl.concat([pl.Series(dtype=pl.String), *(cells[name].alias("") for name in names)])
    both = [values.numbers(text.str.strip_chars(), mark).to_numpy() for mark in ".,"]
    finite = np.where(np.abs(both) < 1e300, both, np.nan)
    return finite.reshape(2, len(names), len(cells.frame))
