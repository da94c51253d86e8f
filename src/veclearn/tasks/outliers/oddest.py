"""The oddest items of an input, for people to look at."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from veclearn.data.source import Source, match_column
from veclearn.data.tables.table import Table
from veclearn.data.text.source import Texts

_SHOWN_CHARACTERS = 200


@dataclass
class Tally:
    """The oddest items among frames that pass by, each with its `row`, and the counts."""

    n: int
    oddest: pl.DataFrame = field(default_factory=pl.DataFrame)
    seen: int = 0
    flagged: int = 0

    def add(self, frame: pl.DataFrame) -> pl.DataFrame:
        numbered = frame.with_row_index("row", self.seen)
        both = pl.concat([self.oddest, numbered]) if self.seen else numbered
        self.oddest = both.sort(
            "score", descending=True, nulls_last=True, maintain_order=True
        ).head(self.n)
        self.seen += len(frame)
        self.flagged += int(frame["outlier"].sum())
        return frame


def with_details(oddest: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Each item with its `text`, or with the `values` of the columns that are blamed."""
    rows, shown = oddest["row"].to_numpy().astype(np.int64), oddest.drop("row")
    if isinstance(source, Texts):
        texts = [" ".join(text[:_SHOWN_CHARACTERS].split()) for text in source.texts_of(rows)]
        return shown.with_columns(text=pl.Series(texts, dtype=pl.String))
    if not (isinstance(source, Table) and "columns" in shown.columns):
        return shown
    blamed = zip(shown["columns"], source.details_of(rows).to_dicts(), strict=True)
    values = [_values(columns or "", cells) for columns, cells in blamed]
    return shown.with_columns(values=pl.Series(values, dtype=pl.String))


def _values(columns: str, cells: dict[str, object]) -> str | None:
    names = [match_column(name, list(cells)) for name in columns.split(", ") if name]
    found = [str(cells[name]) for name in names if name]
    return "; ".join(found) if found and len(found) == len(names) else None
