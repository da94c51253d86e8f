"""Sources whose items come from a snapshot."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import polars as pl

from veclearn.data.open import open_rows
from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Source
from veclearn.data.stored.snapshot import Snapshot
from veclearn.data.text.documents import document_details
from veclearn.data.text.source import Batch, Texts
from veclearn.errors import InputError
from veclearn.paths import PathLike


def open_snapshot(snapshot: Snapshot, name: str, reading: Reading) -> Source:
    """`name` is the index's."""
    if snapshot.form["holds"] == "table":
        from veclearn.data.stored.table import open_stored_table

        return open_stored_table(snapshot, name, reading)
    kind = StoredTexts if snapshot.form["holds"] == "texts" else StoredItems
    return kind(snapshot, name, reading)


class StoredItems(Source):
    """Images or an array's rows, by their names and details."""

    def __init__(self, snapshot: Snapshot, name: str, reading: Reading) -> None:
        super().__init__(name, reading, snapshot.paths)
        self.snapshot, self.noun = snapshot, snapshot.form["noun"]
        self.has_pictures = snapshot.form["has_pictures"]
        self.are_files = len(snapshot.item_files) > 0

    @cached_property
    def _names(self) -> pl.Series:
        return self.snapshot.all_names()

    def settled(self) -> Settled:
        return self.snapshot.settled()

    def count(self) -> int:
        return len(self.snapshot)

    def items(self) -> pl.Series | None:
        return self._names if self.reading.id is None else self.column(self.reading.id)

    def details(self) -> pl.DataFrame:
        return self.snapshot.rows.whole()

    def details_of(self, rows: np.ndarray) -> pl.DataFrame:
        return self.snapshot.rows.take(rows)

    def detail_names(self) -> list[str]:
        return self.details_of(np.arange(1)).columns

    def item_files(self) -> Sequence[PathLike] | None:
        return self._files_of(self.snapshot.item_files) if self.are_files else None

    def rows_of(self, file: PathLike) -> list[int]:
        same = self.snapshot.files.same_as(file) if os.path.isfile(file) else []
        return np.flatnonzero(np.isin(self.snapshot.item_files, same)).tolist()

    def _files_of(self, numbers: np.ndarray) -> list[str]:
        files = self.snapshot.files
        if change := files.first_change(np.unique(numbers).tolist()):
            raise InputError(
                f"{change}, and this needs the file. Put it back, or run "
                f"`veclearn index {self.name} INPUT` on the input as it is now."
            )
        return list(map(files.path, numbers.tolist()))

    def original(self) -> Source:
        if self.are_files:
            return self._opened(self._files_of(np.unique(self.snapshot.item_files)))
        if not self.snapshot.paths:
            raise InputError(
                f"{self.name} was made from {self.noun} in memory, which it does not hold. "
                "Give the input as well."
            )
        self._files_of(np.arange(len(self.snapshot.files)))
        return self._opened(self.snapshot.paths)

    def _opened(self, paths: Sequence[PathLike]) -> Source:
        return open_rows(list(paths), self.snapshot.reading())

    def pictures(self, rows: np.ndarray, size: int) -> list[np.ndarray] | None:
        if not self.has_pictures:
            return None
        if not (self.are_files and len(rows)):
            return self.original().pictures(rows, size)
        numbers = self.snapshot.item_files
        wanted = np.unique(numbers[rows])
        their_rows = np.flatnonzero(np.isin(numbers, wanted))  # a file can have several frames
        images = self._opened(self._files_of(wanted))
        return images.pictures(np.searchsorted(their_rows, rows), size)


class StoredTexts(StoredItems, Texts):
    """Lines, a list's texts, or documents."""

    def batches(self) -> Iterator[Batch]:
        return ((block["text"].to_list(), None) for block in self.snapshot.rows)

    def hold(self) -> None:
        """The snapshot can be read again."""

    def texts_of(self, rows: np.ndarray) -> list[str]:
        return self.snapshot.rows.take(rows)["text"].to_list()

    def details(self) -> pl.DataFrame:
        if self.are_files:
            return document_details(zip(self._names, map(str, self), strict=True))
        return super().details()

    def details_of(self, rows: np.ndarray) -> pl.DataFrame:
        if self.are_files:
            return document_details(zip(self._names.gather(rows), self.texts_of(rows), strict=True))
        return super().details_of(rows)

    def original(self) -> Source:
        return self
