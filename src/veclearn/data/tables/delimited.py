"""CSV and its relatives, read as text a block at a time."""

import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from more_itertools import mark_ends

from veclearn.data import files
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.dialect import DECLARATION, find_dialect
from veclearn.data.tables.head import HEAD_ROWS, is_rule, kind_of
from veclearn.data.tables.layout import Layout, find_layout
from veclearn.data.tables.margins import Chunks, without_margins
from veclearn.data.tables.origin import Origin
from veclearn.data.tables.quoting import Row, Splitter
from veclearn.data.write import FORMULA
from veclearn.errors import InputError
from veclearn.machine import ahead
from veclearn.paths import PathLike

_BLOCK = 2**23
_HEAD = 2**18  # characters from which the dialect and the header are found
_LONG_LINE = 2**15  # characters, which is thousands of columns
_MARKED = f"^'({FORMULA})"  # as we write a text that a spreadsheet would run


def read_delimited(path: PathLike, origin: Origin) -> Iterator[Cells]:
    file = _DelimitedFile(path, origin)
    return without_margins(file if os.path.isfile(path) else list(file))  # a pipe is read once


def _blocks(pieces: Iterable[str], usual: int) -> Iterator[str]:
    """Whole lines, each with its end. The last block has a whole piece, so it is never tiny."""
    pending: list[str] = []
    for piece in pieces:
        # A block costs some calls for each column, so very long lines come in larger ones.
        has_long_lines = len(piece) > _HEAD and piece.count("\n", 0, _HEAD) < _HEAD // _LONG_LINE
        size = 4 * _BLOCK if has_long_lines else usual
        if sum(map(len, pending[:-1])) >= size and (cut := pending[-1].find("\n") + 1):
            yield "".join([*pending[:-1], pending[-1][:cut]])
            pending = [pending[-1][cut:]]
        pending.append(piece)
    if rest := "".join(pending):
        yield rest.removesuffix("\x1a").removesuffix("\n") + "\n"


def _lines(text: str) -> list[str]:
    return io.StringIO(text, newline="\n").readlines()


