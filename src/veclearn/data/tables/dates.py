"""How dates, times of day and durations are spelled."""

import datetime
from collections.abc import Collection
from itertools import pairwise

import numpy as np
import polars as pl

MICROSECONDS_A_DAY = 86_400e6
ORDERS = ("dmy", "mdy", "ymd")
_YEARS_AHEAD = 20  # that later input may reach, before its two digits mean the last century

DATELIKE = (
    r"^(\d\d?:[\d:]+ +)?(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}($|[ T,])|\d{4}年\d{1,2}月"
    r"|(\pL{3,9},? )?(\d{1,2}(st|nd|rd|th)?[ -]\pL{3,9}\.?,?[ -]\d\d"
    r"|\pL{3,9}\.?[ -]\d{1,2}(st|nd|rd|th)?,?[ -]\d{4}))"
)
MONTHLIKE = (  # or a week, or a quarter
    r"^(\d{4}[-/M]\d\d?|\d\d?[-/.]\d{4}|\pL{3,9}[ -](\d\d)?\d\d"
    r"|\d{4}-W\d\d|\d{4}[ -]?Q[1-4]|Q[1-4][ -]\d{4})$"
)
SHORT_YEAR = r"^(\d\d?[-/. ](\d\d?|\pL+)[-/. ]\d\d($|[ T,])|\pL+-\d\d$)"
_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d))?([.,]\d+)? ?([AaPp]\.?[Mm]\.?)?"
_DAY_AND_TIME = (
    r"^(.*?)(?:[ T,]+(\d\d?:[\d:.,]*\d(?: ?[AaPp]\.?[Mm]\.?)?)"
    r" ?(?:Z|UTC|[A-Z]{2,3}T)?(?:([+-]\d\d?):?(\d\d)?)?)?$"
)
_IN_WORDS = (
    r"^P?(?:(\d+) ?(?:D|d|days?),? ?)?T?(?:([\d.]+) ?(?:H|h|hrs?|hours?),? ?)?"
    r"(?:([\d.]+) ?(?:M|m|mins?|minutes?),? ?)?(?:([\d.]+) ?(?:S|s|secs?|seconds?))?$"
)
_ISO = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")
# Each shape of a day, once its marks are dashes, with its format for dmy, mdy and ymd.
_SHAPES: dict[str, tuple[str | None, ...]] = {
    r"^\d{4}-\d\d?-\d\d?$": ("%Y-%m-%d",) * 3,
    r"^\d\d?-\d\d?-\d{4}$": ("%d-%m-%Y", "%m-%d-%Y", None),
    r"^\d\d?-\d\d?-\d\d$": ("%d-%m-%y", "%m-%d-%y", None),
    r"^\d\d-\d\d-\d\d$": (None, None, "%y-%m-%d"),
    r"^\d{4}-W\d\d-1$": ("%G-W%V-%u",) * 3,
    r"^\d\d?-\pL+-\d{4}$": ("%d-%B-%Y",) * 3,
    r"^\d\d?-\pL+-\d\d$": ("%d-%B-%y",) * 3,
    r"^\pL+-\d\d?-\d{4}$": ("%B-%d-%Y",) * 3,
}
_RESPELLINGS = (
    (r"(?i)^(mon|tue|wed|thu|fri|sat|sun)\pL*\.?,? ", ""),
    (r"(\d)(?:st|nd|rd|th)\b|日$", "$1"),
    (r"(?i)\bsept\b", "Sep"),
    (r"[/., 年月]+", "-"),
    (r"^\d{4}-W\d\d$", "$0-1"),
    (r"^Q(\d)-(\d{4})$", "${2}Q$1"),
    *((rf"^(\d{{4}})-?Q{quarter + 1}$", f"$1-{3 * quarter + 1}") for quarter in range(4)),
    (r"^(\d{4})[-M](\d\d?)-?$", "$1-$2-1"),
    (r"^(\d\d?)-(\d{4})$", "$2-$1-1"),
    (r"^(\pL+-(?:\d\d)?\d\d)$", "1-$1"),
)


def days(text: pl.Series, order: str, last_year: int | None = None) -> pl.Series:
    """Dates as days since 1970; null where a cell is not one. A month is its first day.

    Two digits stand for a year in the century that ends in `last_year`.
    """
    if text.head(20).str.contains(r"^\d{4}-\d\d-\d\d").any():
        for layout in _ISO:
            found = text.str.to_datetime(layout, time_unit="us", strict=False)
            if found.null_count() == text.null_count():
                return found.dt.epoch("us") / MICROSECONDS_A_DAY
    last_year = last_year or this_year() + _YEARS_AHEAD
    if not text.str.contains(":", literal=True).any():
        return _whole_days(text, order, last_year)
    text = text.str.replace(r"^(\d\d?:[\d:]+) +(\d.*\d{4})$", "$2 $1")  # the time first
    day, clock, hours, minutes = text.str.extract_groups(_DAY_AND_TIME).struct.unnest()
    time = seconds(clock.fill_null("0:00"))
    east = 60 * hours.cast(float, strict=False) + minutes.cast(float, strict=False).fill_null(0) * (
        1 - 2 * hours.str.starts_with("-").cast(float)
    )
    return _whole_days(day, order, last_year) + (time - 60 * east.fill_null(0)) / 86_400


