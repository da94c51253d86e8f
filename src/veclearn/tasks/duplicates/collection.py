"""What the search for copies asks of texts, rows, images and vectors."""

from typing import Protocol

import numpy as np
import polars as pl

EMPTY = -1
ALMOST = 0.999  # the highest similarity of items that are not the same


class Collection(Protocol):
    firsts: np.ndarray  # for each item, the first with the very same content, or EMPTY

    def candidates(self) -> np.ndarray:
        """(pairs, 2) of `distinct` items that are worth comparing."""

    def similarities(self, pairs: np.ndarray) -> np.ndarray:
        """Up to 1 for the pairs that are copies, and 0 for the others."""

    def merits(self, rows: np.ndarray) -> list[np.ndarray]:
        """Reasons to keep each of these items, the weightiest first. Higher is better."""


def first_of_equals(keys: pl.Series) -> np.ndarray:
    """For each key, the place of its first occurrence. A null stands for an empty item."""
    frame = keys.alias("key").to_frame().with_row_index()
    first = pl.col("index").first().over("key").cast(pl.Int64)
    found = frame.select(pl.when(pl.col("key").is_not_null()).then(first).otherwise(EMPTY))
    return found.to_series().to_numpy().copy()


def distinct(firsts: np.ndarray) -> np.ndarray:
    """One item for each content, so that a million equal ones cost no more than one."""
    return np.flatnonzero(firsts == np.arange(len(firsts)))
