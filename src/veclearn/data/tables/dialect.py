"""The marks that separate and quote a text file's cells, found by trying each."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from veclearn.data.reading import SEPARATOR_NAMES, Reading
from veclearn.data.source import match_column
from veclearn.data.tables.head import HEAD_ROWS, is_rule
from veclearn.data.tables.header import names_columns
from veclearn.data.tables.layout import MOST_TITLE_ROWS

LONGEST_CELL = 2**26
ONE_COLUMN = ""
SPACES, WIDE_SPACES = " ", "  "  # the second lets a cell have single spaces in it
DECLARATION = re.compile(r'"?sep=(.)"?[,; ]*\n')  # Excel's first line
_USUAL = "\t;,|"  # on a tie the earlier wins, so that commas are decimal marks
_NUMBER = re.compile(r"[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?")
_NUMBERS_IN_A_ROW = re.compile(r"^ *[-+.\d]+( {2,}[-+.\d?]+){2,} *$")


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str = '"'
    quotes_on_purpose: bool = False  # the writer is seen to quote cells that need it

    @property
    def delimiter(self) -> str:
        """As `csv` and Polars take it: they need one for a single column too."""
        return {ONE_COLUMN: "\x1f", WIDE_SPACES: "\t"}.get(self.separator, self.separator)

    @property
    def is_aligned(self) -> bool:
        return self.separator in (SPACES, WIDE_SPACES)

    def reader(self, lines: Iterable[str], **options: Any) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))
        if self.separator == SPACES:
            lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
        elif self.separator == WIDE_SPACES:
            lines = (re.sub(r"\s\s+", "\t", line.strip()) + "\n" for line in lines)
        return csv.reader(
            lines, delimiter=self.delimiter, quotechar=self.quote, skipinitialspace=True, **options
        )

    def unquoted(self, line: str) -> list[str]:
        """A line's cells, with any quotes as part of them."""
        return list(next(self.reader([line], quoting=csv.QUOTE_NONE)))

    def first_rows(self, lines: list[str]) -> list[list[str]]:
        """Those that have a cell, and are neither comments nor wrongly quoted."""
        rows = itertools.islice(_well_quoted(self.reader(lines, strict=True)), HEAD_ROWS)
        filled = [row for row in rows if any(map(str.strip, row)) and not is_rule(" ".join(row))]
        return [row for row in filled if not row[0].startswith("#")] or filled


def _well_quoted(reader: Iterator[list[str]]) -> Iterator[list[str]]:
    while True:
        try:
            yield from reader
            return
        except csv.Error:
            yield ["?"]  # counts against the separator


def find_dialect(lines: list[str], reading: Reading) -> Dialect:
    """From a file's first lines."""
    quote = _quote(lines)
    lines = [re.sub(r'\\"(?![,;\t|]"|\n)', "", line) for line in lines]  # escaped quotes
    dialect = Dialect(_separator(lines, quote, reading), quote)
    # Stray quotes that join two rows give a cell with both a separator and a line end.
    rows = dialect.first_rows(lines) if any(quote in line for line in lines) else []
    delimiter = dialect.delimiter
    quoted = any((delimiter in cell) != ("\n" in cell) for row in rows for cell in row)
    return replace(dialect, quotes_on_purpose=quoted)


def _quote(lines: list[str]) -> str:
    """Weka and Python put single quotes round cells."""
    single = re.compile(r"(^|[,;\t]) ?'[^']*'([,;\t]|$)")
    some = lines[:HEAD_ROWS]
    mostly = 2 * sum("'" in line and bool(single.search(line)) for line in some) > len(some)
    return "'" if mostly and not any('"' in line for line in some) else '"'


