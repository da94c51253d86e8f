"""The one rule for which labels are missing, and which spellings are one class."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from veclearn.data.tables.values import MISSING, NO_FRACTION
from veclearn.data.write import PLAIN_NUMBER

GAPS = [*MISSING, "-", "--", "??", "???", "-1"]


def as_texts(labels: Sequence[Any]) -> pl.Series:
    return pl.Series([None if label is None else str(label) for label in labels], dtype=pl.String)


def classes_of(labels: pl.Series, n_items: int) -> pl.Series:
    """Each label as its class is first spelled, or null where it marks a gap.

    Spacing, Unicode form and a spreadsheet's respelling of a number make no difference. Nor does
    letter case, except in a single letter: A and a are two classes.
    """
    shown = labels.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    plain = shown.str.normalize("NFKC").str.replace(rf"^\+?(-?)0*(\d+?){NO_FRACTION}?$", "$1$2")
    words = plain.str.to_lowercase().str.replace(r"(\pL{3})\.$", "$1")  # without a full stop
    keys = plain.zip_with(plain.str.len_chars().fill_null(0) == 1, words)
    is_gap = keys.is_in(GAPS).fill_null(True)
    others = shown.filter(~is_gap)
    empty = n_items - int((keys != "").sum())
    # Where empty cells mark the gaps, -1 is a class among numbers, and NA among codes such as EU.
    minus_one, region = (keys == "-1").fill_null(False), (plain == "NA").fill_null(False)
    if minus_one.sum() < empty and others.str.contains(PLAIN_NUMBER).all():
        is_gap &= ~minus_one
    # R writes NA in every cell that was left empty, and those are most.
    if region.sum() < min(empty, len(others) + 1) and others.str.contains("^[A-Z]{2,5}$").any():
        is_gap &= ~region
    frame = pl.DataFrame({"shown": shown.set(is_gap, None), "key": keys.set(is_gap, None)})
    return frame.select(pl.first("shown").over("key")).to_series()
