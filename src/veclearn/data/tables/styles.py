"""Values spelled as the other cells of their column are."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import product

import numpy as np
import polars as pl

from veclearn.data.tables import dates, values

Style = Callable[[np.ndarray], list[str]]

# What is before the sign, the sign, what is after it, the digits and the rest. The point of Rs. is
# no decimal mark.
_NUMBER = re.compile(
    r"(\D*?)([-+−]?)([^\d.,+−-]*)((?:(?<![A-Za-z])[.,])?\d(?:[\d.,'’\s]*\d)?)(\D.*)?", re.S
)
_ZONE = re.compile(r":[\d.]+( ?(?:Z|UTC|[A-Z]{2,3}T)?(?:[+-][\d:]+)?)$")
_EXPONENT = re.compile(r"[eE][-+]?\d+")
_DAYS = [
    *(
        mark.join(order.format(d=day, m=month, y=year).split())
        for year, (day, month), order, mark in product(
            ("%Y", "%y"),
            [("%d", "%m"), ("%-d", "%-m"), *product(("%d", "%-d"), ("%b", "%B"))],
            ("{y} {m} {d}", "{d} {m} {y}", "{m} {d} {y}"),
            "-/. ",
        )
    ),
    *(f"{month} {day}, %Y" for month, day in product(("%b", "%B"), ("%-d", "%d"))),
    *("%Y年%-m月%-d日", "%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y", "%b-%y", "%G-W%V"),
]
_WEEKDAYS = ["", "%a ", "%a, ", "%A ", "%A, "]
_CLOCKS = [
    *(
        f"{hour}:%M{rest}"
        for hour, rest in product(("%H", "%-H"), (":%S", "", ":%S%.3f", ":%S%.6f"))
    ),
    *(f"{hour}:%M{rest} %p" for hour, rest in product(("%I", "%-I"), (":%S", ""))),
]


def _commonest(entries: Iterable[str], otherwise: str = "") -> str:
    return next((entry for entry, _ in Counter(entries).most_common(1)), otherwise)


def number_style(examples: list[str], decimals: int | None, mark: str, unit: str | None) -> Style:
    """With the examples' currency, grouping, trailing zeros and unit. `mark` is the decimal one."""
    parts = [found for cell in examples if (found := _NUMBER.fullmatch(cell))]
    digits, endings = [found[4] for found in parts], [found[5] or "" for found in parts]
    fractions = [len(number.partition(mark)[2]) for number in digits]
    if 2 * sum(bool(_EXPONENT.fullmatch(ending)) for ending in endings) > len(parts):
        form = f".{max(fractions)}{'E' if 'E' in endings[0] else 'e'}"
        return lambda numbers: [format(x, form).replace(".", mark) for x in numbers.tolist()]
    plain = [found for found in parts if not re.search(r"[()\d-]", found[1] + (found[5] or ""))]
    prefix = _commonest(found[1] + found[3] for found in plain)
    suffix = _commonest((found[5] or "" for found in plain), f" {unit}" if unit else "")
    fewest = int(np.quantile(fractions, 0.05)) if parts else 0
    if unit == values.IN_MULTIPLES:
        suffix, fewest = "", 0
    factor = 100 if suffix.endswith("%") else 1
    most = None if decimals is None else max(decimals - 2 * (factor == 100), fewest)
    wholes = [number.partition(mark)[0] for number in digits]
    group = _commonest(re.sub(r"\d", "", whole)[:1] for whole in wholes if len(whole) > 3)
    width = max((len(whole) for whole in wholes if re.fullmatch(r"0\d+", whole)), default=1)

    def spelled(number: float) -> str:
        size = abs(number) * factor
        text = f"{size:.{most}f}" if most is not None else np.format_float_positional(size)
        whole, _, fraction = text.partition(".")
        whole = f"{int(whole):,}".replace(",", group) if group else whole.zfill(width)
        fraction = fraction.rstrip("0").ljust(fewest, "0")
        sign = "-" if number < 0 else ""
        return f"{sign}{prefix}{whole}{mark if fraction else ''}{fraction}{suffix}"

    return lambda numbers: list(map(spelled, numbers.tolist()))


def date_style(examples: list[str], days: np.ndarray, has_times: bool) -> Style:
    """`days` are the examples' values."""
    if not examples:
        return _in_format("%Y-%m-%d %H:%M:%S" if has_times else "%Y-%m-%d")
    zone = _commonest(found[1] if (found := _ZONE.search(cell)) else "" for cell in examples)
    east = -np.nan_to_num(dates.days(pl.Series([f"1970-01-01 00:00{zone}"]), "ymd").to_numpy())
    frame = pl.DataFrame({"moment": dates.moments(days + east), "text": examples})
    frame = frame.filter(pl.col("text").str.ends_with(zone)).head(50)

    def best(formats: list[str]) -> str:
        hits = (
            pl.col("text").str.starts_with(spelled).sum() * 100 + spelled.str.len_chars().max()
            for spelled in map(pl.col("moment").dt.strftime, formats)
        )
        counts = frame.select(hit.alias(str(i)) for i, hit in enumerate(hits)).row(0)
        return formats[int(np.argmax(counts))]

    weekday = best(_WEEKDAYS)
    day = best([weekday + form for form in _DAYS])
    timed = [f"{day}{join}{clock}{zone}" for join, clock in product(" T", _CLOCKS)]
    local = _in_format(best([day, *timed]))
    return _checked(lambda wanted: local(wanted + east), examples, days)


def _in_format(form: str) -> Style:
    return lambda days: dates.moments(days).dt.strftime(form).to_list()


def time_style(examples: list[str], seconds: np.ndarray, notation: str) -> Style:
    is_padded = not any(re.match(r"\d:", cell) for cell in examples)

    def spelled(found: np.ndarray) -> list[str]:
        clocks = [dates.clock(time, notation) for time in found.tolist()]
        return clocks if is_padded else [clock.removeprefix("0") for clock in clocks]

    return _checked(spelled, examples, seconds) if examples else spelled


class Copies:
    """A spelling that cannot be imitated: a value is written as the nearest example is."""

    def __init__(self, examples: list[str], found: np.ndarray) -> None:
        order = np.argsort(found)
        self.values, self._texts = found[order], np.array(examples)[order]

    def __call__(self, wanted: np.ndarray) -> list[str]:
        return list(self._texts[nearest_places(self.values, wanted)].tolist())


def nearest_places(ordered: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where the nearest of some sorted values is, for each wanted one."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, wanted)


def _checked(style: Style, examples: list[str], found: np.ndarray) -> Style:
    """The style if it gives most examples back."""
    if np.mean(np.array(style(found)) == np.array(examples)) > 0.5:
        return style
    return Copies(examples, found)