def _head(block: str) -> list[str]:
    stream = io.StringIO(block[: _BLOCK // 2 + _HEAD], newline="\n")
    lines = stream.readlines(_HEAD)
    lines += itertools.islice(stream, max(0, 12 - len(lines)))
    return lines if lines[-1].endswith("\n") else lines[:-1] or _lines(block)[:2]


class _DelimitedFile:
    def __init__(self, path: PathLike, origin: Origin) -> None:
        self.path, self.origin = path, origin

    def __iter__(self) -> Chunks:
        origin = self.origin
        pieces = files.read_text(self.path, origin.reading, origin.note_encoding)
        blocks = _blocks(pieces, self._block_size())
        first = next(blocks, "")
        if (null := first.find("\0")) >= 0:
            line = first.count("\n", 0, null) + 1
            raise InputError(
                f"{self.path}, line {line}: a NUL character, which a text table does not have. "
                "Remove it, or export the table again."
            )
        if not re.search(r'[^\s,;"]', first):
            raise self._empty()
        head = _head(first)
        splitter = Splitter(find_dialect(head, origin.reading))
        origin.separator, origin.quote = splitter.dialect.separator, splitter.dialect.quote
        rows = self._first_rows(splitter, head)
        cells = [row.cells for row in rows]
        if any("'" in line for line in head):
            cells = [list(map(_original, row)) for row in cells]
        if not any(cell.strip() for row in cells for cell in row):
            raise self._empty()
        layout = find_layout(cells, [row.line + 1 for row in rows], origin)
        start = [*(row.line for row in rows), rows[-1].end][layout.first_row]
        body = itertools.chain([first[sum(map(len, head[:start])) :]], blocks)
        yield from ahead(
            _Body(replace(splitter, layout=layout), layout, origin).read(body, start + 1)
        )

    def _block_size(self) -> int:
        """Texts have few cells for their size, so they can come in blocks that stay in the cache.

        A file that one usual block holds is left whole, as subtotals are found only then.
        """
        is_large = os.path.isfile(self.path) and os.path.getsize(self.path) > 2 * _BLOCK
        return _BLOCK // 16 if self.origin.has_texts and is_large else _BLOCK

    def _empty(self) -> InputError:
        return InputError(
            f"{self.path} is empty. Give a CSV, Excel, Parquet or JSON table, an array or images."
        )

    def _first_rows(self, splitter: Splitter, head: list[str]) -> list[Row]:
        is_whole_file = sum(map(len, head)) < _HEAD
        rows = list(itertools.islice(splitter.rows(head, final=is_whole_file), HEAD_ROWS))
        if len(rows) < 3 and not is_whole_file:  # then an open quote may be a stray one
            rows = list(itertools.islice(splitter.rows(head, final=True), HEAD_ROWS))
        return rows[1:] if DECLARATION.fullmatch(head[0]) else rows


class _Body:
    """The rows under the header. A cell that a short row lacks is null, and an empty one is ""."""

    def __init__(self, splitter: Splitter, layout: Layout, origin: Origin) -> None:
        self.splitter, self.layout, self.origin = splitter, layout, origin
        self.width = len(layout.names)
        self.comments: list[int] = []
        self.rules: list[int] = []
        self.strays: list[int] = []

    def read(self, blocks: Iterable[str], line: int) -> Chunks:
        rest = ""
        for _, is_last, new in mark_ends(blocks):
            block = rest + new
            regular = self.splitter.regular(block, self.layout.names)
            if regular and not (is_last and regular.rest):
                cells = Cells(regular.frame, regular.lines[:-1] + line, self.origin)
                if self.width > 1:
                    cells = cells.filter(~regular.blank)
                line, rest = line + int(regular.lines[-1]), regular.rest
            else:
                lines = _lines(block)
                cells, used = self._row_by_row(lines, line, is_last)
                line, rest = line + used, "".join(lines[used:])
            if "'" in block and _has_marked_cells(cells.frame):
                original = pl.all().str.replace(_MARKED, "$1")
                cells = replace(cells, frame=cells.frame.select(original))
            yield cells, is_last
        self.origin.skipped("a comment" if len(self.comments) == 1 else "comments", self.comments)
        self.origin.skipped("a ruled line", self.rules)
        if self.strays:
            where = self.origin.at(self.strays)
            self.origin.remark(f"kept a quote without a partner in its row as text, {where}.")

    def _row_by_row(self, lines: list[str], line: int, final: bool) -> tuple[Cells, int]:
        """The rows, and how many lines they took."""
        flat: list[str | None] = []
        places, used = [], 0
        for row in self.splitter.rows(lines, final=final):
            cells, place, used = row.cells, line + row.line, row.end
            if self.width > 1 and not lines[row.line].strip(" \n"):
                continue
            if lines[row.line].lstrip().startswith("#") and self._is_comment(cells):
                self.comments.append(place)
                continue
            if len(cells) != self.width and is_rule(lines[row.line]):
                self.rules.append(place)
                continue
            if len(cells) != self.width:
                self._check_width(row, place)
            if row.stray_quote:
                self.strays.append(place)
            flat += cells[: self.width]
            flat += [None] * (self.width - len(cells))
            places.append(place)
        columns = {name: flat[j :: self.width] for j, name in enumerate(self.layout.names)}
        frame = pl.DataFrame(columns, dict.fromkeys(self.layout.names, pl.String))
        return Cells(frame, np.array(places, int), self.origin), used

    def _is_comment(self, cells: list[str]) -> bool:
        """Not a row that starts with `#1` or `#NULL!`."""
        if len(cells) < self.width or any(map(str.strip, cells[self.width :])):
            return True
        numeric = [kind_of(cells[j].strip()) for j in self.layout.numeric]
        is_text = bool(numeric) and "number" not in numeric and "stamp" not in numeric
        if self.splitter.dialect.is_aligned:
            return is_text or cells[0] == "#"
        return is_text and cells[0].startswith("# ")

    def _check_width(self, row: Row, place: int) -> None:
        """Cells may be left off the end of a row, unless nothing shows which they are."""
        where, dialect = f"{self.origin.name}, line {place}", self.splitter.dialect
        extra = any(map(str.strip, row.cells[self.width :]))
        if row.stray_quote:
            raise InputError(f"{where}: a quoted cell is never closed. Add the closing quote.")
        if extra or (dialect.is_aligned and any(kind_of(cell) == "number" for cell in row.cells)):
            remedy = (
                "Write NA in empty cells, and put quotes round those that hold spaces."
                if dialect.is_aligned
                else f"Put quotes round cells that hold {dialect.separator!r}, or mend the header."
            )
            raise InputError(
                f"{where}: found {len(row.cells)} cell(s) where the table has {self.width} "
                f"columns. {remedy} If that is not how the file is laid out, say so with "
                "--separator or --no-header."
            )


def _has_marked_cells(frame: pl.DataFrame) -> bool:
    return any(frame.select(pl.all().str.contains(_MARKED).any()).row(0))


def _original(cell: str) -> str:
    return re.sub(_MARKED, r"\1", cell) if cell.startswith("'") else cell
