"""The details that a page holds, each as text, categories, numbers or dates."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.data.text.column import table_of
from veclearn.data.text.source import Texts
from veclearn.errors import InputError
from veclearn.tasks.items import Items
from veclearn.tasks.map.colouring import Colouring, are_categories

PAGE_LEVELS = 1000
# With more items, numbers and categories are not also kept as they were written, and fractions are
# rounded to this share of their column's spread.
FEW_ITEMS, FINEST = 20_000, 1e-3
_LARGEST_WHOLE = 2**31 - 2


@dataclass(frozen=True)
class PageColumn:
    name: str
    header: str | None = None  # in a download; None for what is no detail of the input
    cells: pl.Series | None = None
    categories: Colouring | None = None
    values: np.ndarray | None = None  # numbers, or days since 1970
    decimals: int | None = None  # with which the values are whole numbers of 32 bits, if any
    is_date: bool = False

    @classmethod
    def of_colouring(cls, name: str, colouring: Colouring) -> Self:
        if colouring.levels is not None:
            return cls(name, categories=colouring)
        return cls(name, values=colouring.values, decimals=_decimals(colouring.values, True))


def page_columns(items: Items, rows: np.ndarray, names: Sequence[str]) -> list[PageColumn]:
    source = items.source
    table = table_of(source)
    blocks = list(table) if table else []
    headers = items.describe(rows[:1], names).columns[1:]
    details = source.details() if names and not table else pl.DataFrame()
    columns = []
    for name, header in zip(names, headers, strict=True):
        numbers, is_date = None, False
        if table:
            cells = pl.concat([values.as_text(_rounded(block[name])) for block in blocks])
            numbers, is_date = _read(blocks, name)
        elif isinstance(source, Texts) and name == "text":  # a document's details have less of it
            cells = pl.Series(source.texts_of(np.arange(len(items))))
        else:
            cells, numbers = values.as_text(_rounded(details[name])), source.numbers(name)
        own = None if numbers is None else numbers[rows]
        columns.append(_column(PageColumn(name, header, is_date=is_date), cells.gather(rows), own))
    return columns


def _rounded(column: pl.Series) -> pl.Series:
    """Short enough to read. Only digits after the decimal point are rounded away."""
    if not column.dtype.is_float():
        return column
    return column.round_sig_figs(6).zip_with(column.abs() < 1e4, column.round(2))


def _read(blocks: list[Cells], name: str) -> tuple[np.ndarray | None, bool]:
    """A column's numbers or days, if it has either, and whether they are days."""
    first = blocks[0].slice(0, 200)
    readers: list[Callable[[Cells, str], np.ndarray]] = [Cells.numbers, Cells.days]
    if first[name].dtype in (pl.Date, pl.Datetime):
        readers = [Cells.days]
    elif first[name].dtype in (pl.Categorical, pl.Boolean) or not _has_digits(first[name]):
        readers = []
    for read in readers:
        with suppress(InputError):  # which includes a spelling that is left open
            found = np.concatenate([read(block, name) for block in blocks])
            return (None if np.isnan(found).all() else found), read is Cells.days
    return None, False


def _has_digits(cells: pl.Series) -> bool:
    text = values.present(values.as_text(cells), values.MISSING_NUMBER).drop_nulls()
    return bool((text.str.contains(r"\d") & (text.str.len_chars() < 50)).all())


def _column(column: PageColumn, cells: pl.Series, numbers: np.ndarray | None) -> PageColumn:
    is_large, different = len(cells) > FEW_ITEMS, cells.n_unique()
    repeats = different <= min(PAGE_LEVELS, max(20, len(cells) // 2))
    is_short = not cells.str.len_chars().gt(100).any()
    are_amounts = numbers is not None and (column.is_date or not are_categories(numbers))
    if repeats and is_short and not are_amounts:
        column = replace(column, categories=Colouring.of_categories(cells, most=PAGE_LEVELS))
    if numbers is not None:
        column = replace(
            column, values=numbers, decimals=_decimals(numbers, is_large and not column.is_date)
        )
    is_coded = numbers is not None and (column.is_date or cells.str.contains(r"^0\d").any())
    can_be_written = column.categories or (numbers is not None and column.decimals is not None)
    return column if is_large and can_be_written and not is_coded else replace(column, cells=cells)


def _decimals(numbers: np.ndarray, may_round: bool) -> int | None:
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return 0
    low, high = np.quantile(known[:: 1 + len(known) // 10_000], [0.25, 0.75])
    for decimals in range(10):
        scaled = known * 10.0**decimals
        if np.abs(scaled).max() > _LARGEST_WHOLE:
            return None
        # Two decimals may be cents, which are kept.
        is_fine = may_round and decimals >= 2 and 10.0**-decimals <= FINEST * (high - low)
        if is_fine or np.abs(scaled - np.rint(scaled)).max() < 1e-6:
            return decimals
    return None
