"""A file's first rows, and which of their columns hold numbers."""

import re
from collections import Counter

from veclearn.data.tables.origin import Origin
from veclearn.data.tables.values import MISSING_NUMBER

HEAD_ROWS = 200
EXAMINED_COLUMNS = 200
# A date, a time or a range.
_STAMP = re.compile(r"\d+([-/:]\d+|\.\d\d?\.\d\d(\d\d)?\b)[\d\s.,/:T+-]*(Z|UTC|[AP]M)?")
_NUMBER = re.compile(
    r"[<>≤≥]? ?[-+(−]?[$€£¥]? ?[-+]?[.,]?\d[\d\s.,'’]*([eE][-+]?\d+)? ?[-%$€£¥)]?|[-+]?[iI]nf"
)
_RULE = re.compile(r'[-=_+|:,;"\s]*')


def kind_of(cell: str) -> str:
    """One of "number", "stamp" for a date or time, "word", and "" for a missing value."""
    if cell.lower() in MISSING_NUMBER:
        return ""
    return "stamp" if _STAMP.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def is_rule(line: str) -> bool:
    """Such as `----+-----`, which database clients draw round a table."""
    return bool(_RULE.fullmatch(line)) and bool(re.search("---|===|___", line))


def extent(row: list[str]) -> int:
    """The number of cells up to the last filled one."""
    return next((j + 1 for j in reversed(range(len(row))) if row[j]), 0)


class Head:
    """The rows that are not blank. Those in the lower half are taken to be data."""

    def __init__(self, rows: list[list[str]], places: list[int], origin: Origin) -> None:
        self.rows, self.places, self.origin = rows, places, origin
        uncommented = [row for row in rows if not row[0].startswith("#")] or rows
        lengths = Counter(map(len, uncommented))
        self.length = max(lengths, key=lambda n: (lengths[n], n))  # of a usual row
        if origin.separator == " " and not self._is_numbered():
            rows[:] = [
                [f"# {row[1]}", *row[2:]] if row[0] == "#" and row[1:] else row for row in rows
            ]
        self.width = max((extent(row) for row in rows if len(row) == self.length), default=1)
        self._lower = [row for row in rows[len(rows) // 2 :] if 2 * len(row) > self.length]
        kinds = {j: self._kind_of_column(j) for j in range(min(self.width, EXAMINED_COLUMNS))}
        self.numeric = {j: kind for j, kind in kinds.items() if kind != "word"}

    def _is_numbered(self) -> bool:
        """Whether a `#` at the start is a column's name, and no comment's mark."""
        first = [row[0] for row in self.rows[:3]]
        return first == ["#", "1", "2"] and len(self.rows[0]) == self.length

    def column(self, j: int) -> list[str]:
        """Some of its filled cells of data."""
        return [row[j] for row in self._lower if j < len(row) and row[j]]

    def _kind_of_column(self, j: int) -> str:
        kinds = Counter(map(kind_of, self.column(j)))
        if kinds["word"] >= kinds["number"] + kinds["stamp"]:
            return "word"
        return "stamp" if kinds["stamp"] else "number"

    def over_numbers(self, i: int) -> dict[int, str]:
        """Row i's filled cells in the numeric columns."""
        row = self.rows[i]
        return {j: row[j] for j in self.numeric if j < len(row) and kind_of(row[j])}

    def headings_and_values(self, i: int) -> tuple[int, int]:
        """How many of row i's cells in the numeric columns are unlike their column, and like it."""
        kinds = [(kind_of(cell), self.numeric[j]) for j, cell in self.over_numbers(i).items()]
        headings = sum(pair[0] == "word" or pair == ("stamp", "number") for pair in kinds)
        return headings, len(kinds) - headings

    def has_headings(self, i: int) -> bool:
        return self.headings_and_values(i)[0] > 0

    def is_data(self, i: int) -> bool:
        headings, values = self.headings_and_values(i)
        return len(self.rows[i]) == self.length and values > 0 and not headings

    def follows_a_gap(self, i: int) -> bool:
        return self.places[i] > self.places[i - 1] + 1
