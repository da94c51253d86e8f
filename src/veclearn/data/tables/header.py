"""Whether a row is a header, how many rows it has, and the names that they give."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from veclearn.data.source import plain_name
from veclearn.data.tables.head import EXAMINED_COLUMNS, Head, extent, kind_of
from veclearn.errors import AmbiguousError, listed

_MOST_ROWS = 10  # statistics offices put several lines about each column under its name
_YEAR = re.compile(r"(1[89]|20)\d\d")


def names_columns(row: Sequence[str], columns: Sequence[str]) -> bool:
    """Whether a row is the header of a table with mostly these columns."""
    cells = {plain_name(cell) for cell in row if cell.strip()}
    shared = len(cells & {plain_name(name) for name in columns})
    return 2 * shared > len(columns) or shared == len(cells) > 1


def is_complete(row: list[str]) -> bool:
    """Whether each column has a name of its own. An index that pandas saved needs none."""
    return len(set(row[1:]) - {""}) == len(row) - 1


def uncommented(name: str) -> str:
    return re.sub(r"^# +(?!of )", "", name)


def is_header(head: Head, i: int) -> bool:
    headings, values = head.headings_and_values(i)
    if headings:
        return True
    if not values:
        is_whole = not head.numeric or all(head.rows[i][1 : head.width])
        is_data = is_whole and _comes_again(head, i)
        if is_data and not head.origin.reading.header:
            place = head.origin.at([head.places[i]])
            head.origin.remark(f"{place} is like the rest, so it is data; --header overrides this.")
        return is_whole and not is_data
    if not (_is_a_scale(head, i) or _has_years(head, i)):
        return False
    if not head.origin.reading.header:
        place = head.origin.at([head.places[i]])
        head.origin.remark(
            f"the numbers in {place} are taken as the header; --no-header overrides this."
        )
    return True


def _comes_again(head: Head, i: int) -> bool:
    """Whether a row's cells are among the values of all the columns whose values repeat.

    Rows that repeat it whole do not count, nor does a tick that is its column's own name.
    """
    first = head.rows[i]
    below = [row for row in head.rows[i + 1 :] if row != first or len(first) == 1]
    recurs, is_new = False, False
    for j, cell in enumerate(first):
        counts = Counter(row[j] for row in below if j < len(row) and row[j])
        is_tick = set(counts) == {cell} and counts.total() < len(below)
        recurs |= cell in counts and not is_tick
        is_new |= bool(cell) and cell not in counts and 0 < 5 * len(counts) <= counts.total()
    return recurs and not is_new


def _ordered_numbers(row: list[str]) -> list[float]:
    """A row's numbers, if there are several and they only rise or only fall."""
    cells = [cell for cell in row if kind_of(cell) not in ("", "word")]
    if len(cells) < 2 or not all(re.fullmatch(r"[0-9]+([.,][0-9]+)?", cell) for cell in cells):
        return []
    numbers = [float(cell.replace(",", ".")) for cell in cells]
    signs = {(b > a) - (b < a) for a, b in pairwise(numbers)}
    return numbers if signs in ({1}, {-1}) else []


def _steps(numbers: list[float]) -> set[float]:
    return {round(b - a, 9) for a, b in pairwise(numbers)}


def _is_a_scale(head: Head, i: int) -> bool:
    """Whether a row's numbers are in order, unlike those below: wavelengths, or 0, 1, 2."""
    if head.rows[i][:2] == ["", "0"] and head.width == 2:
        return True  # a pandas series
    scale = _ordered_numbers(head.rows[i])
    steps = _steps(scale)
    below = [_ordered_numbers(row) for row in head.rows[i + 1 : i + 4]]
    alike = [other for other in below if other and (len(steps) > 1 or len(_steps(other)) == 1)]
    if not scale or (len(scale) > 2 and alike):
        return False
    if len(scale) >= 8:
        return True
    is_new = not any(cell in head.column(j) for j, cell in head.over_numbers(i).items())
    if steps == {1} and scale[0] == 0:
        has_fractions = any(not cell.isdigit() for j in head.numeric for cell in head.column(j))
        return len(scale) > 3 or is_new or has_fractions
    is_spectrum = len(scale) > 2 and scale[0] >= 200
    return len(steps) == 1 and is_new and (is_spectrum or (scale[0] == 1 and len(scale) > 3))


