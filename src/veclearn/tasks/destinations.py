"""Where a task's results go."""

import os
from dataclasses import dataclass
from typing import Any

import polars as pl

from veclearn import store
from veclearn.data.source import Source
from veclearn.data.suffixes import WRITTEN_TABLES
from veclearn.data.write import write_table
from veclearn.errors import OutputError
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.tasks.sorting import require_sortable


@dataclass(frozen=True)
class Destinations:
    table: PathLike | None = None
    sort_into: PathLike | None = None
    classifier: PathLike | None = None
    overwrite: bool = False

    def checked(self, source: Source, model: Any, labels: Any, *others: Any) -> Outputs:
        """Refuse, before any work, what cannot be written or would replace one of these inputs."""
        outputs = Outputs([model, labels, *others, *source.files], self.overwrite)
        if self.table is not None:
            outputs.file(self.table, WRITTEN_TABLES)
        if self.classifier is not None:
            outputs.of_kind(self.classifier, store.CLASSIFIER)
            if self.table and os.path.realpath(self.classifier) == os.path.realpath(self.table):
                raise OutputError(f"-o and --save both name {self.table}. Give each its own file.")
        require_sortable(source, self.sort_into, labels)
        return outputs

    def write(self, table: pl.DataFrame, outputs: Outputs) -> None:
        if self.table is not None:
            outputs.file(self.table)  # someone may have typed in it while we worked
            write_table(self.table, [table])
