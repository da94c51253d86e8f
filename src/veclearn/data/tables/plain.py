"""Numbers as programs write them, read from many columns at once.

Each call into Polars costs as much as reading a thousand cells, so the columns are joined into one.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

_TELLING_ROWS = 30  # in which a column's decimal mark is looked for
# A mark before three digits may part thousands, unless only a zero is in front of it.
_DECIMAL_POINT = r"^0\.|\.(.{0,2}|.{4,})$"
_DECIMAL_COMMA = r",(\d\d?|\d{4,})$"


class PlainColumns:
    """A column `is_plain` if its cells are bare numbers or empty, and its mark is not in doubt."""

    def __init__(self, columns: Sequence[pl.Series], known: Sequence[str | None]) -> None:
        """`columns` are text. `known` is the decimal mark of each, where that is settled."""
        self._text, self._count = pl.concat(columns, rechunk=len(columns) > 1), len(columns)
        self.marks = self._shown_marks(known) if None in known else list(known)
        has_point, has_comma = (np.array([m == mark for m in self.marks]) for mark in ".,")
        text, length = self._text, len(columns[0])
        if has_comma.any():
            swapped = text.str.replace(",", ".", literal=True)
            chosen = pl.Series(has_comma.repeat(length))
            text = swapped if has_comma.all() else swapped.zip_with(chosen, text)
        found = text.cast(pl.Float64, strict=False)
        self.numbers = found.to_numpy().reshape(len(columns), length)  # NaN for an empty cell
        self.is_plain = np.ones(len(columns), bool)
        if found.null_count() > text.null_count():
            self.is_plain &= ~self._any(found.is_null() & (text != ""))
        # Searching one long text is three times as fast as searching each cell.
        if not has_point.all() and "." in self._text.str.join("").item():
            self.is_plain &= has_point | ~self._any(self._text.str.contains(".", literal=True))

    def have(self, pattern: str) -> np.ndarray:
        """Which columns have a cell that matches."""
        return self._any(self._text.str.contains(pattern))

    def _any(self, cells: pl.Series) -> np.ndarray:
        by_column = cells.fill_null(False).to_numpy().reshape(self._count, -1)
        return np.asarray(by_column.any(axis=1))

    def _shown_marks(self, known: Sequence[str | None]) -> list[str | None]:
        length = len(self._text) // self._count
        places = length * np.arange(self._count)[:, None] + np.arange(min(length, _TELLING_ROWS))
        first = self._text.gather(places.ravel())
        points, commas = (
            self._any(first.str.contains(shown)) for shown in (_DECIMAL_POINT, _DECIMAL_COMMA)
        )
        return [
            mark or ("," if comma else "." if point else None)
            for mark, point, comma in zip(known, points, commas, strict=True)
        ]
