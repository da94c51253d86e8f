"""The kinds of column: how each becomes features, and comes back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells

_TRUTHS = {"1": "true", "y": "true", "t": "true", "0": "false", "n": "false", "f": "false"}


@dataclass
class Quantity:
    """A number or a date: one feature, (value - centre) / scale."""

    name: str
    kind: str  # "number", "integer", "date" or "datetime"
    centre: float = 0.0
    scale: float = 1.0

    @property
    def is_date(self) -> bool:
        return self.kind in ("date", "datetime")

    def features(self) -> list[str]:
        return [self.name]

    def to_meta(self) -> dict[str, Any]:
        return {"name": self.name, "kind": self.kind, "centre": self.centre, "scale": self.scale}

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        found = cells.days(name) if self.is_date else cells.numbers(name)
        return ((found - self.centre) / self.scale)[:, None]

    def decode(self, features: np.ndarray) -> pl.Series:
        found = pl.Series(self.name, features[:, 0].astype(float) * self.scale + self.centre)
        if self.kind == "number":
            return found
        if self.kind == "datetime":
            milliseconds = (found * values.MICROSECONDS_A_DAY / 1000).round()
            return (milliseconds * 1000).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
        whole = found.round().cast(pl.Int64, strict=False)
        return whole if self.kind == "integer" else whole.cast(pl.Date, strict=False)


@dataclass
class Category:
    """One feature for each level. An unseen level is all zeros, and a missing one all NaN."""

    name: str
    kind: str  # "category", "boolean" (as a frame's type), or "exact" where letter case counts
    missing: frozenset[str]  # the spellings of a missing cell, in lower case
    levels: list[str] = field(default_factory=list)

    def to_meta(self) -> dict[str, Any]:
        missing = sorted(self.missing)
        return {"name": self.name, "kind": self.kind, "missing": missing, "levels": self.levels}

    def features(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    def keys(self, text: pl.Series) -> pl.Series:
        return text if self.kind == "exact" else values.category_keys(text)

    def encode(self, cells: Cells, name: str) -> np.ndarray:
        text = values.present(values.as_text(cells[name]), self.missing)
        known, keys = self.keys(pl.Series(self.levels)), self.keys(text)
        if set(known) <= {"true", "false"}:
            keys = keys.replace(_TRUTHS)
        places = keys.replace_strict(known, range(len(known)), default=-1, return_dtype=pl.Int32)
        features = (places.fill_null(-1).to_numpy()[:, None] == np.arange(len(known))).astype(float)
        features[text.is_null().to_numpy()] = np.nan
        return features

    def decode(self, features: np.ndarray) -> pl.Series:
        found = pl.Series(self.name, self.levels).gather(features.argmax(axis=1))
        return found == "true" if self.kind == "boolean" else found


Column = Quantity | Category


def column_from_meta(meta: dict[str, Any]) -> Column:
    if meta["kind"] in ("category", "boolean", "exact"):
        return Category(meta["name"], meta["kind"], frozenset(meta["missing"]), meta["levels"])
    if not meta["scale"] > 0:
        raise ValueError(f"the column {meta['name']} has no scale")
    return Quantity(meta["name"], meta["kind"], float(meta["centre"]), float(meta["scale"]))
