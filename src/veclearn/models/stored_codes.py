"""Codes that were made earlier, by us or by another tool, as an `Embedder`."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.arrays import Array, dense
from veclearn.data.matching import Listing, join_codes
from veclearn.data.open import is_text_folder, open_rows, open_texts
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source, match_column, nonzero_rows
from veclearn.data.tables.table import Table
from veclearn.errors import InputError, listed
from veclearn.features.columns import Quantity
from veclearn.features.table import ColumnChoice, TableFeatures
from veclearn.neighbours import Metric
from veclearn.paths import is_path, suffix

_NUMBERED = re.compile(r"(?i)\s*code[_ ](\d+)")
_DENSE = 8  # numbers in a code, from which all being zero is no chance


class StoredCodes:
    """An INPUT beside them supplies names and details. It is joined by name if they have names."""

    noun = "a file of codes"
    reads: Reads = "rows"
    metric: Metric = "euclidean"

    def __init__(self, codes: Any) -> None:
        self.source = open_rows(codes, Reading())
        self.columns: list[str] = []  # that hold the codes
        self.key: str | None = None  # the column that names the items

    def _read(self, source: Source) -> np.ndarray:
        if isinstance(source, Table):
            self._choose_columns(source)
            chunks = [np.column_stack([c.numbers(name) for name in self.columns]) for c in source]
            codes = np.concatenate(chunks)
        elif isinstance(source, Array):
            codes = dense(source.values)
        else:
            raise InputError(
                f"{source.name} is {source.noun}, not codes. Make codes with `veclearn embed`."
            )
        if not (finite := np.isfinite(codes).all(axis=1)).all():
            raise InputError(
                f"{source.name}, row {int(finite.argmin())}: a code is missing or infinite. "
                "Remove the row."
            )
        return codes if codes.dtype.kind == "f" else codes.astype(float)

    def _choose_columns(self, table: Table) -> None:
        """Ours are `code_0` and so on. In another tool's table, they are its columns of numbers."""
        self.key = match_column("item", table.names)
        numbered = {int(m[1]): name for name in table.names if (m := _NUMBERED.fullmatch(name))}
        if numbered:
            self.columns = [numbered[number] for number in sorted(numbered)]
            return
        choice = ColumnChoice(drop=[self.key] if self.key else None)
        features, _ = TableFeatures.fit(table, choice, scale=False)
        self.columns = [c.name for c in features.columns if isinstance(c, Quantity) and c.is_number]
        if 2 * len(self.columns) < len(features.columns):
            raise InputError(
                f"{table.name} is not a model, and most of its columns are not codes. "
                "Fit a model on it, or make codes with `veclearn embed`."
            )
        ids = [name for name, reason in features.left_out.items() if reason == "identifier"]
        self.key = self.key or next(iter(ids), None)

    def codes(self) -> np.ndarray:
        return self._read(self.source)

    def items(self) -> pl.Series | None:
        """The `item` column, as `embed` writes it."""
        item = match_column("item", self.source.names) if isinstance(self.source, Table) else None
        return self.source.column(item) if item else None

    def open(self, data: Any, reading: Reading) -> Source:
        if data is None:
            self.source = self.source.reread(reading)
            return _Codes(self, reading)
        if reading.text_column or is_text_folder(data) or self._has_a_line_for_each(data, reading):
            return open_texts(data, reading)
        return open_rows(data, reading)

    def _has_a_line_for_each(self, data: Any, reading: Reading) -> bool:
        """A .txt file can hold texts or a table, and only the number of codes tells which."""
        if not is_path(data):
            return isinstance(data, list) and isinstance(data[0], str) and not suffix(data[0])
        plain = suffix(data) in (".txt", ".md")
        return plain and open_texts(data, Reading(reading.encoding)).count() == self.source.count()

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        codes, names = self.codes(), None
        if isinstance(self.source, Table):
            others = [n for n in self.source.names if n not in self.columns and n.lower() != "item"]
            if others:
                source.remarks.append(f"In {self.source.name}, not codes: {listed(others, 8)}.")
        if not isinstance(source, _Codes):
            order, names = join_codes(self._listing(len(codes)), source)
            codes = codes if order is None else codes[order]
        yield Chunk(codes, names, _usable(codes))

    def _listing(self, count: int) -> Listing:
        if not isinstance(self.source, Table) or self.key is None:
            return Listing.unnamed(self.source.name, count)
        return Listing.of(self.source, self.key, skipped=self.columns)

    def roles(self) -> ColumnRoles:
        return ColumnRoles(tuple(self.columns))

    def facts(self) -> dict[str, Any]:
        items, dim = self.codes().shape
        return {"kind": "codes", "items": items, "dim": dim}


class _Codes(Source):
    """A file of codes as its own input."""

    noun = "codes"

    def __init__(self, stored: StoredCodes, reading: Reading) -> None:
        super().__init__(stored.source.name, reading, stored.source.files)
        self.stored = stored

    def count(self) -> int:
        return self.stored.source.count()

    def items(self) -> pl.Series | None:
        return self.stored.source.items() if self.reading.id else self.stored.items()

    def details(self) -> pl.DataFrame:
        """Without names, the codes themselves are what tells the items apart."""
        details = self.stored.source.details()
        if self.stored.key is None:
            return details
        return details.drop(*self.stored.columns, "item", strict=False)

    def numbers(self, name: str) -> np.ndarray | None:
        return self.stored.source.numbers(name)


def _usable(codes: np.ndarray) -> np.ndarray | None:
    """Among codes that have no zeros, one of only zeros is a text with no known word."""
    if codes.shape[1] < _DENSE:
        return None
    usable = nonzero_rows(codes)
    sample = codes[np.flatnonzero(usable)[:1000]]
    return usable if np.count_nonzero(sample) > 0.99 * sample.size else None