def _has_years(head: Head, i: int) -> bool:
    """Whether the columns of numbers are headed by years, and hold something else."""
    cells = head.over_numbers(i)
    below = [cell for j in cells for cell in head.column(j)]
    like_years = sum(bool(_YEAR.fullmatch(cell)) for cell in below)
    if not all(map(_YEAR.fullmatch, cells.values())) or 2 * like_years > len(below):
        return False
    years = list(map(int, cells.values()))
    is_a_run = len(years) > 2 or any(abs(b - a) in (1, 5, 10) for a, b in pairwise(years))
    whole = [int(cell) for cell in below if cell.isdecimal() and len(cell) < 20]
    in_range = len(whole) == len(below) > 0 and min(whole) < 2 * years[0] < 4 * max(whole)
    is_rare = 10 * (like_years + 1) <= len(below)
    if in_range and not (is_rare or is_a_run or head.origin.reading.header):
        raise AmbiguousError(
            f"{head.origin.name}, {head.origin.at([head.places[i]])}: {years[0]} could be a "
            "year that heads its column, or a value. Say which with --header or --no-header."
        )
    return True


def header_end(head: Head, start: int) -> int:
    """The row after the header's last."""
    end, spans = start + 1, not is_complete(head.rows[start][: head.width])
    for i in range(start + 1, min(start + _MOST_ROWS, len(head.rows) - 1)):
        if goes_on(head, start, i) or (spans and _adds_known_names(head, start, i)):
            end = i + 1
        elif not (spans and head.has_headings(i)):
            break
    # pandas gives the name of the index a row of its own.
    names_index = spans and start + 1 < end < len(head.rows) - 1 and extent(head.rows[end]) == 1
    return end + names_index


def _adds_known_names(head: Head, start: int, i: int) -> bool:
    """Whether row i completes names that the model has, however few rows there are below."""
    known = set(head.origin.reading.settled.columns)
    without, with_it = (known & set(_joined(head.rows[start:end])) for end in (i, i + 1))
    return len(with_it) > len(without)


def goes_on(head: Head, start: int, i: int) -> bool:
    """Whether row i is more of the header: units, or names under those that span columns."""
    row, cells = head.rows[i], head.over_numbers(i)
    spans = not is_complete(head.rows[start][: head.width])
    texts = [cell for j, cell in enumerate(row[:EXAMINED_COLUMNS]) if j not in head.numeric]
    if row[0].startswith("#"):
        return head.rows[start][0].startswith("#") and head.has_headings(i)
    if head.headings_and_values(i)[1]:
        are_years = all(map(_YEAR.fullmatch, cells.values()))
        years_below = any(map(_YEAR.fullmatch, head.column(max(cells))))
        is_named_below = not head.rows[start][0] and extent(head.rows[i + 1]) == 1  # as by pandas
        return spans and len(cells) > 1 and ((are_years and not years_below) or is_named_below)
    if not cells:
        return bool(texts) and set(row) <= {"", "-", "--"}  # for "no unit", or as a rule
    has_data_below = len(head.rows) > 2 * i + 1
    if has_data_below and any(cell in head.column(j) for j, cell in cells.items()):
        return False
    return spans or not any(map(kind_of, texts)) or len(set(cells.values())) > 1


def header_names(head: Head, start: int, end: int) -> list[str]:
    first, below, places = head.rows[start], head.rows[end:], head.places[start + 1 : end]
    labels = {row[0] for row in below if len(row) == head.width and "." not in row[0]}
    if len(first) == head.width - 1 and len(labels) == len(below) > 1:
        first = ["", *first]  # R leaves its row names without a heading
    first = first[: max(extent(first), head.width)]
    if places and not is_complete(first):
        head.origin.remark(f"the header goes on in {head.origin.at(places)}; its names are joined.")
        return _told_apart(head, _joined(head.rows[start:end])[: max(len(first), head.width)])
    if places:
        text = " ".join(filter(None, head.rows[start + 1]))
        head.origin.skipped("units or notes under the header", places, text)
    return _told_apart(head, [uncommented(first[0]), *first[1:]])


def _told_apart(head: Head, headings: list[str]) -> list[str]:
    """Says so if a heading repeats, since its name then means only the first of those columns."""
    names, counts = unique_names(headings), Counter(filter(None, headings))
    pairs = zip(headings, names, strict=True)
    if later := [name for heading, name in pairs if counts[heading] > 1 and name != heading]:
        head.origin.remark(f"a heading repeats, so later columns are called {listed(later, 4)}.")
    return names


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
