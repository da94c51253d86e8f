"""A table whose cells come from a snapshot, and are read as they were from its file."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Source
from veclearn.data.stored.snapshot import TYPED, Snapshot
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.origin import Origin
from veclearn.data.tables.table import Part, Table, shown_cells
from veclearn.data.text.column import TextColumn


class StoredTable(Table):
    snapshot: Snapshot

    def settled(self) -> Settled:
        return replace(self.snapshot.settled(), id=self.id_column)

    def count(self) -> int:
        return len(self.snapshot)

    def details_of(self, rows: np.ndarray) -> pl.DataFrame:
        return shown_cells(_parted(self.snapshot.rows.take(rows))[0])


def open_stored_table(snapshot: Snapshot, name: str, reading: Reading) -> Source:
    text_column = snapshot.settled().text_column
    reading = replace(reading.over(snapshot.reading()), settled=snapshot.reading().settled)
    part = Part(Origin(name, reading, []), partial(_cells, snapshot), keep=False)
    table = StoredTable(name, [part], reading, snapshot.paths)
    table.snapshot = snapshot
    return TextColumn(table) if text_column else table


def _cells(snapshot: Snapshot, origin: Origin) -> Iterator[Cells]:
    settled = snapshot.settled()
    origin.separator, origin.has_header = settled.separator, bool(settled.header)
    origin.answers = copy.deepcopy(snapshot.form["answers"])
    done = 0
    for block in snapshot.rows:
        frame, typed = _parted(block)
        yield Cells(frame, np.arange(done, done + len(frame)), origin, typed)
        done += len(frame)


def _parted(block: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """The cells, and the marks of those that were typed."""
    marks = [c.alias(c.name.removeprefix(TYPED)) for c in block if c.name.startswith(TYPED)]
    cells = pl.DataFrame([c for c in block if not c.name.startswith(TYPED)])
    return cells, pl.DataFrame(marks) if marks else None
