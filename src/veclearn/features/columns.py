"""The kinds of column: how each becomes features, and comes back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.tables import dates, values
from veclearn.data.tables.cells import Cells

_TRUTHS = {"1": "true", "y": "true", "t": "true", "0": "false", "n": "false", "f": "false"}


@dataclass
class Quantity:
    """A number, a date or a time: one feature, (value - centre) / scale."""

    name: str
    kind: str  # "number", "integer", "date", "datetime" or "time"
    centre: float = 0.0
    scale: float = 1.0
    unit: str | None = None  # that cells have behind a number; for times, their notation
    last_year: int | None = None  # of the century in which two digits are a year

    @property
    def is_number(self) -> bool:
        return self.kind in ("number", "integer")

    @property
    def group(self) -> str:
        return "numbers" if self.is_number else "times" if self.kind == "time" else "dates"

    def described(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def features(self) -> list[str]:
        return [self.name]

    def to_meta(self) -> dict[str, Any]:
        return dict(vars(self))

    def read(self, cells: Cells, name: str) -> np.ndarray:
        if self.kind == "time":
            return cells.seconds(name, self.unit or "")
        return (
            cells.numbers(name, self.unit) if self.is_number else cells.days(name, self.last_year)
        )

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        return ((self.read(cells, name) - self.centre) / self.scale)[:, None]

    def decode(self, features: np.ndarray) -> pl.Series:
        found = pl.Series(self.name, features[:, 0].astype(float) * self.scale + self.centre)
        if self.kind == "number":
            return found
        if self.kind == "time":
            return pl.Series(self.name, [dates.clock(time, self.unit or "") for time in found])
        if self.kind == "datetime":
            return dates.moments(found.to_numpy()).alias(self.name)
        whole = found.round().cast(pl.Int64, strict=False)
        return whole if self.kind == "integer" else whole.cast(pl.Date, strict=False)


@dataclass
class Vector:
    """A list of numbers in each cell. They share one scale, which keeps their distances."""

    name: str
    length: int
    centre: float = 0.0
    scale: float = 1.0
    kind: str = "vector"
    group = "lists of numbers"

    def described(self) -> str:
        return f"{self.name} ({self.length})"

    def features(self) -> list[str]:
        return [f"{self.name}[{i}]" for i in range(self.length)]

    def to_meta(self) -> dict[str, Any]:
        return dict(vars(self))

    def read(self, cells: Cells, name: str) -> np.ndarray:
        return cells.lists(name, self.length)

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        return (self.read(cells, name) - self.centre) / self.scale

    def decode(self, features: np.ndarray) -> pl.Series:
        found = features.astype(float) * self.scale + self.centre
        return pl.Series(self.name, found).cast(pl.List(pl.Float64))


@dataclass
class Tick:
    """A box that is ticked or left empty: one feature, 1 or 0."""

    name: str
    mark: str
    kind: str = "tick"
    group = "ticks"

    def described(self) -> str:
        return self.name

    def features(self) -> list[str]:
        return [self.name]

    def to_meta(self) -> dict[str, Any]:
        return dict(vars(self))

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        text = values.present(values.as_text(cells[name]), values.MISSING_NUMBER)
        keys = values.category_keys(text).replace(_TRUTHS)
        is_ticked = (keys != "false") | (text == self.mark)
        return is_ticked.fill_null(False).to_numpy().astype(float)[:, None]

    def decode(self, features: np.ndarray) -> pl.Series:
        return pl.Series(self.name, ["", self.mark]).gather((features[:, 0] > 0.5).astype(int))


@dataclass
class Category:
    """One feature for each level. An unseen level is all zeros, and a missing one all NaN."""

    name: str
    # "category"; "boolean" as a frame's type; "exact" where letter case counts; or "code" for
    # digits, whose leading zeros a spreadsheet may have dropped.
    kind: str
    missing: frozenset[str]  # the spellings of a missing cell, in lower case
    levels: list[str] = field(default_factory=list)
    group = "categories"

    def described(self) -> str:
        return f"{self.name} ({len(self.levels)})"

    def to_meta(self) -> dict[str, Any]:
        missing = sorted(self.missing)
        return {"name": self.name, "kind": self.kind, "missing": missing, "levels": self.levels}

    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    def keys(self, text: pl.Series) -> pl.Series:
        if self.kind == "code":
            return text.str.replace(r"^0*(\d+?)(\.0)?$", "$1")
        return text if self.kind == "exact" else values.category_keys(text)

    def places(self, text: pl.Series) -> pl.Series:
        """Each cell's place among the levels, or -1."""
        known, keys = self.keys(pl.Series(self.levels)), self.keys(text)
        if set(known) <= {"true", "false"}:
            keys = keys.replace(_TRUTHS)
        places = keys.replace_strict(known, range(len(known)), default=-1, return_dtype=pl.Int32)
        return places.fill_null(-1)

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        text = values.present(values.as_text(cells[name]), self.missing)
        places = self.places(text).to_numpy()
        features = (places[:, None] == np.arange(len(self.levels))).astype(float)
        features[text.is_null().to_numpy()] = np.nan
        return features

    def decode(self, features: np.ndarray) -> pl.Series:
        found = pl.Series(self.name, self.levels).gather(features.argmax(axis=1))
        return found == "true" if self.kind == "boolean" else found


Column = Quantity | Vector | Tick | Category


def places_of(columns: Sequence[Column]) -> list[slice]:
    """Each column's features in a row."""
    edges = accumulate((len(column.features()) for column in columns), initial=0)
    return [slice(start, stop) for start, stop in pairwise(edges)]


def column_from_meta(meta: dict[str, Any]) -> Column:
    if "levels" in meta:
        return Category(meta["name"], meta["kind"], frozenset(meta["missing"]), meta["levels"])
    if meta["kind"] == "tick":
        return Tick(**meta)
    if not meta["scale"] > 0:
        raise ValueError(f"the column {meta['name']} has no scale")
    return Vector(**meta) if meta["kind"] == "vector" else Quantity(**meta)
