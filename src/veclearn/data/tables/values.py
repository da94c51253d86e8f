"""How cells are spelled: missing values, numbers, units and categories."""

import json
from collections.abc import Sequence

import polars as pl

EMPTY = frozenset([""])
NO_FRACTION = r"(?:[.,](?:0|00|0000+))"  # after a whole number; three zeros may be thousands
MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n"])
# These can be categories, but in a column of numbers or dates they can only mean "no value".
MISSING_NUMBER = MISSING | {
    *("-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "*", "**", "***", "~", "??"),
    *("none", "nil", "missing", "unknown", "not available", "no data", "(null)", "(blank)"),
    *("n.a.", "n.a", "n/d", "nd", "n.d.", "k.a."),
    *("#div/0!", "#value!", "#null!", "#num!", "#ref!", "#name?", "#nv"),
}
MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}
IN_MULTIPLES = "K, M, B"  # as the unit of a column that has such as 5.6K
BOOLEANS = {"true": "true", "yes": "true", "false": "false", "no": "false"}

_GROUPS = r"[ '’\u{a0}\u{202f}]"
_SPELLED = {
    mark: rf"^[+-]?(?:[1-9]\d{{0,2}}(?:(?:[{other}]|{_GROUPS})\d{{2,3}})*"
    rf"(?:[{other}]|{_GROUPS})\d{{3}}|\d*)(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"
    for mark, other in (".,", ",.")
}
_CURRENCY = r"\s*(?:[A-Z]{0,2}\$|[€£¥₹%])\s*|^(?:USD|EUR|GBP|CHF|Rs\.?) ?"
_UNIT = r"[\pL°/][\pL°/²³·^. ]{0,11}[23]?"


def present(cells: pl.Series, missing: frozenset[str] = MISSING) -> pl.Series:
    """Text without its outer spaces, and null where it stands for a missing value."""
    text = cells.str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(list(missing)).fill_null(False), None)


def json_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text. Whole floats lose their ".0", as frames add it to columns with gaps."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested():
        return pl.Series(cells.name, list(map(json_text, cells.to_list())), pl.String)
    if cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            cells.name, [None if v is None else str(v) for v in cells.to_list()], pl.String
        )
    return cells.cast(pl.String)


def numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Numbers with any grouping, currency sign or percent sign; null where a cell is not one."""
    plain = text.cast(pl.Float64, strict=False)
    if decimal == "." and plain.null_count() == text.null_count():
        return plain
    if decimal == "," and not text.str.contains(".", literal=True).any():
        swapped = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if swapped.null_count() == text.null_count():
            return swapped
    if text.str.contains(r"[０-９]|\dD[+-]|[$€£] *-$|^- *[$€£]$").any():
        text = text.str.normalize("NFKC").str.replace(r"(\d)D([+-]\d+)$", "${1}e$2")  # Fortran's
        text = text.str.replace(r"^[$€£] *-$|^- *[$€£]$", "0")  # an accountant's zero
    bare = (
        text.str.replace_all(_CURRENCY, "")
        .str.replace("−", "-")
        .str.replace(r"^\(-?(.*)\)$|^([^-]+)-$", "-$1$2")
    )
    digits = bare.str.replace_all(f"{_GROUPS}|[{',' if decimal == '.' else '.'}]", "").str.replace(
        ",", "."
    )
    value = digits.set(~bare.str.contains(_SPELLED[decimal]).fill_null(False), None).cast(
        pl.Float64, strict=False
    )
    value = value.zip_with(~text.str.ends_with("%").fill_null(False), value / 100)
    return value.zip_with(~plain.is_infinite().fill_null(False), plain)


def marked_numbers(marks: Sequence[str]) -> list[float]:
    """Those of the user's marks for a missing cell that are numbers."""
    return numbers(pl.Series(marks, dtype=pl.String), ".").drop_nulls().to_list()


def is_number(text: pl.Series) -> pl.Series:
    """Under either decimal mark."""
    found = numbers(text, ".").is_not_null()
    return found if found.all() else found | numbers(text, ",").is_not_null()


def split_units(text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`70.2 kg` as the text of its number, and its unit in lower case and the singular."""
    number, unit = text.str.extract_groups(
        rf"^([-+−]?[$€£]?[\d.,' ]*\d) ?({_UNIT})$"
    ).struct.unnest()
    return number, unit.str.to_lowercase().str.replace(r"^(\pL{2,}?)s?\.?$", "$1")


def currencies(text: pl.Series) -> list[str]:
    return text.str.extract("([$€£¥₹])").drop_nulls().unique().sort().to_list()


def number_lists(cells: pl.Series) -> pl.Series:
    """Lists of numbers, also as pandas and NumPy print them; null where a cell is not one."""
    if isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_numeric():
        return cells.cast(pl.List(pl.Float64))
    inside = as_text(cells).str.extract(r"^\s*\[\s*([-+\d.][-+\d.eE,\s]*?)\s*\]\s*$")
    return inside.str.extract_all(r"[^,\s]+").cast(pl.List(pl.Float64), strict=False)


def category_keys(text: pl.Series) -> pl.Series:
    """One key for spellings of a category that differ only in case, spacing or Unicode form."""
    return (
        text.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_all(r"\s+", " ")
        .str.strip_suffix(".")
        .replace(BOOLEANS)
    )
