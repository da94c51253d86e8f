"""What every kind of preprocessing has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from veclearn.data.open import open_rows
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Source

if TYPE_CHECKING:
    import polars as pl  # which an array's codes do without


@dataclass(frozen=True)
class ColumnChoice:
    columns: Sequence[str] | None = None
    drop: Sequence[str] | None = None
    categories: Sequence[str] | None = None


class Features:
    """From a source to rows of `width` numbers, and back."""

    kind: ClassVar[str]
    width: int
    image_shape: tuple[int, int, int] | None = None  # height, width and channels, for pixels

    def open(self, data: Any, reading: Reading) -> Source:
        return open_rows(data, reading)

    def chunks(self, source: Source, n_threads: int) -> Iterator[Chunk]:
        raise NotImplementedError

    def decode(self, values: np.ndarray) -> Any:
        """Rows of numbers in the input's own form and units: a frame or an array."""
        raise NotImplementedError

    def decode_table(self, values: np.ndarray) -> pl.DataFrame:
        """As `decode`, as a table."""
        import polars as pl

        return pl.DataFrame(self.decode(values), self.feature_names(), orient="row")

    def keeping_whole(self) -> Self:
        """These features, decoding whole numbers as whole even where scikit-learn would not."""
        return self

    def decode_images(self, values: np.ndarray) -> np.ndarray:
        """As `decode`, as (images, height, width, channels), if there is an `image_shape`."""
        raise NotImplementedError

    def feature_names(self) -> list[str]:
        return [f"x{i}" for i in range(self.width)]

    def column_names(self) -> list[str]:
        """The input column behind each feature."""
        return self.feature_names()

    def units(self) -> dict[str, tuple[float, float]]:
        """The centre and scale of each feature that is a table's column of numbers."""
        return {}

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        """Rows as float64, with their numbers in the input's units."""
        return values.astype(float)

    def categories(self) -> list[slice]:
        """The features of each column that has one for each level."""
        return []

    def levels(self) -> list[list[str]]:
        """Those columns' levels."""
        return []

    def with_levels_of(self, source: Source) -> tuple[Self, np.ndarray]:
        """With its new categories after ours, and the places that our features then have."""
        return self, np.arange(self.width)

    def is_bounded(self, sample: np.ndarray) -> bool:
        """Whether features are pixels that stop at 0 and 1: wide rows with much black or white.

        Restorations are then clipped. Values that are only scaled to that range meet its ends twice
        in a column, so a twentieth of them there shows a real limit. Narrow rows are taken to be a
        table's, since even a 6 x 6 image is wider.
        """
        inside = np.nanmin(sample) >= 0 and np.nanmax(sample) <= 1
        return bool(inside and self.width > 32 and np.mean((sample == 0) | (sample == 1)) > 0.05)

    def roles(self) -> ColumnRoles:
        return ColumnRoles()

    def input_names(self) -> list[str] | None:
        """All the columns of the input, if they have names."""
        return None

    def input_width(self) -> int:
        return self.width

    def facts(self) -> dict[str, list[str]]:
        """What was done with the input."""
        return {}

    def to_meta(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        raise NotImplementedError