def _separator(lines: list[str], quote: str, reading: Reading) -> str:
    def rows(separator: str) -> list[list[str]]:
        return Dialect(separator, quote).first_rows(lines)

    if reading.separator is not None:
        given = SEPARATOR_NAMES.get(reading.separator, reading.separator)
        wider = given == SPACES and _agreement(rows(WIDE_SPACES)) > _agreement(rows(SPACES))
        return WIDE_SPACES if wider else given
    if declared := DECLARATION.fullmatch(lines[0]):
        return declared[1]
    settled = reading.settled
    if settled.separator is not None and _is_as_at_fit(rows(settled.separator), reading):
        return settled.separator
    tried = {separator: rows(separator) for separator in _USUAL}
    by_tabs = tried["\t"]
    if by_tabs and _NUMBERS_IN_A_ROW.search(by_tabs[-1][0]):
        del tried["\t"]  # a tab is only one more space
    if max(map(_agreement, tried.values())) < 1:
        for separator in (SPACES, WIDE_SPACES):
            cut = rows(separator)
            if _are_aligned(cut) and ("\t" not in tried or _width(cut) > _width(by_tabs)):
                tried[separator] = cut
    best = max(tried, key=lambda separator: _agreement(tried[separator]))
    return ONE_COLUMN if _are_one_column(tried[best], best, reading) else best


def _agreement(rows: list[list[str]]) -> float:
    """The share of rows that are cut into the commonest number of cells."""
    counts = Counter(len(row) for row in rows if len(row) > 1)
    return max(counts.values(), default=0) / max(len(rows), 1)


def _width(rows: list[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=counts.__getitem__, default=0)


def _is_as_at_fit(rows: list[list[str]], reading: Reading) -> bool:
    """Whether rows have the header that a model's own input had or, without one, its width."""
    columns = reading.settled.columns
    if reading.settled.header:
        return any(names_columns(row, columns) for row in rows[:MOST_TITLE_ROWS])
    return 2 * sum(len(row) == len(columns) > 1 for row in rows) > len(rows)


def _are_aligned(rows: list[list[str]]) -> bool:
    """Spaces part words as well, so there must be a column of numbers."""
    lower = rows[len(rows) // 2 :]
    numbers = Counter(j for row in lower for j, cell in enumerate(row) if _NUMBER.fullmatch(cell))
    return _agreement(lower) > 0.8 and max(numbers.values(), default=0) > 0.7 * len(lower)


def _are_one_column(rows: list[list[str]], separator: str, reading: Reading) -> bool:
    """Whether the separator only happens to be in some cells."""
    lower = rows[len(rows) // 2 :] if len(rows) > 10 else rows[1:]  # below any title
    if not (agreement := max(_agreement(rows), _agreement(lower))):
        return True
    first, below = rows[0], rows[1:]
    if separator == SPACES and _are_one_value(first, below):
        return True
    if len(first) > 1:
        return 2 * sum(len(row) > 1 for row in rows) < len(rows) and not _is_heading(first)
    wanted = reading.text_column or reading.settled.text_column
    if wanted and match_column(wanted, first):
        return True
    if separator == "," and all(re.fullmatch(r"-?[\d.]+(,\d+)?", ",".join(row)) for row in below):
        return True  # numbers with decimal commas
    has_numbers = any(_NUMBER.fullmatch(cell) for row in below for cell in row)
    if separator in ";|" and not has_numbers and first[0].isidentifier():
        return True  # lists such as Action|Comedy
    # Between its title and its notes, a table is an unbroken run of rows.
    runs = (len(list(run)) for length, run in itertools.groupby(map(len, rows)) if length > 1)
    has_a_table = max(runs) >= max(3, len(rows) / 2)
    return not has_a_table and agreement < (0.8 if len(first[0].split()) <= 2 else 0.4)


def _are_one_value(first: list[str], below: list[list[str]]) -> bool:
    """Whether two words a line are such as `Room 12` under one heading, or `42.2 kg`."""
    if not below or any(len(row) != 2 for row in below) or all(map(_NUMBER.fullmatch, below[0])):
        return False
    return len(first) == 1 or len({row[1] for row in below}) == 1


def _is_heading(row: list[str]) -> bool:
    return all(len(cell.split()) <= 1 for cell in row)
