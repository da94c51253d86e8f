"""Where the table is among a file's first rows: its title, its header and its width."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from veclearn.data.source import plain_name
from veclearn.data.tables.origin import Origin
from veclearn.data.tables.values import MISSING_NUMBER
from veclearn.errors import AmbiguousError

HEAD_ROWS = 200
_MOST_HEADER_ROWS = 4
_STAMP = re.compile(r"\d+([-/:]\d+|\.\d\d?\.\d\d(\d\d)?\b)[\d\s.,/:T+-]*(Z|UTC|[AP]M)?")  # or range
_NUMBER = re.compile(
    r"[<>≤≥]? ?[-+(−]?[$€£¥]? ?[-+]?[.,]?\d[\d\s.,'’]*([eE][-+]?\d+)? ?[-%$€£¥)]?|[-+]?[iI]nf"
)
_YEAR = re.compile(r"(1[89]|20)\d\d")


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int  # of the data, as an index into the rows that were examined
    numeric: list[int]  # the columns of numbers, dates or times


def kind_of(cell: str) -> str:
    """One of "number", "stamp" for a date or time, "word", and "" for a missing value."""
    if cell.lower() in MISSING_NUMBER:
        return ""
    return "stamp" if _STAMP.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "word"


def names_columns(row: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether a row is the header of a table with mostly these columns."""
    cells = {plain_name(cell) for cell in row if cell.strip()}
    shared = len(cells & {plain_name(name) for name in columns})
    return 2 * shared > len(columns) or shared == len(cells) > 1


def find_layout(raw: list[list[str]], places: Sequence[int], origin: Origin) -> Layout:
    """`raw` has a row that is not blank. `places` are the rows' numbers, for messages."""
    kept = [i for i, row in enumerate(raw) if any(cell.strip() for cell in row)]
    head = _Head(
        [[cell.strip() for cell in raw[i]] for i in kept], [places[i] for i in kept], origin
    )
    start, origin.has_header = head.find_start()
    if origin.has_header:
        start, end = head.header_rows(start)
        names, first_row = head.names(start, end), kept[end - 1] + 1
    else:
        while start and head.is_data(start - 1):
            start -= 1  # a first row with many empty cells is no title
        names, first_row = [f"column_{j + 1}" for j in range(head.width)], kept[start]
    title = " ".join(filter(None, head.rows[0]))
    origin.skipped("what is above the table", head.places[:start], title)
    return Layout(names, first_row, [j for j in head.kinds if j < len(names)])


def _extent(row: list[str]) -> int:
    return next((j + 1 for j in reversed(range(len(row))) if row[j]), 0)


def _filled(row: list[str]) -> int:
    """An index that pandas saved has no heading, so the first cell always counts."""
    return 1 + sum(map(bool, row[1:]))


def _is_distinct(row: list[str]) -> bool:
    return len(set(row[1:]) - {""}) == len(row) - 1


