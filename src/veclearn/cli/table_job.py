"""What `classify`, `suggest` and `cluster` share: items in, and a table out."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from veclearn.cli import printing
from veclearn.data.reading import Reading
from veclearn.data.suffixes import WRITTEN_TABLES
from veclearn.data.write import write_table
from veclearn.models.loading import as_embedder
from veclearn.outputs import Outputs
from veclearn.progress import Callback
from veclearn.tasks.items import Items


@dataclass
class TableJob:
    model: str
    source: str | None
    labels: str | None
    output: str
    overwrite: bool

    def items(self, reading: Reading, report: Callback) -> Items:
        """An output that cannot be written is refused first."""
        embedder = as_embedder(self.model)
        source = embedder.open(self.source, reading)
        self._outputs = Outputs([self.model, self.labels, *source.files], self.overwrite)
        self._outputs.file(self.output, WRITTEN_TABLES)
        return Items.of(embedder, source, report)

    def write(self, table: pl.DataFrame) -> None:
        self._outputs.file(self.output)  # someone may have typed in it while we worked
        write_table(self.output, [table])

    def draw(
        self, items: Items, tiles: Sequence[tuple[int | None, str]], columns: int | None = None
    ) -> None:
        """For images, a contact sheet beside the table."""
        if items.source.has_pictures:
            from veclearn.views.sheets import save_sheet

            path = save_sheet(items.source, tiles, self.output, self._outputs, columns)
            printing.tell(f"The images are shown in {path}.")
