"""What a column holds, going by its name and a sample of its cells."""

import re
from typing import NamedTuple

import polars as pl

from veclearn.data.tables import dates, values

_SAMPLED = 2000
_MULTIPLE = r"\d([kKMB]| ?bn)$"
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_])|[a-z](Id|ID)$")
_INDEX_NAME = re.compile(
    r"(?i)index|row ?names?|unnamed: 0(\.\d)?|unnamed_1|level_0|__index_level_0__"
)
_CODE_NAME = re.compile(
    r"(?i)(^|[\W_])(zip|(zip|post|postal|bar)[\W_]?code|plz|fips|geoid"
    r"|(tele)?phone|ssn|isbn|ean|upc|sku)\d*$"
)
_SERIAL_NAME = re.compile(r"(?i)(^|[\W_])(no|nr|num|number|serial|ticket|account|ref|code|key)\.?$")
_COUNTED_NAME = re.compile(
    r"(?i)(^|[\W_])(age|year|month|week|day|hour|minute|second|time)s?($|[\W_])"
)
_AMOUNT_NAME = re.compile(
    r"(?i)gdp|bytes|size|amount|revenue|sales|total|value|cap\b|debt|assets|volume|price|time|usd"
)
# Their cells, such as 1.2.10 and 21:19, look like dates and times.
_TALLY_NAME = re.compile(r"(?i)(^|[\W_])(version|firmware|build|record|score|ratio)s?$")
_BIRTH_NAME = re.compile(r"(?i)born|birth|(^|[\W_])dob($|[\W_])")
TICKS = frozenset(
    ["x", "✓", "✔", "✗", "☑", "☒", "√", "true", "y", "1", "on", "checked", "selected"]
)


class Guess(NamedTuple):
    kind: str  # "number", "date", "time", "vector", "code" for digits that are names, or "text"
    unit: str | None = None
    length: int = 0  # of a vector
    doubt: str | None = None  # why text is not numbers, where much of it is


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def is_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name))


def is_code_name(name: str) -> bool:
    """Not such as `sales per zip`."""
    return bool(_CODE_NAME.search(name)) and not re.search(r"(?i)[\W_](per|by|on|in)[\W_]", name)


def is_birth_name(name: str) -> bool:
    return bool(_BIRTH_NAME.search(name))


def is_row_number(name: str, first: float) -> bool:
    """Whether whole numbers that count up from `first` mean nothing. Ages and years do."""
    return not (_COUNTED_NAME.search(name) or 2 <= first < 100 or 1500 <= first <= 2200)


def is_serial(name: str, low: float, high: float) -> bool:
    """Whether whole numbers of this range are too long to be amounts, and all equally long."""
    digits = len(f"{high:.0f}")
    if low < 1e4 or len(f"{low:.0f}") != digits:
        return False
    in_milliseconds = 1e12 <= low <= high <= (dates.this_year() - 1968) * 365.25 * 86_400e3
    is_long = digits >= 11 and not in_milliseconds and not _AMOUNT_NAME.search(name)
    return is_long or bool(_SERIAL_NAME.search(name))


def has_leading_zeros(cells: pl.Series) -> bool:
    """As a postcode has. Two digits are a month or an hour."""
    return cells.dtype == pl.String and bool(cells.str.contains(r"^\s*0\d{2,}\s*$").any())


def guess_kind(cells: pl.Series) -> Guess | None:
    """None if these cells are all missing."""
    kind = cells.dtype
    if kind.is_numeric() or kind == pl.Duration:
        return Guess("number")
    if kind in (pl.Date, pl.Datetime):
        return Guess("date")
    if kind == pl.String and _are_dotted_months(cells):
        return Guess("date")
    if kind == pl.String and cells.cast(pl.Float64, strict=False).null_count() <= len(cells) // 50:
        return Guess("number")
    sample = cells.drop_nulls()
    sample = sample.head(20) if kind.is_nested() else sample.filter(values.as_text(sample) != "")
    sample = values.as_text(sample.gather_every(1 + len(sample) // _SAMPLED))
    text = values.present(sample, values.MISSING_NUMBER).drop_nulls()
    if not len(text):
        return None
    if kind in (pl.Categorical, pl.Enum, pl.Boolean) or not text.str.contains(r"\d").any():
        return Guess("text")
    if _TALLY_NAME.search(cells.name):
        return _as_numbers(text) or _as_text(text)
    return (
        _as_numbers(text)
        or _as_dates(text)
        or _with_units(text)
        or _as_lists(text)
        or _as_text(text)
    )


def _are_dotted_months(cells: pl.Series) -> bool:
    first = [cell for cell in cells.head(50) if cell]
    are_months = all(re.fullmatch(r"(0[1-9]|1[0-2])\.(19|20)\d\d", cell) for cell in first)
    return are_months and any(cell.startswith("0") for cell in first)


def _as_numbers(text: pl.Series) -> Guess | None:
    """A few stray words leave it a column of numbers, in which they are then reported."""
    odd = text.filter(~values.is_number(text))
    if 2 * len(odd) >= len(text) or (odd.n_unique() > 3 and 20 * len(odd) >= len(text)):
        return None
    if len(odd) and odd.str.contains(_MULTIPLE).all():
        return None
    if len(signs := values.currencies(text)) > 1:
        return _mixed(signs)
    return Guess("number")


def _mixed(units: list[str]) -> Guess:
    return Guess("text", doubt=f"mixed units: {', '.join(units)}")


def _as_dates(text: pl.Series) -> Guess | None:
    is_day, is_month = text.str.contains(dates.DATELIKE), text.str.contains(dates.MONTHLIKE)
    if is_day.sum() > 0.7 * len(text):
        some, needed = text.filter(is_day).head(50), 0.7
    elif (is_day | is_month).all():
        some, needed = text, 1.0  # seasons such as 2012-13 look like months
    else:
        return None
    is_read = any(dates.days(some, order).count() >= needed * len(some) for order in dates.ORDERS)
    return Guess("date") if is_read else None


def _with_units(text: pl.Series) -> Guess | None:
    number, unit = values.split_units(text)
    has_unit = values.is_number(number)
    units = unit.filter(has_unit).unique().sort().to_list()
    is_amount = (has_unit | values.is_number(text)).sum() >= 0.95 * len(text)
    has_multiples = text.filter(has_unit).str.contains(_MULTIPLE).all()
    are_amounts = not has_unit.all() or text.str.contains("[.,$€£]").any()  # unlike seats, as 12K
    if is_amount and units and has_multiples and are_amounts and (units[1:] or not has_unit.all()):
        return Guess("number", values.IN_MULTIPLES)
    if (
        is_amount
        and len(units) == 1
        and 2 * has_unit.sum() >= len(text)
        and not has_leading_zeros(number)
    ):
        return Guess("number", units[0])
    is_time = dates.seconds(text).is_not_null()
    if is_time.sum() >= 0.9 * len(text) and not text.str.contains(r"^\d+[A-Za-z]$").all():
        return Guess("time", dates.notation_of(text.filter(is_time)))
    return _mixed(units) if is_amount and 1 < len(units) < 5 else None


def _as_lists(text: pl.Series) -> Guess | None:
    lengths = values.number_lists(text.filter(text != "[]").head(20)).list.len()
    if not len(lengths) or lengths.has_nulls():
        return None
    if lengths.n_unique() > 1:
        return Guess("text", doubt="lists of different lengths")
    return Guess("vector", length=lengths[0])


def _as_text(text: pl.Series) -> Guess:
    is_mixed = 2 * values.is_number(text).sum() > len(text)
    return Guess("text", doubt="numbers mixed with words" if is_mixed else None)
