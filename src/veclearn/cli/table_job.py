"""What the commands share that take items in and put a table out."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from veclearn.cli.contact_sheet import draw_sheet
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.models.loading import as_embedder
from veclearn.models.protocols import Embedder
from veclearn.progress import Callback
from veclearn.tasks.destinations import Destinations
from veclearn.tasks.items import Items


@dataclass
class TableJob:
    model: str
    source: str | None
    labels: str | None
    output: str
    overwrite: bool
    sort_into: str | None = None

    def __post_init__(self) -> None:
        self.to = Destinations(self.output, self.sort_into, overwrite=self.overwrite)

    def open(self, reading: Reading) -> tuple[Embedder, Source]:
        embedder = as_embedder(self.model)
        source = embedder.open(self.source, reading)
        self.outputs = self.to.checked(source, self.model, self.labels)
        return embedder, source

    def items(self, reading: Reading, report: Callback) -> Items:
        return Items.of(*self.open(reading), report)

    def write(self, table: pl.DataFrame) -> None:
        self.to.write(table, self.outputs)

    def draw(
        self, items: Items, tiles: Sequence[tuple[int | None, str]], columns: int | None = None
    ) -> None:
        draw_sheet(items.source, tiles, self.output, self.outputs, columns)
