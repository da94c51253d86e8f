"""Rows that sum up others. A name such as Total raises the question, and the numbers answer it."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.head import kind_of

_NOUN = "a row that sums up the others"
_SUMMED = 30  # columns, at most
_MOST_AT_THE_END = 8
_MOST_SUBTOTALS = 200
_TOTAL = (
    r"(?i)\b((sub-?)?totals?|totale|totaal|totalt|sum|(zwischen)?summe|suma|somme|(ins)?gesamt\w*"
    r"|razem|celkem|all|overall|итого|всего)\b|合计|总计|小计|合計|總計"
)
_MEAN = r"(?i)^(mean|average|avg|mittelwert)\W*$"
_STATISTIC = (
    r"(?i)^(sd|std\.? ?(dev|deviation)?|sem?|var(iance)?|median|min(imum)?|max(imum)?|count|n)\W*$"
)


def without_totals(cells: Cells, whole: Callable[[], Iterable[Cells]] | None) -> Cells:
    """`whole` reads the table, if these cells are only its end. Ours name their rows, in `item`."""
    if len(cells.frame) < 3 or cells.frame.columns[0] == "item":
        return cells
    if whole is None:
        return _without_first_total(_without_last_totals(_without_subtotals(cells), None))
    return _without_last_totals(cells, whole)


def _without_last_totals(cells: Cells, whole: Callable[[], Iterable[Cells]] | None) -> Cells:
    """One row that adds up proves those beside it, such as the largest and the smallest value."""
    origin, count = cells.origin, len(cells.frame)
    first = count
    while first > max(2, count - _MOST_AT_THE_END) and _label(cells, first - 1):
        first -= 1
    # A name that the rows above have too is a category, as Average is among grades.
    above = cells.frame.head(first)
    for row in range(first, count):
        if any((column == _label(cells, row)).any() for column in above):
            first = row + 1
    if first == count and not whole and count > 4 and _is_set_apart(cells, count - 1):
        first -= 1

    def sums_up(row: int, end: int) -> bool:
        chunks = whole() if whole else [cells]
        above = (chunk.filter(chunk.places < cells.places[end]) for chunk in chunks)
        return _adds_up(cells.slice(row, 1), above)

    # As few rows as possible go, since a row of data can have such a name too.
    for end in reversed(range(first, count)):
        if any(sums_up(row, end) for row in range(end, count)):
            origin.skipped(_NOUN, cells.places[end:].tolist(), _label(cells, end))
            return cells.slice(0, end)
    if (label := _label(cells, count - 1)).lower().startswith(("total", "grand total")):
        origin.remark(f"kept {label!r}, {origin.at([cells.places[-1]])}: it is not the rows' sum.")
    return cells


def _without_subtotals(cells: Cells) -> Cells:
    """Each is the sum of the rows since the one before."""
    named = np.zeros(len(cells.frame), bool)
    for column in cells.frame[:, :2]:
        is_short = column.str.len_bytes() < 40
        named |= (is_short & column.str.contains(_TOTAL)).fill_null(False).to_numpy()
    rows = np.flatnonzero(named).tolist()
    kept = np.ones(len(named), bool)
    if 1 < len(rows) <= _MOST_SUBTOTALS:
        for before, row in zip([-1, *rows], rows, strict=False):
            section = cells.slice(before + 1, row - before - 1)
            kept[row] = not (row > before + 2 and _adds_up(cells.slice(row, 1), [section]))
    if 2 * (~kept).sum() < len(rows):  # then the few add up by chance
        return cells
    cells.origin.skipped("subtotals", cells.places[~kept].tolist())
    return cells.filter(kept)


def _without_first_total(cells: Cells) -> Cells:
    rest, label = cells.slice(1, len(cells.frame)), _label(cells, 0)
    if not re.search(_TOTAL, label) or not _adds_up(cells.slice(0, 1), [rest]):
        return cells
    cells.origin.skipped(_NOUN, [cells.places[0]], label)
    return rest


def _texts(cells: Cells, row: int) -> list[str]:
    return [(cell or "").strip() for cell in cells.frame.row(row)]


def _label(cells: Cells, row: int) -> str:
    """A row's first word or two, if they name a summary."""
    label = next((cell for cell in _texts(cells, row) if kind_of(cell) == "word"), "")
    is_summary = any(re.search(names, label) for names in (_TOTAL, _MEAN, _STATISTIC))
    return label if is_summary and len(label.split()) <= 3 else ""


def _is_set_apart(cells: Cells, row: int) -> bool:
    """Whether a row has a name such as World, or lacks one. Bare numbers can add up by chance."""
    texts = _texts(cells, row)
    if _label(cells, row):
        return False
    return "word" in map(kind_of, texts) or bool(_texts(cells, row - 1)[0] and not texts[0])


def _adds_up(row: Cells, above: Iterable[Cells]) -> bool:
    """Under a label such as Total some columns must agree, to within rounding. Without, all."""
    label = _label(row, 0)
    if re.search(_STATISTIC, label):
        return False
    columns = zip(row.frame.columns, _texts(row, 0), strict=True)
    names = [name for name, cell in columns if kind_of(cell) == "number"][:_SUMMED]
    if not label:  # as most tables' last row, which its first column then clears
        above = list(above)
        return len(names) > 1 and all(_agree(row, above, [name], label)[0] for name in names)
    # Other columns can hold rates, but among many, one agrees by chance.
    share = 0.75 if re.search(_MEAN, label) else 0.25
    return bool(names and _agree(row, above, names, label).sum() >= max(1, len(names) * share))


def _agree(row: Cells, above: Iterable[Cells], names: list[str], label: str) -> np.ndarray:
    """Whether each column adds up, under either decimal mark."""
    marks = [mark for mark in ".," if not np.isnan(_numbers(row, names, [mark])).all()]
    sums, counts = np.zeros((2, len(marks), len(names)))
    for cells in above:
        found = _numbers(cells, names, marks)
        sums += np.nansum(found, axis=2)
        counts += (~np.isnan(found)).sum(axis=2)
    stated = _numbers(row, names, marks)[:, :, 0]
    digit = np.array([_last_digit(row[name][0]) for name in names])
    if re.search(_MEAN, label):
        sums, rounding = sums / np.maximum(counts, 1), 0.51 * digit
    else:
        rounding = digit * np.sqrt(counts)
    share = 0.01 if label else 1e-4
    tolerance = np.minimum(rounding, share * np.abs(sums)) + 1e-9 * np.abs(sums)
    is_telling = sums != 0 if label else np.abs(sums) >= 10
    return ((np.abs(sums - stated) <= tolerance) & (counts > 1) & is_telling).any(axis=0)


def _last_digit(cell: str) -> float:
    """Its place value. Three digits after a mark may be thousands."""
    decimals = re.search(r"[.,](\d+)\D*$", cell)
    return 10.0 ** -len(decimals[1]) if decimals and len(decimals[1]) != 3 else 1.0


def _numbers(cells: Cells, names: list[str], marks: list[str]) -> np.ndarray:
    """(decimal marks, columns, rows)."""
    text = pl.concat([pl.Series(dtype=pl.String), *(cells[name].alias("") for name in names)])
    found = [values.numbers(text.str.strip_chars(), mark).to_numpy() for mark in marks]
    finite = np.where(np.abs(found) < 1e300, found, np.nan)
    return finite.reshape(len(marks), len(names), len(cells.frame))
