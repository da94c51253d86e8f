"""A delimited file copied byte for byte, but for some of its cells."""

import codecs
import io
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import polars as pl

from veclearn.atomic import replacing
from veclearn.data import files
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.dialect import SPACES, WIDE_SPACES
from veclearn.data.tables.origin import Origin
from veclearn.errors import OutputError
from veclearn.paths import PathLike

# For each column, the numbers of some rows and their new texts.
Changes = dict[str, tuple[np.ndarray, list[str]]]
_EXAMINED_ROWS = 200  # that show which columns are quoted


class _Cutter:
    """Cuts a row into pieces that give it back when joined: cells, with separators between."""

    def __init__(self, origin: Origin, width: int) -> None:
        self.separator, self.quote, self.width = origin.separator or "", origin.quote, width
        mark, quote = re.escape(self.separator), origin.quote
        self.is_aligned = self.separator in (SPACES, WIDE_SPACES)
        between = {SPACES: r"[ \t]+", WIDE_SPACES: r"\s\s+|\t", "": "$^"}.get(self.separator, mark)
        self.literal = re.compile(f"({between})")
        start = "" if self.is_aligned else " *"
        insides = (f"[^{quote}]|{quote}{quote}", rf"[^{quote}\\]|\\.")
        self.cells = [
            re.compile(f"({start}{quote}(?:{inside})*{quote}.*?|{rest}*?)({between}|\\Z)", re.S)
            for inside, rest in zip(insides, (".", r"(?:\\.|.)"), strict=True)
        ]
        self.needs_quotes = re.compile(f"{between}|[{quote}\r\n]")

    def __call__(self, row: str) -> list[str]:
        """Quotes are read in the first way that gives the table's width, as the reader does."""
        indent = row[: len(row) - len(row.lstrip())] if self.is_aligned else ""
        row = row[len(indent) :]
        pieces = self.literal.split(row)
        if self.quote in row or "\\" in row:
            tried = [*(_pieces(pattern, row) for pattern in self.cells), pieces]
            pieces = next((way for way in tried if len(way) == 2 * self.width - 1), tried[0])
        pieces[0] = indent + pieces[0]
        return pieces

    def spelled(self, text: str, old: str, is_quoted: bool) -> str:
        """With the spaces that were round the old cell."""
        if text.startswith(("=", "@")):
            text = f"'{text}"  # which a spreadsheet would otherwise run
        if is_quoted or self.needs_quotes.search(text):
            return self.quote + text.replace(self.quote, 2 * self.quote) + self.quote
        return old.replace(old.strip(), text, 1) if old.strip() else old + text


def _pieces(cell: re.Pattern[str], row: str) -> list[str]:
    pieces: list[str] = []
    for found in cell.finditer(row):
        pieces += found.groups()
        if not found[2]:
            break
    return pieces[:-1]


def write_patched(
    path: PathLike, first: Cells, patches: Iterable[tuple[Cells, Changes]], output: PathLike
) -> None:
    """`first` are the file's first cells. It has been read, so its encoding is known."""
    encoding, cut = _encoding(path, first.origin), _Cutter(first.origin, first.frame.width)
    with _lines(path, encoding) as lines:
        quoted = _quoted_columns(lines, first, cut)
    with (
        _lines(path, encoding) as lines,
        replacing(output) as draft,
        open(draft, "w", encoding=encoding, newline="") as file,
    ):
        line = 1
        try:
            for cells, changes in patches:
                places, heights = cells.places.tolist(), _heights(cells)
                for row, texts in _by_row(cells, changes):
                    file.writelines(itertools.islice(lines, places[row] - line))
                    old = "".join(itertools.islice(lines, heights[row]))
                    file.write(_patched(old, texts, cut, quoted))
                    line = places[row] + heights[row]
            file.writelines(lines)
        except UnicodeEncodeError as error:
            raise OutputError(
                f"{output} would be in {encoding}, as {path} is, which cannot hold the "
                f"{error.object[error.start]!r} of a filled cell. Save the table as UTF-8 first."
            ) from error


def _patched(row: str, texts: list[tuple[int, str]], cut: _Cutter, quoted: set[int]) -> str:
    body = row.rstrip("\r\n\x1a")
    start = "\ufeff" if body.startswith("\ufeff") else ""
    pieces = cut(body.removeprefix(start))
    for j, text in texts:
        while len(pieces) <= 2 * j:  # a row may leave off its last cells
            pieces += [cut.separator, ""]
        pieces[2 * j] = cut.spelled(text, pieces[2 * j], j in quoted)
    return "".join([start, *pieces, row[len(body) :]])


def _by_row(cells: Cells, changes: Changes) -> list[tuple[int, list[tuple[int, str]]]]:
    found = defaultdict(list)
    for name, (rows, texts) in changes.items():
        j = cells.frame.get_column_index(name)
        for row, text in zip(rows.tolist(), texts, strict=True):
            found[row].append((j, text))
    return sorted(found.items())


def _heights(cells: Cells) -> list[int]:
    """How many lines each row takes."""
    breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return cells.frame.select(breaks + 1).to_series().to_list()


def _quoted_columns(lines: Iterator[str], first: Cells, cut: _Cutter) -> set[int]:
    """Those whose cells are in quotes without needing them."""
    some = first.slice(0, _EXAMINED_ROWS)
    head = list(itertools.islice(lines, int(some.places[-1])))
    votes = np.zeros(cut.width, int)
    for place, height in zip(some.places.tolist(), _heights(some), strict=True):
        cells = cut(head[place - 1].rstrip("\r\n"))[::2] if height == 1 else []
        for j, cell in enumerate(cell.strip() for cell in cells[: cut.width]):
            if cell.startswith(cut.quote):
                votes[j] += not cut.needs_quotes.search(cell[1:-1])
            else:
                votes[j] -= cell not in ("", "NA")
    return set(np.flatnonzero(votes > 0).tolist())


def _encoding(path: PathLike, origin: Origin) -> str:
    """One that reads any byte-order mark as a character, so that it is written back as it was."""
    name = codecs.lookup(origin.reading.encoding or origin.encoding or "utf-8").name
    if name not in ("utf-16", "utf-32"):
        return name.removesuffix("-sig")
    with files.open_bytes(path) as stream:
        is_big_endian = stream.read(4).startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return f"{name}-{'be' if is_big_endian else 'le'}"


@contextmanager
def _lines(path: PathLike, encoding: str) -> Iterator[IO[str]]:
    """With their own ends."""
    with files.open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding, newline="")
