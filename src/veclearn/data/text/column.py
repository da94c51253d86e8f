"""Texts that are a column of a table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Self

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Source, find_column, match_column
from veclearn.data.tables import values
from veclearn.data.tables.table import Table
from veclearn.data.text.source import Batch, Block, Texts, batched
from veclearn.errors import InputError, listed


class TextColumn(Texts):
    def __init__(self, table: Table) -> None:
        super().__init__(table.name, table.reading, table.files)
        self.table, self.remarks = table, table.remarks
        self.text_column = self._chosen()

    def _chosen(self) -> str:
        names, before = self.table.names, self.reading.settled.text_column
        if self.reading.text_column:
            return find_column(self.reading.text_column, names, self.name)
        if before and (same := match_column(before, names)):
            return same
        # A lone column of another name holds the texts, unless it stood beside them at the fit.
        if len(names) == 1 and not (
            before and match_column(names[0], self.reading.settled.columns)
        ):
            return names[0]
        cause = f"has no column {before!r}" if before else "is a table, and this is a text model"
        raise InputError(
            f"{self.name} {cause}. Name the column of texts with --text-column "
            f"({listed(names, 12)}); for the other columns, fit pca or autoencoder."
        )

    def reread(self, reading: Reading) -> Self:
        return type(self)(self.table.reread(reading))

    def settled(self) -> Settled:
        return replace(self.table.settled(), text_column=self.text_column)

    def batches(self) -> Iterator[Batch]:
        for cells in self.table:
            column = cells[self.text_column]
            if column.dtype == pl.List(pl.String):
                texts = column.list.drop_nulls().fill_null([])
            else:
                texts = values.as_text(column).fill_null("")
            yield texts.to_list(), self.table.items_of(cells)

    def blocks(self) -> Iterator[Block]:
        """A table's chunks go by their cells, and can hold any amount of text."""
        for texts, items in self.batches():
            done = 0
            for batch in batched(texts):
                yield batch, None if items is None else items.slice(done, len(batch))
                done += len(batch)

    def hold(self) -> None:
        """A table can be read again."""

    def items(self) -> pl.Series | None:
        return self.table.items()

    def count(self) -> int:
        return self.table.count()

    def texts_of(self, rows: np.ndarray) -> list[str]:
        return values.as_text(self.details_of(rows)[self.text_column]).fill_null("").to_list()

    def details(self) -> pl.DataFrame:
        return self.table.details()

    def details_of(self, rows: np.ndarray) -> pl.DataFrame:
        return self.table.details_of(rows)

    def first_details(self) -> pl.DataFrame:
        return self.table.first_details()

    def detail_names(self) -> list[str]:
        return [self.text_column, *(name for name in self.table.names if name != self.text_column)]

    def column(self, name: str) -> pl.Series:
        return self.table.column(name)

    def numbers(self, name: str) -> np.ndarray | None:
        return self.table.numbers(name)


def table_of(source: Source) -> Table | None:
    """The table whose rows the items are, if any."""
    if isinstance(source, TextColumn):
        return source.table
    return source if isinstance(source, Table) else None
