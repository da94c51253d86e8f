"""What tables, arrays and images have in common, as inputs and as a model's preprocessing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from veclearn.errors import InputError

CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Reading:
    """Answers for a file that is ambiguous. None leaves the question to its content."""

    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy" or "mdy"
    header: bool | None = None


@dataclass(frozen=True)
class Chunk:
    """Some rows as numbers, with NaN for missing cells."""

    values: Any  # (rows, features): a float array, or a sparse matrix for sparse input
    items: pl.Series | None = None  # None where rows go by their numbers


class Source:
    """An input that can be read more than once."""

    noun: ClassVar[str]
    name: str
    remarks: Sequence[str] = ()  # for `fit` to pass on

    def count(self) -> int:
        return len(self.details())

    def details(self) -> pl.DataFrame:
        """What is known about each row, for display, colours and labels."""
        return pl.DataFrame()

    def column(self, name: str) -> pl.Series:
        details = self.details()
        return details[find_column(name, details.columns, self.name)]

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray] | None:
        """8-bit previews of some rows, if they are images."""
        return None


class Features:
    """A model's preprocessing: from a source to rows of numbers, and back."""

    kind: ClassVar[str]
    width: int

    def chunks(self, source: Source) -> Iterator[Chunk]:
        raise NotImplementedError

    def decode(self, values: np.ndarray) -> Any:
        """Rows of numbers in the input's own form and units."""
        raise NotImplementedError

    def feature_names(self) -> list[str]:
        return [f"x{i}" for i in range(self.width)]

    def column_names(self) -> list[str]:
        """The input column behind each feature."""
        return self.feature_names()

    def summary(self) -> list[str]:
        """What was done with the input, in a few lines."""
        return []

    def to_meta(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        return cls(**meta)


def plain_name(name: str) -> str:
    """A column's name without its letter case, spaces and underscores."""
    import unicodedata

    return "".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def match_column(name: str, names: list[str]) -> str | None:
    if name in names:
        return name
    alike = [other for other in names if plain_name(other) == plain_name(name)]
    return alike[0] if len(alike) == 1 else None


def find_column(name: str, names: list[str], where: str) -> str:
    if (found := match_column(name, names)) is None:
        listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
        raise InputError(
            f"{where} has no column {name!r}. "
            + (f"Its columns are: {listed}." if names else "Give a table that has it.")
        )
    return found
