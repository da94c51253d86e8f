"""CSV and its relatives, read as text a block at a time."""

import csv
import io
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from veclearn.data import files
from veclearn.data.reading import Settled
from veclearn.data.tables.cells import Cells, Origin
from veclearn.data.tables.layout import Layout, find_layout, names_columns
from veclearn.data.write import FORMULA
from veclearn.errors import InputError
from veclearn.machine import ahead
from veclearn.paths import PathLike

_BLOCK = 2**23
_LONGEST_CELL = 2**26
_HEAD_ROWS = 200
_TOTALS = re.compile(r"(?i)(grand )?totals?:?|sum:?|summe:?|gesamt:?|合计|总计|(source|note)s?:.*")


def read_text(path: PathLike, origin: Origin) -> Iterator[str]:
    def found(encoding: str) -> None:
        origin.encoding = encoding

    return files.read_text(path, origin.reading, found)


def _blocks(pieces: Iterable[str]) -> Iterator[str]:
    """Whole lines, each with its end."""
    pending: list[str] = []
    for piece in pieces:
        cut = piece.rfind("\n") + 1
        if cut and sum(map(len, pending)) >= _BLOCK:
            yield "".join([*pending, piece[:cut]])
            pending, piece = [], piece[cut:]
        pending.append(piece)
    if rest := "".join(pending):
        yield rest.removesuffix("\x1a").removesuffix("\n") + "\n"


def _reader(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _separator(lines: list[str], settled: Settled) -> str:
    """The one that cuts the most lines into the same number of cells."""
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0]):
        return declared[1]
    if settled.separator and _fits(list(_reader(lines, settled.separator)), settled):
        return settled.separator

    def agreement(separator: str) -> float:
        lengths = [len(row) for row in _reader(lines, separator) if any(map(str.strip, row))]
        counts = Counter(length for length in lengths if length > 1)
        return max(counts.values(), default=0) / max(len(lengths), 1)

    best = max("\t;,|", key=agreement)  # on a tie, commas are decimal marks
    if agreement(best) >= 0.5:
        return best
    numeric = re.fullmatch(r"\s*\S+(\s+[-+.\deE]+)+\s*", lines[len(lines) // 2][:2000])
    return " " if numeric and agreement(" ") > 0.8 else best if agreement(best) > 0.1 else ","


def _fits(rows: list[list[str]], settled: Settled) -> bool:
    """Whether rows have the header that a model's own input had or, without one, its width."""
    if settled.header:
        return any(names_columns(row, settled.columns) for row in rows)
    return 2 * sum(len(row) == len(settled.columns) > 1 for row in rows) > len(rows)


class DelimitedFile:
    def __init__(self, path: PathLike, origin: Origin) -> None:
        self.path, self.origin = path, origin

    def __iter__(self) -> Iterator[Cells]:
        blocks = _blocks(read_text(self.path, self.origin))
        first = next(blocks, "")
        head = list(itertools.islice(io.StringIO(first, newline="\n"), _HEAD_ROWS))
        if "\0" in first or not first.strip(' \t\n,;"'):
            what = "not a text table" if "\0" in first else "empty"
            raise InputError(
                f"{self.path} is {what}. Give a CSV, Excel, Parquet or JSON Lines table, an array "
                "or images."
            )
        self.origin.separator = _separator(head, self.origin.reading.settled)
        reader, rows, ends = _reader(head, self.origin.separator), [], [0]
        for row in reader:
            rows.append([_original(cell) for cell in row])
            ends.append(reader.line_num)  # type: ignore[attr-defined]
        layout = find_layout(rows, self.origin.reading)
        self.origin.has_header = layout.has_header
        skipped = ends[layout.first_row]
        body = itertools.chain([first[sum(map(len, head[:skipped])) :]], blocks)
        yield from ahead(self._body(body, layout, skipped + 1))

    def _body(self, blocks: Iterator[str], layout: Layout, line: int) -> Iterator[Cells]:
        width, separator = len(layout.names), self.origin.separator
        for block in blocks:
            if (frame := _plain_rows(block, separator, layout.names)) is not None:
                places = np.arange(line, line + len(frame))
                line += len(frame)
            else:
                flat, lines, line = self._quoted_rows(block, blocks, width, line)
                places = np.array(lines, int)
                columns = {name: flat[j::width] for j, name in enumerate(layout.names)}
                frame = pl.DataFrame(columns, dict.fromkeys(layout.names, pl.String))
            cells = Cells(frame, places, self.origin)
            if "'" in block or '"' in block:  # a quoted cell can have run into later blocks
                original = pl.all().str.replace(f"^'({FORMULA})", "$1")
                cells = replace(cells, frame=cells.frame.select(original))
            yield only_data(cells)

    def _quoted_rows(
        self, block: str, blocks: Iterator[str], width: int, line: int
    ) -> tuple[list[str], list[int], int]:
        """A block's cells, its rows' lines and the next line. A quoted cell can span blocks."""
        pending, start = deque(io.StringIO(block, newline="\n")), line

        def lines() -> Iterator[str]:
            nonlocal line
            while True:
                pending.extend(() if pending else io.StringIO(next(blocks, ""), newline="\n"))
                if not pending:
                    raise csv.Error("it runs to the end of the file")
                line += 1
                yield pending.popleft()

        flat, places, reader = [], [], _reader(lines(), self.origin.separator)
        while pending:
            start = line
            try:
                row = next(reader)
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {start}: a quoted cell is never closed ({error}). "
                    "Add the closing quote."
                ) from error
            if not "".join(row).strip():
                continue
            if len(row) != width and ("".join(row[width:]).strip() or len(row) == 1):
                raise InputError(
                    f"{self.path}, line {start}: "
                    f"found {len(row)} cell(s) where the table has {width} columns. "
                    "Remove the line if it is no data, and put quotes round cells that hold "
                    f"{self.origin.separator!r}."
                )
            flat += row[:width] + [""] * (width - len(row))
            places.append(start)
        return flat, places, line


def _plain_rows(block: str, separator: str, names: list[str]) -> pl.DataFrame | None:
    """The block's rows, if it has no quotes and every line has a cell for each name."""
    if '"' in block or separator == " " or not separator.isascii() or len(names) < 2:
        return None
    # The empty first line keeps Polars from taking a first cell of x^2 for zlib's magic bytes.
    text = f"\n{block}".encode("utf-8", "replace")
    data = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(data == ord("\n"))[1:]
    before = np.searchsorted(np.flatnonzero(data == ord(separator)), ends)
    if not len(ends) or (np.diff(before, prepend=0) != len(names) - 1).any():
        return None
    schema = dict.fromkeys(names, pl.String)
    frame = pl.read_csv(
        text, has_header=False, skip_lines=1, separator=separator, quote_char=None, schema=schema
    )
    return frame.fill_null("")


def _original(cell: str) -> str:
    return re.sub(f"^'({FORMULA})", r"\1", cell)


def only_data(cells: Cells) -> Cells:
    """Text cells without blank rows, or a last row of totals or credits."""
    blank = np.ones(len(cells.frame), bool)
    for column in cells.frame:
        if blank.any():
            blank &= (column.str.strip_chars() == "").to_numpy()
    if len(filled := np.flatnonzero(~blank)) > 2 and cells.frame.width > 1:
        name, label = next(
            (n, v) for n, v in cells.frame.row(int(filled[-1]), named=True).items() if v.strip()
        )
        is_item = name == "item"  # our own tables name their rows
        blank[filled[-1]] = (
            bool(_TOTALS.fullmatch(label.strip()))
            and not is_item
            and (cells[name] == label).sum() == 1
        )
    return cells.filter(~blank)
