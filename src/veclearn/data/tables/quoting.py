"""From lines to rows, so that no quote loses or merges any.

Polars reads a block once counting has proved that it is regular. In any other, `csv` reads each
row in the first way that gives it the table's width.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from veclearn.data.tables.dialect import LONGEST_CELL, Dialect
from veclearn.data.tables.head import kind_of
from veclearn.data.tables.layout import Layout

_NEWLINE = ord("\n")
_PROSE = re.compile(r"\d+,[ \d]")  # a line of a text, such as "1,200 dollars" or "2, then close it"


class Row(NamedTuple):
    line: int  # from 0, among the lines that were given
    end: int  # the line after its last
    cells: list[str]
    stray_quote: bool = False


class Regular(NamedTuple):
    """A block's whole rows. In a single column, a blank line is a null."""

    frame: pl.DataFrame
    lines: np.ndarray  # where each row starts, and then the line after the last
    blank: np.ndarray
    rest: str  # a row whose quoted cell goes on in the next block


@dataclass(frozen=True)
class Splitter:
    dialect: Dialect
    layout: Layout | None = None  # None while the first rows are examined

    def rows(self, lines: list[str], *, final: bool) -> Iterator[Row]:
        """Unless the lines are `final`, a last row whose quote is still open is left."""
        start, is_standard = 0, self._is_standard(lines)
        while start < len(lines):
            reader = self.dialect.reader(_from(lines, start), strict=True)
            first, is_open = start, False
            try:
                for cells in reader:
                    row = Row(start, first + reader.line_num, cells)
                    if not self._is_sound(row, lines, is_standard):
                        break
                    yield row
                    start = row.end
            except csv.Error as error:
                is_open = "end of data" in str(error)
            if start == len(lines) or (is_open and not final):
                return
            yield (row := self._mended(lines, start))
            start = row.end

    def _fits(self, cells: list[str]) -> bool:
        return self.layout is None or len(cells) == len(self.layout.names)

    def _is_sound(self, row: Row, lines: list[str], is_standard: bool) -> bool:
        """Whether a row that is well quoted is also what was meant."""
        own, fits = lines[row.line : row.end], self._fits(row.cells)
        if len(own) > 1 and self._are_rows(own):
            return False
        text = "".join(own)
        is_suspect = ('\\"' in text and not is_standard) or ("\\" in text and not fits)
        return not (is_suspect and self._escaped(lines, row.line))

    def _is_standard(self, lines: list[str]) -> bool:
        """Whether their quotes are as RFC 4180 has them, so that a backslash is only text."""
        if not self.dialect.delimiter.isascii():
            return False
        data = np.frombuffer("".join(["\n", *lines]).encode("utf-8", "replace"), np.uint8)
        return _are_at_edges(np.flatnonzero(data == ord(self.dialect.quote)), data, self.dialect)

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether lines that a pair of quotes would join are each a whole row by themselves."""
        layout = self.layout
        if layout is None or len(layout.names) == 1 or self.dialect.quotes_on_purpose:
            return False
        if sum(line.count(self.dialect.quote) for line in lines) != 2:
            return False
        if not layout.numeric and self.dialect.separator != "\t":
            return False  # texts are full of commas
        rows = list(map(self.dialect.unquoted, lines))
        if not all(map(self._fits, rows)):
            return False
        if rows[0][0] and not all(cells[0] for cells in rows):
            return False  # a cell's indented line
        if len(layout.names) == 2 and all(map(_PROSE.match, lines[1:])):
            return False
        return all(kind_of(row[j]) in ("number", "stamp") for row in rows for j in layout.numeric)

    def _escaped(self, lines: list[str], start: int) -> Row | None:
        """The row, if backslashes that escape quotes or separators make sense of it."""
        reader = self.dialect.reader(_from(lines, start), strict=True, escapechar="\\")
        try:
            cells = next(reader)
        except csv.Error:
            return None
        end = start + reader.line_num
        is_joined = end > start + 1 and self._are_rows(lines[start:end])
        return Row(start, end, cells) if self._fits(cells) and not is_joined else None

    def _mended(self, lines: list[str], start: int) -> Row:
        """A row whose quotes are escaped by backslashes, or not at all."""
        if escaped := self._escaped(lines, start):
            return escaped
        line = lines[start]
        lenient, literal = next(self.dialect.reader([line[:-1]])), self.dialect.unquoted(line)
        is_stray = line.count(self.dialect.quote) % 2 == 1
        first, second = (literal, lenient) if is_stray else (lenient, literal)
        cells = second if self._fits(second) and not self._fits(first) else first
        return Row(start, start + 1, cells, is_stray)

    def regular(self, block: str, names: list[str]) -> Regular | None:
        """None unless the quotes are as RFC 4180 has them, and every row has all its cells."""
        dialect = self.dialect
        if dialect.is_aligned or not dialect.delimiter.isascii():
            return None
        # A first line of our own gives Polars the width, and cannot be taken for zlib's magic.
        text = f"-{dialect.delimiter * (len(names) - 1)}\n".encode()
        text += block.encode("utf-8", "replace")
        data = np.frombuffer(text, np.uint8)
        newlines = np.flatnonzero(data == _NEWLINE)
        hashes = newlines[data.take(newlines + 1, mode="clip") == ord("#")]
        if (data.take(hashes + 2, mode="clip") == ord(" ")).any():  # a comment, perhaps
            return None
        is_separator = data == ord(dialect.delimiter)
        lines, n_separators = np.arange(len(newlines)), np.count_nonzero(is_separator)
        if dialect.quote in block:
            quotes = np.flatnonzero(data == ord(dialect.quote))
            if not _are_at_edges(quotes, data, dialect):
                return None
            lines = np.flatnonzero(np.searchsorted(quotes, newlines) % 2 == 0)
            separators = np.flatnonzero(is_separator[: newlines[lines[-1]]])
            n_separators = np.count_nonzero(np.searchsorted(quotes, separators) % 2 == 0)
        ends = newlines[lines]
        blank = np.diff(ends) == 1
        if not len(blank) or len(text) - ends[-1] > LONGEST_CELL:
            return None
        # Polars refuses a row that is too wide, so with the right total none is too short.
        if n_separators != (len(ends) - blank.sum()) * (len(names) - 1):
            return None
        if not dialect.quotes_on_purpose:
            joined = (text[ends[i] + 1 : ends[i + 1]] for i in np.flatnonzero(np.diff(lines) > 1))
            if any(self._are_rows(row.decode().split("\n")) for row in joined):
                return None
        try:
            frame = pl.read_csv(
                text[: ends[-1] + 1],
                has_header=False,
                separator=dialect.delimiter,
                quote_char=dialect.quote,
                schema=dict.fromkeys(names, pl.String),
                empty_string_is_null=len(names) == 1,
            ).slice(1)
        except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
            return None
        rest = text[ends[-1] + 1 :].decode()
        return Regular(frame, lines, blank, rest) if len(frame) == len(blank) else None


def _from(lines: list[str], start: int) -> Iterator[str]:
    return map(lines.__getitem__, range(start, len(lines)))


def _are_at_edges(quotes: np.ndarray, data: np.ndarray, dialect: Dialect) -> bool:
    """Whether no quote opens or closes in the middle of a cell."""
    outside = quotes + 1  # the byte after one that closes, and before one that opens
    outside[::2] -= 2
    is_edge = np.zeros(256, bool)
    is_edge[[ord(dialect.quote), ord(dialect.delimiter), _NEWLINE]] = True
    return bool(is_edge[data.take(outside, mode="clip")].all())
