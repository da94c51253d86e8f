"""What texts, tables, arrays and images have in common."""

from __future__ import annotations

import copy
import os
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from veclearn.data.reading import Reading, Settled
from veclearn.errors import InputError, listed
from veclearn.paths import PathLike, identity

if TYPE_CHECKING:
    import polars as pl  # which word queries do without

CELLS_AT_ONCE = 2**21
SAMPLED_ROWS = 1000
# What a model reads. "rows" are a table's, an array's, or images.
Reads = Literal["texts", "rows", "images"]


@dataclass(frozen=True)
class Chunk:
    """Some items as numbers: their features, with NaN for missing cells, or their codes."""

    values: Any  # (items, numbers): a float array, or a sparse matrix for sparse input
    items: pl.Series | None = None  # None leaves their names to the source
    usable: np.ndarray | None = None  # None if every item has something to go by
    total: int | None = None  # of items in the source, if a slow model has counted them
    pretrained: np.ndarray | None = None  # the codes before adapting, if the model adapts any
    is_checked: bool = False  # whether the values are known to be finite


@dataclass(frozen=True)
class ColumnRoles:
    """What a model did with the columns of its input."""

    trained: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()  # at the user's wish


class Source:
    """Items with names and details, which can be read more than once."""

    noun: str
    has_pictures = False
    has_columns = False  # whether it is a `Table`, which can be asked without importing Polars
    are_files = False  # whether the items are images or documents that go by their files' names
    is_decoded = True  # from text or image files, so that reading it again is slow

    def __init__(self, name: str, reading: Reading, files: Sequence[PathLike] = ()) -> None:
        self.name, self.reading, self.files = name, reading, files
        self.paths = files  # as they were named, so with folders
        self.remarks: list[str] = []  # on what was skipped or assumed, for the user

    def reread(self, reading: Reading) -> Self:
        """The same input, with more known about how to read it."""
        other = copy.copy(self)
        other.reading = reading.over(self.reading)
        return other

    def settled(self) -> Settled:
        """What reading it has shown, for a model to keep."""
        return Settled()

    def hold(self) -> None:
        """Keep in memory what may be impossible to read again, as details will be asked for."""

    def count(self) -> int:
        raise NotImplementedError

    def items(self) -> pl.Series | None:
        """Each item's name, or None if items go by their numbers from 0."""
        return None if self.reading.id is None else self.column(self.reading.id)

    def pandas_index(self) -> Any:
        """That of the frame or series which the items came in, if any."""
        return None

    def details(self) -> pl.DataFrame:
        """What is known about each item, for display, colours and labels."""
        import polars as pl

        return pl.DataFrame()

    def details_of(self, rows: np.ndarray) -> pl.DataFrame:
        details = self.details()
        return details[rows] if details.width else details

    def first_details(self) -> pl.DataFrame:
        """Enough to tell what the columns hold."""
        return self.details().head(SAMPLED_ROWS)

    def detail_names(self) -> list[str]:
        return self.details().columns

    def column(self, name: str) -> pl.Series:
        details = self.details()
        return details[find_column(name, details.columns, self.name)]

    def numbers(self, name: str) -> np.ndarray | None:
        """A column of details as numbers, if it holds numbers."""
        column = self.column(name)
        return column.cast(float).to_numpy() if column.dtype.is_numeric() else None

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray] | None:
        """8-bit previews of some items, if they are images."""
        return None

    def item_files(self) -> Sequence[PathLike] | None:
        """Each item's file, if the items are files or their pages."""
        return None

    def rows_of(self, file: PathLike) -> list[int]:
        """The items that are this very file, under any name."""
        return self._rows_by_file.get(identity(file), []) if os.path.isfile(file) else []

    @cached_property
    def _rows_by_file(self) -> dict[tuple[int, int], list[int]]:
        rows: dict[tuple[int, int], list[int]] = {}
        for row, file in enumerate(self.item_files() or []):
            rows.setdefault(identity(file), []).append(row)
        return rows

    def only(self, rows: np.ndarray) -> Source:
        """Some of the texts or images, in their order."""
        raise NotImplementedError

    def original(self) -> Source:
        """The same items with their pixels or numbers, which an index leaves in their files."""
        return self

    def native(self) -> Any:
        """The items as another library would take them: a frame, an array or a list of texts."""
        raise InputError(
            f"{self.name} is {self.noun}, which only veclearn's own models read. Give an array."
        )


def nonzero_rows(codes: np.ndarray) -> np.ndarray:
    return np.asarray(codes.any(axis=1))


def plain_name(name: str) -> str:
    """A column's name without its letter case, spaces and underscores."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def match_column(name: str, names: Sequence[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if plain_name(other) == plain_name(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, names: Sequence[str], where: str) -> str:
    if (found := match_column(name, names)) is None:
        remedy = f"Its columns are: {listed(names, 20)}." if names else "Give a table that has it."
        raise InputError(f"{where} has no column {name!r}. {remedy}")
    return found


def find_columns(wanted: Sequence[str] | None, names: Sequence[str], where: str) -> list[str]:
    """The columns that an option lists, one at a time or with commas between them."""
    if wanted is None:
        return []
    found = []
    for entry in [wanted] if isinstance(wanted, str) else map(str, wanted):
        parts = [entry] if match_column(entry, names) else entry.split(",")
        found += [find_column(part, names, where) for part in parts]
    return found
