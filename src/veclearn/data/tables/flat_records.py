"""Lines of JSON that are all alike, read by Polars.

It converts the values that do not fit a column without a word, so a pattern first proves that every
line has the same keys in the same order, each with one type of value or with null.
"""

from typing import Any

import polars as pl

from veclearn.data.tables.values import json_text

_GAP = r"[ \t]*"
_HEX = "[0-9a-fA-F]"
# Half of a surrogate pair is left to the other reader.
_ESCAPE = (
    rf'\\["\\/bfnrt]|\\u[0-9a-cA-Ce-fE-F]{_HEX}{{3}}|\\u[dD][0-7]{_HEX}{{2}}'
    rf"|\\u[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}}"
)
_TEXT = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE})*"'
_VALUES = {
    str: (pl.String, _TEXT),
    type(None): (pl.String, _TEXT),
    bool: (pl.Boolean, "true|false"),
    int: (pl.Int64, "0|-?[1-9][0-9]{0,17}"),  # which 64 bits hold
    float: (pl.Float64, r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?[eE][+-]?[0-9]{1,2})"),
}
_MOST_KEYS = 50  # the pattern's automaton grows with each


def flat_records(
    parts: list[bytes], first: dict[str, Any]
) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """The cells as text, and which were numbers; None unless every line is like the `first`.

    Each part has whole lines.
    """
    are_flat = all(type(value) in _VALUES for value in first.values())
    if not (are_flat and 0 < len(first) <= _MOST_KEYS and all(map(_is_plain, first))):
        return None
    fields = (
        f'{_GAP}"{pl.escape_regex(key)}"{_GAP}:{_GAP}(?:null|{_VALUES[type(value)][1]}){_GAP}'
        for key, value in first.items()
    )
    pattern = rf"\A(?:\{{{','.join(fields)}\}}{_GAP}\n)+\z"
    schema = {key: _VALUES[type(value)][0] for key, value in first.items()}
    try:
        if not all(pl.Series([part]).cast(pl.String).str.contains(pattern)[0] for part in parts):
            return None
        frame = pl.concat([pl.read_ndjson(part, schema=schema) for part in parts])
    except pl.exceptions.PolarsError:
        return None
    typed = [column.is_not_null() & column.dtype.is_numeric() for column in frame]
    return pl.DataFrame(list(map(_as_text, frame))), pl.DataFrame(typed)


def _is_plain(key: str) -> bool:
    """Whether JSON can spell a key as it is."""
    return key.isprintable() and '"' not in key and "\\" not in key


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype != pl.Float64:
        return column.cast(pl.String)
    return pl.Series(column.name, list(map(json_text, column.to_list())), pl.String)