def _whole_days(text: pl.Series, order: str, last_year: int) -> pl.Series:
    distinct = text.drop_nulls().unique()
    spelled = pl.lit(distinct)
    for pattern, replacement in _RESPELLINGS:
        spelled = spelled.str.replace_all(pattern, replacement)
    dashed = pl.select(spelled).to_series()
    found = pl.Series([None] * len(distinct), dtype=pl.Date)
    for shape, formats in _SHAPES.items():
        layout = formats[ORDERS.index(order)]
        if layout and (suited := dashed.str.contains(shape)).any():
            parsed = dashed.set(~suited, None).str.to_date(layout, strict=False)
            if "%y" in layout:
                centuries = (last_year - parsed.dt.year()) // 100
                parsed = parsed.dt.offset_by((100 * centuries).cast(pl.String) + "y")
            found = found.fill_null(parsed)
    return text.replace_strict(distinct, found.to_physical(), default=None, return_dtype=pl.Float64)


def moments(days: np.ndarray) -> pl.Series:
    """From days since 1970, to the millisecond."""
    milliseconds = pl.Series(days * MICROSECONDS_A_DAY / 1000).round()
    return (milliseconds * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def this_year() -> int:
    return datetime.date.today().year


def years_of(found: pl.Series) -> pl.Series:
    return found.drop_nulls().floor().cast(pl.Int32).cast(pl.Date).dt.year()


def span_of_short_years(years: Collection[int], *, past: bool = False) -> tuple[int, int]:
    """The first and last year that two digits mean. Their century does not matter.

    A run of years stays whole. It is in the past, unless it goes on from today, as 24 to 31 does.
    """
    now = this_year()
    before = sorted({now - (now - year) % 100 for year in years})
    widest, turn = max(((b - a, a) for a, b in pairwise(before)), default=(0, now))
    if 2 * (before[0] + 100 - before[-1]) >= widest:  # today cuts no run
        ahead = 100 if not past and before[-1] + 100 <= now + 10 else 0
        return before[0] + ahead, before[-1] + ahead
    ahead = 100 if not past and turn + 100 <= now + 30 else 0
    return turn + widest - 100 + ahead, turn + ahead


def last_year_for(first: int, last: int) -> int:
    """The end of a century that holds these years, and leaves room on both sides."""
    end = max(last, min(this_year(), first + 99))
    return end + min(_YEARS_AHEAD, max(0, first + 99 - end) // 2)


def seconds(text: pl.Series, short: str = "h:mm") -> pl.Series:
    """Times of day and durations; null where a cell is not one. `short` says what 14:05 is."""
    # The days have a sign of their own: Python writes an hour back as -1 day, 23:00:00.
    clock = rf"^(?:(-?\d+) days?,? \+?)?(-)?{_CLOCK}$"
    day_count, minus, *parts, half = text.str.extract_groups(clock).struct.unnest()
    whole_days, first, second, third, fraction = (
        p.str.replace(",", ".").cast(float, strict=False) for p in [day_count, *parts]
    )
    is_afternoon = half.str.contains("^[Pp]").cast(float)
    first = (first % 12 + 12 * is_afternoon).fill_null(first)
    found = 3600 * first + 60 * second + third.fill_null(0)
    if short.startswith("m:"):
        found = found.zip_with(third.is_not_null(), found / 60)
    found += fraction.fill_null(0)
    found = found.zip_with(minus.is_null(), -found) + 86_400 * whole_days.fill_null(0)
    return found if found.null_count() == text.null_count() else found.fill_null(_in_words(text))


def _in_words(text: pl.Series) -> pl.Series:
    """As 1h 30m and PT1H30M."""
    parts = text.str.extract_groups(_IN_WORDS).struct.unnest().cast(pl.Float64, strict=False)
    terms = [pl.nth(j) * unit for j, unit in enumerate([86_400, 3600, 60, 1])]
    has_any = pl.any_horizontal(pl.all().is_not_null())
    return parts.select(pl.when(has_any).then(pl.sum_horizontal(terms))).to_series()


def notation_of(text: pl.Series) -> str:
    """How a column of times is written. 59:30 and 3:05.2 are minutes and seconds."""
    fraction = ".fff" if text.str.contains(r":\d\d[.,]\d*[1-9]").any() else ""
    if text.str.contains(r"^-?((2[5-9]|[3-9]\d|\d{3,}):\d\d|\d+:\d\d[.,]\d+)$").any():
        return f"m:ss{fraction}"
    return "h:mm" if text.str.contains(r"^-?\d+:\d\d( ?\D*)$").all() else f"h:mm:ss{fraction}"


def clock(found: float, notation: str) -> str:
    """Seconds, written in a notation."""
    if notation.endswith(".fff"):
        whole, thousandths = divmod(round(abs(found) * 1000), 1000)
        return f"{'-' * (found < 0)}{clock(whole, notation.removesuffix('.fff'))}.{thousandths:03}"
    steps = round(abs(found) / (60 if notation == "h:mm" else 1))
    larger, last = divmod(steps, 60)
    start = f"{larger // 60:02}:{larger % 60:02}" if notation == "h:mm:ss" else f"{larger:02}"
    return f"{'-' * (found < 0 < steps)}{start}:{last:02}"