class _Head:
    """A file's first rows that are not blank."""

    def __init__(self, rows: list[list[str]], places: list[int], origin: Origin) -> None:
        self.rows, self.places, self.origin = rows, places, origin
        lengths = Counter(len(row) for row in rows if not row[0].startswith("#")) or Counter(
            map(len, rows)
        )
        self.length = max(lengths, key=lambda n: (lengths[n], n))
        self.width = max(_extent(row) for row in rows if len(row) == self.length)
        lower = [row for row in rows[len(rows) // 2 :] if 2 * len(row) > self.length]
        self.lower = lower[:: 1 + len(lower) * self.width // 20_000]
        kinds = {j: self._kind_of_column(j) for j in range(self.width)}
        self.kinds = {j: kind for j, kind in kinds.items() if kind != "word"}

    def _column(self, j: int) -> list[str]:
        return [row[j] for row in self.lower if j < len(row) and row[j]]

    def _kind_of_column(self, j: int) -> str:
        kinds = Counter(map(kind_of, self._column(j)))
        if kinds["word"] >= kinds["number"] + kinds["stamp"]:
            return "word"
        return "stamp" if kinds["stamp"] else "number"

    def _over_numbers(self, i: int) -> list[str]:
        """For each column of numbers: "heading", "value" or "" for what row i has there."""
        row, roles = self.rows[i], []
        for j, expected in self.kinds.items():
            kind = kind_of(row[j]) if j < len(row) else ""
            is_heading = kind == "word" or (kind, expected) == ("stamp", "number")
            roles.append("heading" if is_heading else "value" if kind else "")
        return roles

    def is_data(self, i: int) -> bool:
        roles = self._over_numbers(i)
        return len(self.rows[i]) == self.length and "value" in roles and "heading" not in roles

    def find_start(self) -> tuple[int, bool]:
        """The table's first row, and whether it is a header."""
        reading, start = self.origin.reading, self._after_title()
        settled = reading.settled
        if reading.header is False:
            return start, False
        if settled.columns and settled.header is not False:
            known = (
                i for i, row in enumerate(self.rows[:30]) if names_columns(row, settled.columns)
            )
            if (found := next(known, None)) is not None:
                return found, True
        if reading.header is None and settled.header is False:
            return start, "heading" in self._over_numbers(start)
        if self._is_header(start, sure=bool(reading.header)):
            return start, True
        if (above := self._header_above(start)) is not None:
            return above, True
        return start, bool(reading.header)

    def _after_title(self) -> int:
        rows, full = self.rows, min(self.width, max(map(_filled, self.rows)))

        def belongs(i: int) -> bool:
            row = rows[i]
            if row[0].startswith("#") and (self.kinds or len(row) != self.length):
                return self.is_data(i)
            is_wide = 2 * _filled(row) > full and len(row) >= self.width - 1
            return is_wide or (_extent(row) > 1 and self._is_first_header_row(i))

        start = next(filter(belongs, range(len(rows))), 0)
        for i in range(start + 1, min(start + 40, len(rows) - 1)):
            if self._is_a_better_header(start, i):
                start = i
        return start

    def _is_a_better_header(self, start: int, i: int) -> bool:
        """A title can fill several cells, and lines such as `Station,12` look like a table."""
        row, between = self.rows[i][: self.width], range(start + 1, i)
        if set(self._over_numbers(i)) != {"heading"} or not all(row[1:]):
            return False
        if self.rows[i] == self.rows[start] or (
            len(between) > 1 and all(map(self.is_data, between))
        ):
            return False
        gap_above, gap_below = (self.places[j + 1] > self.places[j] + 1 for j in (i - 1, i))
        is_fuller = _filled(row) > max(map(_filled, self.rows[start:i]))
        return (gap_above and not gap_below) or (is_fuller and _is_distinct(row))

    def _is_first_header_row(self, i: int) -> bool:
        """Whether a row with gaps names the columns that the next one leaves without a name."""
        if i + 2 >= len(self.rows) or len(self.rows[i]) != self.length:
            return False
        below = self.rows[i + 1]
        return not below[0] and bool(self.rows[i][0]) and self._goes_on(i, i + 1)

    def _header_above(self, start: int) -> int | None:
        """A comment with a word for each column, or a header that is short of some."""
        for i in reversed(range(start)):
            row = self.rows[i]
            if not row[0].startswith("#"):
                is_short = i == start - 1 and 1 < len(row) == _filled(row) and len(row[0]) < 20
                return i if is_short and self.places[start] == self.places[i] + 1 else None
            if _extent(bare := self._uncommented(row)) == self.width > 1:
                self.rows[i] = bare
                return i
        return None

    def _uncommented(self, row: list[str]) -> list[str]:
        if row[0] == "#" and _extent(row) > self.width:
            return row[1:]
        return [re.sub(r"^# +(?!of )", "", row[0]), *row[1:]]

    def _is_header(self, i: int, *, sure: bool) -> bool:
        roles = self._over_numbers(i)
        if "heading" in roles:
            return True
        if "value" not in roles:
            return not self._comes_again(i) and (
                not self.kinds or all(self.rows[i][1 : self.width])
            )
        if self._counts(i) or self._has_years(i, sure=sure):
            if not sure:
                self.origin.remark(
                    f"the numbers in {self.origin.at([self.places[i]])} are taken as the header; "
                    "--no-header overrides this."
                )
            return True
        return False

    def _comes_again(self, i: int) -> bool:
        """A heading is not among its column's values, except where files were joined."""
        first = self.rows[i]
        below = [row for row in self.rows[i + 1 :] if row != first or len(first) == 1]
        return any(a and a == b for row in below for a, b in zip(first, row, strict=False))

    def _counts(self, i: int) -> bool:
        """Whether a row is a scale unlike the rows below: wavelengths, or pandas' 0, 1, 2."""
        row = self.rows[i]
        if row[:2] == ["", "0"] and self.width == 2:
            return True
        if not (scale := _scale(row)) or any(
            _scale(other) for other in self.rows[i + 1 : i + 4] if len(scale) > 2
        ):
            return False
        if len(scale) >= 8:
            return True
        steps = {b - a for a, b in pairwise(scale)}
        is_new = not any(row[j] in self._column(j) for j in self.kinds if j < len(row))
        has_fractions = any(not cell.isdigit() for j in self.kinds for cell in self._column(j))
        if steps == {1} and scale[0] == 0:
            return len(scale) > 3 or is_new or has_fractions
        is_spectrum = len(scale) > 2 and scale[0] >= 200
        return len(steps) == 1 and is_new and (is_spectrum or (scale[0] == 1 and len(scale) > 3))

    def _has_years(self, i: int, *, sure: bool) -> bool:
        """Whether the columns of numbers are headed by years, and hold something else."""
        row = self.rows[i]
        headed = [j for j in self.kinds if j < len(row) and row[j]]
        if not all(_YEAR.fullmatch(row[j]) for j in headed):
            return False
        below = [cell for j in headed for cell in self._column(j)]
        years = [int(row[j]) for j in headed]
        steps = {b - a for a, b in pairwise(years)}
        like_years = sum(bool(_YEAR.fullmatch(cell)) for cell in below)
        if 2 * like_years > len(below):
            return False
        whole = [int(cell) for cell in below if cell.isdecimal() and len(cell) < 20]
        in_range = len(whole) == len(below) and min(whole) < 2 * years[0] < 4 * max(whole)
        may_be_data = in_range and 10 * (like_years + 1) > len(below)
        if may_be_data and not sure and len(years) < 3 and not steps & {1, -1, 5, 10}:
            raise AmbiguousError(
                f"{self.origin.name}, {self.origin.at([self.places[i]])}: {years[0]} could be a "
                "year that heads its column, or a value. Say which with --header or --no-header."
            )
        return True

    def header_rows(self, start: int) -> tuple[int, int]:
        """The header's first row, and the row after its last."""
        end = start + 1
        for i in range(start + 1, min(start + _MOST_HEADER_ROWS, len(self.rows) - 1)):
            if self._goes_on(start, i):
                end = i + 1
            elif "heading" not in self._over_numbers(i) or _is_distinct(self.rows[start]):
                break
        if (
            start + 1 < end < len(self.rows) - 1
            and _extent(self.rows[end]) == 1
            and not _is_distinct(self.rows[start])
        ):
            end += 1  # pandas gives the name of the index a row of its own
        return start, end

    def _goes_on(self, start: int, i: int) -> bool:
        """Whether row i is more of the header: units, or names under those that span columns."""
        top, row, roles = self.rows[start][: self.width], self.rows[i], self._over_numbers(i)
        spans = not _is_distinct(top)
        if row[0].startswith("#"):
            return False
        if "value" in roles:
            return (
                spans
                and not row[0]
                and all(_YEAR.fullmatch(cell) for cell in row if cell)
                and not any(_YEAR.fullmatch(c) for c in self._column(self.width - 1))
            )
        words = {row[j] for j in self.kinds if j < len(row) and kind_of(row[j])}
        if not words or any(
            row[j] in words and row[j] in self._column(j) and len(self.rows) > 2 * i + 1
            for j in self.kinds
            if j < len(row)
        ):
            return False
        has_text = any(kind_of(cell) for j, cell in enumerate(row) if j not in self.kinds)
        return spans or not has_text or len(words) > 1

    def names(self, start: int, end: int) -> list[str]:
        first, below = self.rows[start], self.rows[end:]
        labels = {row[0] for row in below if len(row) == self.width and "." not in row[0]}
        if len(first) == self.width - 1 and len(labels) == len(below) > 1:
            first = ["", *first]  # R leaves its row names without a heading
        first = first[: max(_extent(first), self.width)]
        if end > start + 1 and not _is_distinct(first):
            return unique_names(_joined(self.rows[start:end])[: max(len(first), self.width)])
        if end > start + 1:
            text = " ".join(filter(None, self.rows[start + 1]))
            self.origin.skipped(
                "units or notes under the header", self.places[start + 1 : end], text
            )
        return unique_names([re.sub(r"^# +(?!of )", "", first[0]), *first[1:]])


def _scale(row: list[str]) -> list[float]:
    """A row's numbers, if there are several and they only rise or only fall."""
    cells = [cell for cell in row if kind_of(cell) not in ("", "word")]
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]+([.,][0-9]+)?", cell) for cell in cells):
        return []
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    signs = {(b > a) - (b < a) for a, b in pairwise(numbers)}
    return numbers if signs in ({1}, {-1}) else []


def _joined(rows: list[list[str]]) -> list[str]:
    """A name from all the header's rows. A heading also spans the empty cells to its right."""
    names, spanning = [], ""
    for top, *lower in zip_longest(*rows, fillvalue=""):
        spanning = top or spanning
        parts = [top or (spanning if any(lower) else ""), *lower]
        names.append(top if set(parts) == {top} else " ".join(filter(None, parts)))
    return names


def unique_names(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for j, given in enumerate(names):
        # Polars would take names such as * and ^a$ for patterns.
        base = name = re.sub(r"^(\*|\^.*\$)$", r"\1_", given) or f"unnamed_{j + 1}"
        while name in taken:
            copies[base] += 1
            name = f"{base}_{copies[base] + 1}"
        taken[name] = None
    return list(taken)
