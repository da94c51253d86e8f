"""Where the table is among a file's first rows: its title, its header and its width."""

import re
from collections import Counter
from dataclasses import dataclass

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


def find_layout(raw: list[list[str]], header: bool | None) -> Layout:
    """`raw` has at least one row that is not blank."""
    places = [i for i, row in enumerate(raw) if any(cell.strip() for cell in row)]
    rows = [[cell.strip() for cell in raw[i]] for i in places]
    lengths = Counter(len(row) for row in rows)
    usual = max(lengths, key=lambda length: (lengths[length], length))
    width = max(_extent(row) for row in rows if len(row) == usual)
    body = rows[len(rows) // 2 :]
    numeric = [
        j
        for j in range(width)
        if (
            cells := [
                row[j] for row in body if j < len(row) and row[j].lower() not in MISSING_NUMBER
            ]
        )
        and 2 * sum(map(_is_word, cells)) < len(cells)
    ]

    def words(row: list[str]) -> int:
        return sum(_is_word(row[j]) for j in numeric if j < len(row))

    fullest = max(map(_filled, rows))
    start = next(
        (
            i
            for i, row in enumerate(rows)
            if 2 * _filled(row) > min(width, fullest)
            and len(row) >= usual - 1
            and not row[0].startswith("# ")
            or i == len(rows) - 1
        ),
        0,
    )
    for i in range(start + 1, min(start + 20, len(rows) - 1)):  # a title can fill several cells
        if numeric and words(rows[i]) == len(numeric) and _filled(rows[i]) > _filled(rows[start]):
            start = i
    first = rows[start]
    if header is None:
        if numeric:
            header = words(first) > 0 or _counts_up(first)
        else:
            header = not any(
                a and a == b for row in rows[start + 1 :] for a, b in zip(first, row, strict=False)
            )
    if not header:
        while (
            start
            and len(rows[start - 1]) == usual
            and numeric
            and not words(rows[start - 1])
            and any(rows[start - 1][j] for j in numeric)
        ):
            start -= 1  # a first row with many empty cells is no title
        return Layout([f"column_{j + 1}" for j in range(width)], places[start], False)
    if (
        len(first) == usual - 1 == width - 1
        and len(rows) > start + 2
        and all(len(row) == usual and row[-1] for row in rows[start + 1 :])
        and _row_names(rows[start + 1 :])
    ):
        first = ["", *first]  # R leaves its row names without a heading
    names = first[: _extent(first)]
    names += [""] * (min(width, len(first)) - len(names))
    below = [
        (j, cell.lower())
        for j, cell in enumerate(rows[start + 1] if numeric and len(rows) > start + 2 else [])
        if cell
    ]
    units = bool(below) and all(
        j in numeric and cell not in MISSING and not _NUMBERLIKE.fullmatch(cell)
        for j, cell in below
    )
    return Layout(unique_names(names), places[start + units] + 1, True)


def _row_names(rows: list[list[str]]) -> bool:
    return len({row[0] for row in rows}) == len(rows) and not any("." in row[0] for row in rows)


def _counts_up(row: list[str]) -> bool:
    """Whether a row is a header of numbers, such as years or pandas' 0, 1, 2."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
    steps = {b - a for a, b in zip(numbers, numbers[1:], strict=False)}
    if (
        len(steps) != 1
        or steps == {0}
        or len(numbers) < sum(bool(c) and not _is_word(c) for c in row)
    ):
        return False
    return (steps == {1} and numbers[0] == 0) or numbers[0] >= 200 or len(numbers) > 6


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
