"""Codes that were made earlier, by us or by another tool, as an `Embedder`."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.arrays import Array, dense
from veclearn.data.matching import Listing, index_of, join_by_index, join_codes
from veclearn.data.open import is_text_folder, open_rows, open_texts
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source, match_column, nonzero_rows
from veclearn.data.tables.table import Table
from veclearn.errors import InputError, listed
from veclearn.features.columns import Quantity, Vector
from veclearn.features.guess import is_index_name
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
        self._code_columns: list[Quantity | Vector] = []
        self._keys: list[str] = []  # the columns that could name the items, the likeliest first
        self._whole_columns: list[str] = []  # which name the items if the input has them too
        self._id: str | None = None

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self._code_columns]

    @property
    def key(self) -> str | None:
        return next(iter(self._keys), None)

    def _read(self, source: Source) -> np.ndarray:
        if isinstance(source, Table):
            self._choose_columns(source)
            chunks = [
                np.column_stack([c.read(cells, c.name) for c in self._code_columns])
                for cells in source
            ]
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
        named = (match_column(name, table.names) for name in filter(None, [self._id, "item"]))
        self._keys = [name for name in named if name]
        numbered = {int(m[1]): name for name in table.names if (m := _NUMBERED.fullmatch(name))}
        if numbered:
            self._code_columns = [Quantity(numbered[n], "number") for n in sorted(numbered)]
            return
        features, _ = TableFeatures.fit(table, ColumnChoice(drop=self._keys), scale=False)
        vectors = [c for c in features.columns if isinstance(c, Vector)]
        numbers = [c for c in features.columns if isinstance(c, Quantity) and c.is_number]
        if len(vectors) > 1 or (not vectors and 2 * len(numbers) < len(features.columns)):
            raise InputError(
                f"{table.name} is not a model, and most of its columns are not codes. "
                "Fit a model on it, or make codes with `veclearn embed`."
            )
        # Beside fractions, whole numbers are ids, years or classes.
        whole = {
            c.name
            for c in numbers
            if not np.nan_to_num(table.first.numbers(c.name, c.unit) % 1).any()
        }
        whole = whole if vectors or 2 * len(whole) < len(numbers) else set()
        self._code_columns = [*vectors] or [c for c in numbers if c.name not in whole]
        self._keys += [name for name, why in features.left_out.items() if why == "identifier"]
        self._whole_columns = [name for name in table.names if name in whole]

    def codes(self) -> np.ndarray:
        return self._read(self.source)

    def items(self) -> pl.Series | None:
        """The `item` column, as `embed` writes it."""
        item = match_column("item", self.source.names) if isinstance(self.source, Table) else None
        return self.source.column(item) if item else None

    def open(self, data: Any, reading: Reading) -> Source:
        self._id = reading.id
        if data is None:
            self.source = self.source.reread(reading)
            return _Codes(self, reading)
        is_text = reading.text_column or reading.unit or is_text_folder(data)
        if is_text or self._has_a_line_for_each(data, reading):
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
            known = {*self.columns, "item"}
            others = [n for n in self.source.names if n not in known and n.lower() not in known]
            if others:
                source.remarks.append(f"In {self.source.name}, not codes: {listed(others, 8)}.")
        if not isinstance(source, _Codes):
            order, names = self._join(source, len(codes))
            codes = codes if order is None else codes[order]
        source.remarks += [r for r in self.source.remarks if r not in source.remarks]
        yield Chunk(codes, names, _usable(codes))

    def _join(self, source: Source, count: int) -> tuple[np.ndarray | None, pl.Series | None]:
        table = self.source
        if not isinstance(table, Table):
            return join_codes(Listing.unnamed(table.name, count), source)
        unique = [n for n in self._whole_columns if table.column(n).is_unique().all()]
        shared = [n for n in self._keys + unique if match_column(n, source.detail_names())]
        named = [n for n in self._keys if n.lower() == "item"]
        key = next(iter(named + sorted(shared, key=is_index_name) + self._keys), None)
        if key is not None:
            return join_codes(Listing.of(table, key, skipped=self.columns), source)
        if (index := index_of(table)) is None:
            return join_codes(Listing.unnamed(table.name, count), source)
        return join_by_index(index, table.name, source)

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
