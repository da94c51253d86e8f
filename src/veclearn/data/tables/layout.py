"""Where the table starts among a file's first rows, below any title and comments."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from veclearn.data.source import match_column
from veclearn.data.tables import header
from veclearn.data.tables.head import Head, extent, is_rule
from veclearn.data.tables.origin import Origin

MOST_TITLE_ROWS = 40


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int  # of the data, as an index into the rows that were examined
    numeric: list[int]  # the columns of numbers, dates or times


def find_layout(raw: list[list[str]], places: Sequence[int], origin: Origin) -> Layout:
    """`raw` has a row that is not blank. `places` are the rows' numbers, for messages."""
    filled = [i for i, row in enumerate(raw) if any(cell.strip() for cell in row)]
    kept = [i for i in filled if not _is_ruled(raw[i])] or filled
    rows = [[cell.strip() for cell in raw[i]] for i in kept]
    head = Head(rows, [places[i] for i in kept], origin)
    start, origin.has_header = _start(head)
    if origin.has_header:
        end = header.header_end(head, start)
        names, first_row = header.header_names(head, start, end), kept[end - 1] + 1
    else:
        while start and head.is_data(start - 1):
            start -= 1  # a first row with many empty cells is no title
        names, first_row = [f"column_{j + 1}" for j in range(head.width)], kept[start]
    rules = [i for i in filled if i <= first_row and i not in kept]
    origin.skipped("a ruled line", [places[i] for i in rules])
    first_row += first_row in rules
    origin.skipped("what is above the table", head.places[:start], " ".join(filter(None, rows[0])))
    return Layout(names, first_row, [j for j in head.numeric if j < len(names)])


def _is_ruled(row: list[str]) -> bool:
    return all(row) and is_rule(" ".join(row))


def _start(head: Head) -> tuple[int, bool]:
    """The table's first row, and whether it is a header."""
    reading, start = head.origin.reading, _after_title(head)
    settled = reading.settled
    if reading.header is False:
        return start, False
    if settled.columns and settled.header is not False:
        for i, row in enumerate(head.rows[:MOST_TITLE_ROWS]):
            if header.names_columns(row, settled.columns):
                return i, True
    if reading.text_column:
        for i in [start, *range(min(len(head.rows), MOST_TITLE_ROWS))]:
            if match_column(reading.text_column, head.rows[i]):
                return i, True
    if reading.header is None and settled.header is False:
        return start, head.has_headings(start)
    if header.is_header(head, start):
        return start, True
    above = _header_above(head, start)
    return (start, bool(reading.header)) if above is None else (above, True)


def _filled(row: list[str]) -> int:
    """An index that pandas saved has no heading, so the first cell always counts."""
    return 1 + sum(map(bool, row[1:]))


def _after_title(head: Head) -> int:
    rows, full = head.rows, min(head.width, max(map(_filled, head.rows)))

    def belongs(i: int) -> bool:
        row = rows[i]
        if row[0].startswith("#") and (head.numeric or len(row) != head.length):
            return head.is_data(i)
        is_wide = 2 * _filled(row) > full and len(row) >= head.width - 1
        return is_wide or _is_upper_header(head, i)

    start = next(filter(belongs, range(len(rows))), 0)
    for i in range(start + 1, min(start + MOST_TITLE_ROWS, len(rows) - 1)):
        if _is_a_better_header(head, start, i):
            start = i
    return start


def _is_upper_header(head: Head, i: int) -> bool:
    """Whether a row with gaps names the columns that the next one leaves without a name."""
    row = head.rows[i]
    if i + 2 >= len(head.rows) or len(row) != head.length or extent(row) == 1:
        return False
    return bool(row[0]) and not head.rows[i + 1][0] and header.goes_on(head, i, i + 1)


def _is_a_better_header(head: Head, start: int, i: int) -> bool:
    """A title can fill several cells, and lines such as `Station,12` look like a table."""
    row, between = head.rows[i][: head.width], range(start + 1, i)
    if not 0 < head.headings_and_values(i)[0] == len(head.numeric) or not all(row[1:]):
        return False
    has_data_above = len(between) > 1 and all(map(head.is_data, between))
    if has_data_above or head.rows[i] == head.rows[start]:
        return False
    is_set_apart = head.follows_a_gap(i) and not head.follows_a_gap(i + 1)
    is_fuller = _filled(row) > max(map(_filled, head.rows[start:i]))
    is_mixed_above = i == start + 1 and all(head.headings_and_values(start))  # as loggers write
    return is_set_apart or ((is_fuller or is_mixed_above) and header.is_complete(row))


def _header_above(head: Head, start: int) -> int | None:
    """A comment with a word for each column, or a header that is short of some."""
    comments = list(takewhile(lambda i: head.rows[i][0].startswith("#"), reversed(range(start))))
    fitting = [i for i in comments if extent(head.rows[i]) == head.width]
    if head.width == 1:
        fitting = [i for i in fitting if len(head.rows[i][0].split()) <= 2]
    if fitting:  # the last, unless it holds units
        return next((i for i in fitting if "/" not in "".join(head.rows[i])), fitting[0])
    if comments or not start or head.follows_a_gap(start):
        return None
    row = head.rows[start - 1]
    return start - 1 if 1 < len(row) == _filled(row) and len(row[0]) < 20 else None
