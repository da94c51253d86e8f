"""A column as the colours of a map."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.source import Source
from veclearn.data.tables import values
from veclearn.data.tables.values import MISSING

MOST_LEVELS = 20  # that can be told apart by colour
FEW_NUMBERS = 12  # different ones, which are coloured as categories


@dataclass(frozen=True)
class Colouring:
    """Numbers, or places in `levels` with -1 for the rest."""

    values: np.ndarray
    levels: list[str] | None = None

    @classmethod
    def of_column(cls, source: Source, name: str) -> Self:
        column = source.column(name)
        numbers = source.numbers(name) if column.n_unique() > FEW_NUMBERS else None
        return cls.of_categories(column) if numbers is None else cls(numbers)

    @classmethod
    def of_values(cls, column: pl.Series) -> Self:
        if column.dtype.is_numeric() and column.n_unique() > FEW_NUMBERS:
            return cls(column.cast(pl.Float64).to_numpy())
        return cls.of_categories(column)

    @classmethod
    def of_categories(cls, column: pl.Series, missing: frozenset[str] = MISSING) -> Self:
        text = values.present(values.as_text(column), missing).alias("text")
        keys = values.category_keys(text).alias("key")
        groups = (
            pl.DataFrame([keys, text]).drop_nulls().group_by("key").agg(pl.len(), pl.first("text"))
        )
        top = groups.sort("len", "key", descending=[True, False]).head(MOST_LEVELS)
        top = top.sort(pl.col("key").cast(pl.Float64, strict=False), "key", nulls_last=True)
        places = keys.replace_strict(top["key"], range(len(top)), default=-1, return_dtype=pl.Int32)
        return cls(places.fill_null(-1).to_numpy(), top["text"].to_list())

    def of_rows(self, rows: np.ndarray) -> "Colouring":
        return Colouring(self.values[rows], self.levels)

    def is_telling(self, different: int) -> bool:
        """Whether it is worth offering: not for one value, nor for texts that are mostly grey."""
        if different < 2:
            return False
        if self.levels is None or different <= MOST_LEVELS + 1:
            return True
        return bool(np.mean(self.values >= 0) > 0.5)
