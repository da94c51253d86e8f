"""A column as the colours of a map."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.source import Source
from veclearn.data.tables import values
from veclearn.data.tables.values import MISSING

MOST_LEVELS = 20  # that a picture can tell apart by colour
FEW_NUMBERS = 12  # different ones, which are coloured as categories
MOST_NUMBERED = 200  # groups


@dataclass(frozen=True)
class Colouring:
    """Numbers, or places in `levels` with -1 for the rest."""

    values: np.ndarray
    levels: list[str] | None = None

    @classmethod
    def of_column(cls, source: Source, name: str, most: int = MOST_LEVELS) -> Self:
        column = source.column(name)
        numbers = source.numbers(name) if column.n_unique() > FEW_NUMBERS else None
        return cls._of(column, numbers, most)

    @classmethod
    def of_values(cls, column: pl.Series, most: int = MOST_LEVELS) -> Self:
        numbers = column.cast(pl.Float64).to_numpy() if column.dtype.is_numeric() else None
        return cls._of(column, numbers, most)

    @classmethod
    def _of(cls, column: pl.Series, numbers: np.ndarray | None, most: int) -> Self:
        if numbers is None or are_categories(numbers, most):
            return cls.of_categories(column, most=most)
        return cls(numbers)

    @classmethod
    def of_categories(
        cls, column: pl.Series, missing: frozenset[str] = MISSING, most: int = MOST_LEVELS
    ) -> Self:
        text = values.present(values.as_text(column), missing).alias("text")
        keys = values.category_keys(text).alias("key")
        groups = (
            pl.DataFrame([keys, text]).drop_nulls().group_by("key").agg(pl.len(), pl.first("text"))
        )
        top = groups.sort("len", "key", descending=[True, False]).head(most)
        top = top.sort(pl.col("key").cast(pl.Float64, strict=False), "key", nulls_last=True)
        places = keys.replace_strict(top["key"], range(len(top)), default=-1, return_dtype=pl.Int32)
        return cls(places.fill_null(-1).to_numpy(), top["text"].to_list())

    def of_rows(self, rows: np.ndarray) -> "Colouring":
        return Colouring(self.values[rows], self.levels)


def are_categories(numbers: np.ndarray, most: int = MOST_NUMBERED) -> bool:
    """A few different ones, or those of groups: whole, without gaps, from -1, 0 or 1."""
    different = np.unique(numbers[~np.isnan(numbers)])
    if len(different) <= FEW_NUMBERS:
        return True
    are_counted = different[0] in (-1, 0, 1) and bool((np.diff(different) == 1).all())
    return are_counted and len(different) <= min(most, MOST_NUMBERED, len(numbers) // 3)
