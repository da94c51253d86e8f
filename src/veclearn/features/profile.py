"""One pass over a column that decides what it is, and whether to learn from it."""

import re
from collections import Counter

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.features.columns import Category, Column, Quantity

MOST_LEVELS = 100  # rarer ones count as unseen
_MOST_COUNTED = 10_000
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]"
    r"|^(index|row ?names?|unnamed: 0|unnamed_1|__index_level_0__)$)|[a-z](Id|ID)$"
)


def _kind_of(cells: pl.Series) -> str | None:
    """ "number", "date" or "text", or None if these cells are all missing."""
    if cells.dtype.is_numeric() or cells.dtype == pl.Duration:
        return "number"
    if cells.dtype in (pl.Date, pl.Datetime):
        return "date"
    text = values.present(values.as_text(cells), values.MISSING_NUMBER).drop_nulls()
    if not len(text):
        return None
    if cells.dtype != pl.String:
        return "text"
    text = text.gather_every(1 + len(text) // 2000)
    odd = text.filter(values.numbers(text, ".").is_null())
    odd = odd.filter(values.numbers(odd, ",").is_null()) if len(odd) else odd
    # A few stray words leave it a column of numbers, in which they are then reported.
    if 2 * len(odd) < len(text) and (odd.n_unique() <= 3 or 20 * len(odd) < len(text)):
        return "number"
    dated = text.filter(text.str.contains(values.DATELIKE)).head(50)
    if text.str.contains(values.DATELIKE).sum() > 0.7 * len(text):
        parsed = max(values.days(dated, order).count() for order in ("dmy", "mdy"))
        return "date" if parsed > 0.7 * len(dated) else "text"
    return "text"


class Profile:
    def __init__(self, name: str, *, as_category: bool, wanted: bool, plain: bool) -> None:
        """`wanted` columns are used whatever they hold. `plain` is for all-numeric frames."""
        self.name = name
        self.as_category = as_category
        self.wanted = wanted or as_category
        self.plain = plain
        self.missing = values.EMPTY if as_category else values.MISSING
        self.kind = "text" if as_category else None
        self.named_as_id = bool(_ID_NAME.search(name)) and not self.wanted
        self.count, self.mean, self.squares = 0, 0.0, 0.0
        self.low, self.high = np.inf, -np.inf
        self.whole = self.counts_rows = True
        self.boolean = False
        self.spellings: Counter[str] = Counter()

    def add(self, cells: Cells) -> None:
        column = cells[self.name]
        self.kind = self.kind or _kind_of(column)
        if self.kind == "text" or (
            self.named_as_id
            and self.kind == "number"
            and column.dtype == pl.String
            and not values.present(column).str.contains(r"\.\d*[1-9]").any()
        ):
            text = values.present(values.as_text(column), self.missing).drop_nulls()
            self.count = self.count + len(text)
            self.boolean = column.dtype == pl.Boolean
            if len(self.spellings) <= _MOST_COUNTED:
                self.spellings.update(dict(text.alias("level").value_counts().iter_rows()))
        elif self.kind:
            self._add_numbers(
                cells.days(self.name) if self.kind == "date" else cells.numbers(self.name)
            )
            self.whole &= not self.plain or column.dtype.is_integer()

    def _add_numbers(self, found: np.ndarray) -> None:
        found = found[~np.isnan(found)]
        if not len(found):
            return
        years = 1500 <= found[0] <= 2200  # which count up too, but mean something
        start = self.high + 1 if self.count else 0 if years else found[0]
        self.counts_rows = self.counts_rows and bool((found == start + np.arange(len(found))).all())
        self.whole = self.whole and bool((found == np.rint(found)).all())
        self.low = min(self.low, found.min())
        self.high = max(self.high, found.max())
        count, shift = self.count + len(found), found.mean() - self.mean
        self.squares += found.var() * len(found) + shift**2 * self.count * len(found) / count
        self.count, self.mean = count, self.mean + shift * len(found) / count

    def decide(self, n_rows: int, scale: bool) -> Column | str:
        """The column to learn from, or the reason to leave it out."""
        if not self.count:
            return "empty"
        if 2 * self.count < n_rows and not self.wanted:
            return "mostly empty"
        if self.kind == "text":
            return self._category()
        numbering = self.counts_rows and self.count == n_rows >= 10 and not self.plain
        if (
            self.kind == "number"
            and self.whole
            and (self.named_as_id or numbering)
            and not self.wanted
        ):
            return "identifier"
        kind = ("date" if self.whole else "datetime") if self.kind == "date" else "number"
        if kind == "number" and self.whole and not self.plain and max(-self.low, self.high) < 2**53:
            kind = "integer"
        if not scale:
            return Quantity(self.name, kind)
        # Constant means equal to within rounding, however small or large the unit is.
        constant = self.high - self.low <= 8 * np.finfo(float).eps * abs(self.mean)
        spread = max(abs(self.mean), 1.0) if constant else (self.squares / self.count) ** 0.5
        return Quantity(
            self.name, kind, float(self.low if constant else self.mean), float(spread or 1)
        )

    def _category(self) -> Column | str:
        kind = "exact" if self.as_category else "category"
        column = Category(self.name, "boolean" if self.boolean else kind, self.missing)
        spellings = sorted(self.spellings, key=lambda text: (-self.spellings[text], text))
        counts: Counter[str] = Counter()
        shown: dict[str, str] = {}
        for spelling, key in zip(spellings, column.keys(pl.Series(spellings)), strict=True):
            counts[key] += self.spellings[spelling]
            shown.setdefault(key, spelling)
        distinct = len(counts) / counts.total()
        if not self.wanted and (
            self.named_as_id
            or len(spellings) > _MOST_COUNTED
            or distinct > (0.5 if len(counts) > 20 else 0.9)
        ):
            return (
                "free text"
                if np.mean([text.count(" ") for text in spellings[:200]]) > 2
                else "identifier"
            )
        kept = sorted(counts, key=lambda key: (-counts[key], key))[:MOST_LEVELS]
        column.levels = [shown[key] for key in sorted(kept)]
        return column
