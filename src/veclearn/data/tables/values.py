"""How cells are spelled: missing values, numbers, dates and categories."""

import polars as pl

EMPTY = frozenset([""])
MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n"])
# These can be categories, but in a column of numbers or dates they can only mean "no value".
MISSING_NUMBER = MISSING | {
    "none",
    "-",
    "--",
    "–",
    "—",
    ".",
    "n.a.",
    "missing",
    "#div/0!",
    "#value!",
}
BOOLEANS = {"true": "true", "yes": "true", "false": "false", "no": "false"}

_GROUPS = r"[ '’\u{a0}\u{202f}]"
_SPELLED = {
    mark: rf"^[+-]?(?:[1-9]\d{{0,2}}(?:(?:[{other}]|{_GROUPS})\d{{2,3}})*"
    rf"(?:[{other}]|{_GROUPS})\d{{3}}|\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"
    for mark, other in (".,", ",.")
}
_NAMED_DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d-%B-%y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
]
_DAYS = {
    order: [sep.join([*parts, year]) for year in ("%y", "%Y") for sep in "/.-"]
    for order, parts in (("dmy", ("%d", "%m")), ("mdy", ("%m", "%d")))
}
_TIMES = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p"]
DATELIKE = (
    r"^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}($|[ T])"
    r"|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d\d|[A-Za-z]{3,9} \d{1,2},? \d{4})"
)
MICROSECONDS_A_DAY = 86_400e6


def present(cells: pl.Series, missing: frozenset[str] = MISSING) -> pl.Series:
    """Text without its outer spaces, and null where it stands for a missing value."""
    text = cells.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(list(missing)).fill_null(False), None)


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text. Whole floats lose their ".0", as frames add it to columns with gaps."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            cells.name, [None if v is None else str(v) for v in cells.to_list()], pl.String
        )
    return cells.cast(pl.String)


def numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Numbers with any grouping, currency sign or percent sign; null where a cell is not one."""
    plain = text.cast(pl.Float64, strict=False)
    if decimal == "." and plain.null_count() == text.null_count():
        return plain
    bare = (
        text.str.replace_all(r"\s*[$€£¥₹%]\s*", "")
        .str.replace("−", "-")
        .str.replace(r"^\((.*)\)$", "-$1")
    )
    digits = bare.str.replace_all(f"{_GROUPS}|[{',' if decimal == '.' else '.'}]", "").str.replace(
        ",", "."
    )
    value = digits.set(~bare.str.contains(_SPELLED[decimal]).fill_null(False), None).cast(
        pl.Float64, strict=False
    )
    value = value.zip_with(~text.str.ends_with("%").fill_null(False), value / 100)
    return value.zip_with(~plain.is_infinite().fill_null(False), plain)


def days(text: pl.Series, order: str) -> pl.Series:
    """Dates and times as days since 1970; null where a cell is not one."""
    text = text.str.replace(r"(\d)T(\d)", "$1 $2").str.replace(r"Z$| UTC$", "+00:00")
    year_first = text.str.contains(r"^\d{4}").fill_null(False)
    found = pl.Series([None] * len(text), dtype=pl.Int64)
    for time in [*_TIMES, " %H:%M:%S%.f%#z"]:
        for day in _NAMED_DAYS + _DAYS[order]:
            if found.null_count() == text.null_count():
                break
            suited = text.set((year_first != day.startswith("%Y")) | found.is_not_null(), None)
            parsed = suited.str.to_datetime(day + time, time_unit="us", strict=False)
            found = found.fill_null(parsed.dt.epoch("us"))
    return found / MICROSECONDS_A_DAY


def category_keys(text: pl.Series) -> pl.Series:
    """One key for spellings of a category that differ only in case, spacing or Unicode form."""
    return (
        text.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"\s+", " ")
        .str.strip_suffix(".")
        .replace(BOOLEANS)
    )
