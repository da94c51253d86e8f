"""Whether two cells say the same, though a spreadsheet has saved one of them again."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np
import polars as pl

from veclearn.data.tables import dates, values

SHOWN_CHARACTERS = 400  # a longer text may have been cut to this length
_MINUTE = 1 / (24 * 60)  # in days; spreadsheets drop the seconds
_SHOWN_IN_FULL = 1e11  # spreadsheets write larger numbers as 1.23E+17


def differences(first: pl.Series, second: pl.Series) -> Iterator[int]:
    """The rows in which two columns of text differ. An empty cell differs from nothing."""
    a, b = (_comparable(column) for column in (first, second))
    rows = (a != b).fill_null(False).arg_true()
    for start in range(0, len(rows), 1000):
        some = rows[start : start + 1000]
        ours, theirs = first.gather(some).str.strip_chars(), second.gather(some).str.strip_chars()
        alike = _same_numbers(ours, theirs)
        if not alike.all():
            alike |= _same_dates(ours, theirs)
        yield from some.filter(~alike)


def _comparable(column: pl.Series) -> pl.Series:
    text = values.present(column, values.MISSING_NUMBER).str.slice(0, SHOWN_CHARACTERS - 20)
    time_of_day = text.str.replace(r"^0?(\d+:\d\d):00$|^0(\d:\d\d)$", "$1$2")
    return values.category_keys(time_of_day)


def _same_numbers(first: pl.Series, second: pl.Series) -> np.ndarray:
    """With either decimal mark, and to the digits of the one that has fewer."""
    alike = np.zeros(len(first), bool)
    for a in (values.numbers(first, mark).to_numpy() for mark in ".,"):
        for b in (values.numbers(second, mark).to_numpy() for mark in ".,"):
            alike |= np.abs(a - b) <= 0.51 * np.maximum(_last_digit(a), _last_digit(b))
    return alike


def _last_digit(numbers: np.ndarray) -> np.ndarray:
    """The place value of each number's last digit."""
    finite = np.nan_to_num(numbers, posinf=0, neginf=0).tolist()
    digits = np.array([Decimal(repr(n)).normalize().as_tuple().exponent for n in finite], float)
    return 10 ** np.where(np.abs(numbers) < _SHOWN_IN_FULL, np.minimum(digits, 0), digits)


def _same_dates(first: pl.Series, second: pl.Series) -> np.ndarray:
    alike = np.zeros(len(first), bool)
    for a in (dates.days(first, order).to_numpy() for order in dates.ORDERS):
        for b in (dates.days(second, order).to_numpy() for order in dates.ORDERS):
            alike |= np.abs(a - b) < _MINUTE
    return alike
