"""What the commands share that take items in and put a table out."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from veclearn import store
from veclearn.cli.contact_sheet import draw_sheet
from veclearn.data.reading import Reading
from veclearn.data.source import Source
from veclearn.data.suffixes import WRITTEN_TABLES
from veclearn.data.write import write_table
from veclearn.errors import OutputError
from veclearn.models.loading import as_embedder
from veclearn.models.protocols import Embedder
from veclearn.outputs import Outputs
from veclearn.progress import Callback
from veclearn.tasks.items import Items
from veclearn.tasks.sorting import require_sortable


@dataclass
class TableJob:
    model: str
    source: str | None
    labels: str | None
    output: str
    overwrite: bool
    sort_into: str | None = None
    classifier: str | None = None

    def open(self, reading: Reading) -> tuple[Embedder, Source]:
        """An output that cannot be written is refused first."""
        embedder = as_embedder(self.model)
        source = embedder.open(self.source, reading)
        self.outputs = Outputs([self.model, self.labels, *source.files], self.overwrite)
        self.outputs.file(self.output, WRITTEN_TABLES)
        if self.classifier:
            self.outputs.of_kind(self.classifier, store.CLASSIFIER)
            if os.path.realpath(self.classifier) == os.path.realpath(self.output):
                raise OutputError(f"-o and --save both name {self.output}. Give each its own file.")
        require_sortable(source, self.sort_into, self.labels)
        return embedder, source

    def items(self, reading: Reading, report: Callback) -> Items:
        return Items.of(*self.open(reading), report)

    def write(self, table: pl.DataFrame) -> None:
        self.outputs.file(self.output)  # someone may have typed in it while we worked
        write_table(self.output, [table])

    def draw(
        self, items: Items, tiles: Sequence[tuple[int | None, str]], columns: int | None = None
    ) -> None:
        draw_sheet(items.source, tiles, self.output, self.outputs, columns)
