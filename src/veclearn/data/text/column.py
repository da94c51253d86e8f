"""Texts that are a column of a table."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Source, find_column, match_column
from veclearn.data.tables import values
from veclearn.data.tables.table import Table
from veclearn.data.text.source import CHARACTERS_AT_ONCE, Batch, Block, Text, Texts
from veclearn.errors import InputError, listed


class TextColumn(Texts):
    def __init__(self, table: Table) -> None:
        super().__init__(table.name, table.reading, table.files)
        self.table, self.remarks = table, table.remarks
        for part in table.parts:
            part.origin.has_texts = True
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
        return ((texts.to_list(), items) for texts, items in self._chunks())

    def _chunks(self) -> Iterator[tuple[pl.Series, pl.Series | None]]:
        for cells in self.table:
            column = cells[self.text_column]
            if column.dtype == pl.List(pl.String):
                texts = column.list.drop_nulls().fill_null([])
            else:
                texts = values.as_text(column).fill_null("")
            yield texts, self.table.items_of(cells)

    def blocks(self) -> Iterator[Block]:
        """A table's chunks go by their cells, and can hold any amount of text."""
        for texts, items in self._chunks():
            sizes = texts.str.len_bytes() if texts.dtype == pl.String else texts.list.len()
            parts = (sizes.cast(pl.Int64) + 1).cum_sum().to_numpy() // CHARACTERS_AT_ONCE
            edges = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(texts)]
            for start, stop in itertools.pairwise(edges):
                yield _as_block(texts[start:stop]), None if items is None else items[start:stop]

    def hold(self) -> None:
        """A table can be read again."""

    def items(self) -> pl.Series | None:
        return self.table.items()

    def pandas_index(self) -> Any:
        return self.table.pandas_index()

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


def _as_block(texts: pl.Series) -> bytes | list[Text]:
    """As lines if they can be, which spares a string for each."""
    if texts.dtype != pl.String or texts.str.contains("\n", literal=True).any():
        return texts.to_list()
    return bytes(pl.concat([texts, pl.Series([""])]).str.join("\n").cast(pl.Binary).item())


def table_of(source: Source) -> Table | None:
    """The table whose rows the items are, if any."""
    if isinstance(source, TextColumn):
        return source.table
    return source if isinstance(source, Table) else None
