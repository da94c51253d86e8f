"""Guessed values as cells of their column: text in its style, or values of its type."""

from collections import Counter
from functools import cached_property

import numpy as np
import polars as pl

from veclearn.data.tables import dates, styles, values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.origin import Origin
from veclearn.features.columns import Category, Quantity
from veclearn.tasks.fill.target import Target

_UNSPELLED = (pl.Date, pl.Datetime, pl.Duration)  # the types whose cells are made without a text


class Wording:
    def __init__(self, target: Target, examples: pl.Series, origin: Origin) -> None:
        self.column, self.scale = target.column, target.scale
        self.examples, self.origin = examples, origin
        column = target.column
        self.is_plain_number = isinstance(column, Quantity) and column.is_number and not column.unit
        self.is_whole = target.is_whole

    def copied_values(self, dtype: pl.DataType) -> np.ndarray | None:
        """The only values that can be written, if the column's spelling has to be copied."""
        if self.column.group not in ("dates", "times") or dtype in _UNSPELLED:
            return None
        return self._style.values if isinstance(self._style, styles.Copies) else None

    def texts(self, found: np.ndarray) -> list[str]:
        return self._style(found)

    def typed(self, found: np.ndarray, dtype: pl.DataType) -> pl.Series:
        if isinstance(self.column, Quantity):
            if dtype.is_numeric() or dtype == pl.Boolean:
                return pl.Series(found.round() if dtype.is_integer() else found).cast(dtype)
            if dtype == pl.Duration:
                return pl.Series(found * 1e6).cast(pl.Int64).cast(pl.Duration("us")).cast(dtype)
            if dtype in (pl.Date, pl.Datetime):
                return dates.moments(found).cast(dtype)
        texts = pl.Series(self.texts(found), dtype=pl.String)
        if dtype == pl.Boolean:
            return values.category_keys(texts).is_in(["true", "1", "y", "t"])
        # A type may have no room for one of the model's levels, and the cell then stays empty.
        return (
            texts.str.to_time(strict=False) if dtype == pl.Time else texts.cast(dtype, strict=False)
        )

    @cached_property
    def _style(self) -> styles.Style:
        column, examples = self.column, self.examples.to_list()
        if isinstance(column, Category):
            levels = np.array(self._levels(column), object)
            return lambda places: levels[places].tolist()
        if column.is_number:
            decimals = self.scale.decimals if self.scale else None
            return styles.number_style(examples, decimals, self._decimal_mark(), column.unit)
        cells = Cells(self.examples.to_frame(), np.arange(len(examples)), self.origin)
        known = column.read(cells, column.name) if examples else np.empty(0)
        if column.kind == "time":
            return styles.time_style(examples, known, column.unit or "")
        return styles.date_style(examples, known, column.kind == "datetime")

    def _levels(self, column: Category) -> list[str]:
        """As this table spells them, where it has them."""
        commonest = [text for text, _ in Counter(self.examples).most_common()]
        places = column.places(pl.Series(commonest, dtype=pl.String)).to_list()
        own = dict(zip(reversed(places), reversed(commonest), strict=True))
        return [own.get(place, level) for place, level in enumerate(column.levels)]

    def _decimal_mark(self) -> str:
        origin, name = self.origin, self.column.name
        if found := origin.reading.decimal or origin.answers["decimal"].get(name):
            return found
        if self.examples.str.contains("[.,]").any():  # under either mark they read the same
            return "." if values.numbers(self.examples, ".").null_count() == 0 else ","
        others = origin.answers["decimal"].values() or origin.reading.settled.decimal.values()
        is_as_at_fit = bool(origin.answers["decimal"]) or origin.separator != ","
        return next(iter(others), ".") if is_as_at_fit else "."
