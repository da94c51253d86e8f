"""Where the table is among a file's first rows: its title, its header and its width."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from veclearn.data.reading import Reading
from veclearn.data.source import plain_name
from veclearn.data.tables.values import MISSING, MISSING_NUMBER

_NUMBERLIKE = re.compile(r"[-+(−]?[$€£¥]? ?[-+]?[.,]?\d[\d\s.,'/:T-]*([eE][-+]?\d+)? ?[%$€£¥)Z]?")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int  # of the data, as an index into the rows that were examined
    has_header: bool


def _extent(row: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell), default=0)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_NUMBER and not _NUMBERLIKE.fullmatch(cell)


def names_columns(row: list[str], columns: Sequence[str]) -> bool:
    """Whether a row is the header of a table with mostly these columns."""
    cells = {plain_name(cell) for cell in row if cell.strip()}
    shared = len(cells & {plain_name(name) for name in columns})
    return 2 * shared > len(columns) or shared == len(cells) > 1


def find_layout(raw: list[list[str]], reading: Reading) -> Layout:
    """`raw` has at least one row that is not blank."""
    places = [i for i, row in enumerate(raw) if any(cell.strip() for cell in row)]
    head = _Head([[cell.strip() for cell in raw[i]] for i in places])
    start, header, settled = head.after_title(), reading.header, reading.settled
    known = (i for i, row in enumerate(head.rows) if names_columns(row, settled.columns))
    if header is not False and settled.columns and (found := next(known, None)) is not None:
        start, header = found, True
    elif header is None:
        header = head.has_words(start) if settled.header is False else head.is_header(start)
    if header:
        last = start + 1 if head.has_units(start) else start
        return Layout(head.names(start), places[last] + 1, True)
    while start and head.is_data(start - 1):
        start -= 1  # a first row with many empty cells is no title
    return Layout([f"column_{j + 1}" for j in range(head.width)], places[start], False)


class _Head:
    """A file's first rows that are not blank."""

    def __init__(self, rows: list[list[str]]) -> None:
        lengths = Counter(map(len, rows))
        self.rows = rows
        self.length = max(lengths, key=lambda n: (lengths[n], n))
        self.width = max(_extent(row) for row in rows if len(row) == self.length)
        self.numeric = [j for j in range(self.width) if self._holds_numbers(j)]

    def _holds_numbers(self, j: int) -> bool:
        cells = [row[j] for row in self.rows[len(self.rows) // 2 :] if j < len(row)]
        cells = [cell for cell in cells if cell.lower() not in MISSING_NUMBER]
        return 2 * sum(map(_is_word, cells)) < len(cells)

    def _words(self, i: int) -> int:
        """How many of row i's cells are words where numbers belong."""
        return sum(_is_word(self.rows[i][j]) for j in self.numeric if j < len(self.rows[i]))

    def has_words(self, i: int) -> bool:
        return self._words(i) > 0

    def after_title(self) -> int:
        rows, full = self.rows, min(self.width, max(map(_filled, self.rows)))

        def belongs(row: list[str]) -> bool:
            return (
                2 * _filled(row) > full
                and len(row) >= self.length - 1
                and not row[0].startswith("# ")
            )

        start = next((i for i, row in enumerate(rows) if belongs(row)), 0)
        for i in range(start + 1, min(start + 20, len(rows) - 1)):  # a title can fill several cells
            if 0 < self._words(i) == len(self.numeric) and _filled(rows[i]) > _filled(rows[start]):
                start = i
        return start

    def is_header(self, i: int) -> bool:
        first, below = self.rows[i], self.rows[i + 1 :]
        if not self.numeric:  # a heading does not come again in its column
            return not any(a and a == b for row in below for a, b in zip(first, row, strict=False))
        return self._words(i) > 0 or (_counts_up(first) and not any(map(_counts_up, below[:3])))

    def is_data(self, i: int) -> bool:
        row = self.rows[i]
        return len(row) == self.length and not self._words(i) and any(row[j] for j in self.numeric)

    def has_units(self, header: int) -> bool:
        if len(self.rows) < header + 3:
            return False
        cells = {j: cell.lower() for j, cell in enumerate(self.rows[header + 1]) if cell}
        marks = not any(cell in MISSING or _NUMBERLIKE.fullmatch(cell) for cell in cells.values())
        return marks and set(cells) <= set(self.numeric)

    def names(self, header: int) -> list[str]:
        first, below = self.rows[header], self.rows[header + 1 :]
        labels = {row[0] for row in below if len(row) == self.width and "." not in row[0]}
        if len(first) == self.width - 1 and len(labels) == len(below) > 1:
            first = ["", *first]  # R leaves its row names without a heading
        return unique_names(first[: max(_extent(first), self.width)])


def _counts_up(row: list[str]) -> bool:
    """Whether a row could be a header of numbers: years, wavelengths or pandas' 0, 1, 2."""
    cells = [cell for cell in row if cell and not _is_word(cell)]
    if len(cells) < 2 or not all(re.fullmatch(r"\d+(\.\d+)?", cell) for cell in cells):
        return False
    first = float(cells[0])
    steps = {float(b) - float(a) for a, b in pairwise(cells)}
    regular = len(steps) == 1 and (first >= 200 or (first == 0 and steps == {1}))
    return min(steps) > 0 and (regular or len(cells) >= 8)


def unique_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for j, name in enumerate(names):
        base = name = name or f"unnamed_{j + 1}"
        copy = 1
        while name in taken:
            copy += 1
            name = f"{base}_{copy}"
        taken[name] = None
    return list(taken)
