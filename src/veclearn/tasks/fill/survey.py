"""One pass over the table to be filled: its gaps, its spellings and a sample of its rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.source import CELLS_AT_ONCE
from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.table import Table
from veclearn.errors import InputError
from veclearn.features.base import Features
from veclearn.features.columns import Column, Quantity, Vector
from veclearn.features.table import TableFeatures, encoded, in_slices
from veclearn.progress import Callback, Progress

_MOST_SAMPLED = 2**14  # rows
# About so many of a column's cells show how it is spelled. They come from all of it, since a
# spelling that cannot be imitated is copied from the nearest example.
_EXAMPLES = 1000


def columns_in(table: Table, features: Features) -> list[Column]:
    """The model's columns under the table's names for them, and in their own units."""
    if not isinstance(features, TableFeatures):
        names = [name for name in table.names if name != table.id_column]
        if len(names) != features.width:
            raise InputError(
                f"{table.name} has {len(names)} columns, and the model was fitted on "
                f"{features.width}. Give the same columns."
            )
        return [Quantity(name, "number") for name in names]
    return [
        replace(column, centre=0.0, scale=1.0) if isinstance(column, Quantity | Vector) else column
        for column in features.columns_in(table)
    ]


def _count_empty(cells: pl.Series) -> int:
    return (
        cells if cells.dtype.is_nested() else values.present(values.as_text(cells))
    ).null_count()


@dataclass
class Survey:
    marks: list[float]  # the numbers that the user says are missing cells
    n_rows: int
    sample: np.ndarray  # of rows as features, in random order
    empty: dict[str, int]  # by column, also those that the model lacks
    examples: dict[str, pl.Series]  # some cells of each column that are not empty
    fractional: set[str]  # the columns with a number that is not whole
    # For the columns that the model lacks and that JSON or a spreadsheet holds as numbers.
    number_types: dict[str, type[pl.DataType]]
    list_types: dict[str, pl.DataType]  # which a stretch of JSON without the field does not show

    @classmethod
    def of(cls, table: Table, columns: list[Column], report: Callback) -> Self:
        width = sum(len(column.features()) for column in columns)
        marks = values.marked_numbers(table.reading.missing_marks())
        found = cls(marks, 0, np.empty((0, width)), {}, {}, set(), {}, {})
        size, rng, lots = sample_size(width), np.random.default_rng(0), np.empty(0)
        for cells in in_slices(table, width):
            rows = found._add(cells, columns)
            lots = np.append(lots, rng.random(len(rows)))
            kept = np.argsort(lots)[:size]
            found.sample, lots = np.concatenate([found.sample, rows])[kept], lots[kept]
            report(Progress("surveying", found.n_rows, unit="rows"))
        return found

    def _add(self, cells: Cells, columns: list[Column]) -> np.ndarray:
        for name, dtype in cells.frame.schema.items():
            if dtype == pl.List:
                self.list_types[name] = dtype
            if name not in self.empty:  # in JSON a column can begin anywhere
                self.empty[name] = self.n_rows
                if cells.typed is not None:
                    self.number_types[name] = pl.Int64
        self.n_rows += len(cells.frame)
        parts = encoded(cells, columns)
        for column, part in zip(columns, parts, strict=True):
            name, is_empty = column.name, np.isnan(part[:, 0])
            self.empty[name] += int(is_empty.sum())
            if (part[~is_empty] % 1).any():
                self.fractional.add(name)
            before = self.examples.get(name, pl.Series(name, [], pl.String))
            step = 1 + (self.n_rows - self.empty[name]) // _EXAMPLES
            more = cells[name].gather(np.flatnonzero(~is_empty)[::step])
            self.examples[name] = pl.concat([before, values.as_text(more).str.strip_chars()])
        for name in self.empty.keys() - {column.name for column in columns}:
            self.empty[name] += _count_empty(cells[name])
            self._check_type(cells, name)
        return np.hstack(parts)

    def _check_type(self, cells: Cells, name: str) -> None:
        if name not in self.number_types:
            return
        if (cells.untyped(name).str.len_bytes() > 0).any():
            del self.number_types[name]
        elif values.as_text(cells[name]).str.contains(r"[^-\d]|\d{19}").any():
            self.number_types[name] = pl.Float64


def sample_size(width: int) -> int:
    return int(np.clip(CELLS_AT_ONCE // 2 // width, 2048, _MOST_SAMPLED))
