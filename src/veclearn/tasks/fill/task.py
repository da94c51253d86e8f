"""The steps of filling: survey the table, learn, and give it back in its own form."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from veclearn.data import suffixes
from veclearn.data.arrays import Array, is_sparse
from veclearn.data.open import open_table
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Source
from veclearn.data.stored.table import StoredTable
from veclearn.data.tables.cells import Cells
from veclearn.data.tables.patching import Changes, write_patched
from veclearn.data.tables.table import Table
from veclearn.data.write import write_array, write_table
from veclearn.errors import InputError
from veclearn.features.reference import WIDEST_KEPT
from veclearn.features.table import as_table, encoded, in_slices
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Decodes, require
from veclearn.outputs import Outputs
from veclearn.paths import PathLike, suffix
from veclearn.progress import Callback, Progress, Shown, remark, reporting
from veclearn.tasks.fill import frames
from veclearn.tasks.fill.filler import Filler
from veclearn.tasks.fill.summary import summary
from veclearn.tasks.fill.survey import Survey, columns_in

_TYPED = (".parquet", ".jsonl")
_ROWS_AT_ONCE = 2**14  # between reports of progress


class Filling:
    """A table that has been surveyed, and whose guesses are made as it is given back."""

    def __init__(self, model: Decodes, source: Source, report: Callback) -> None:
        self.source, self.table, self.report = source, as_table(source), report
        self.features, self.columns = model.features_, columns_in(self.table, model.features_)
        self.survey = Survey.of(self.table, self.columns, report)
        remark(report, *source.remarks)
        self.filler = Filler(model, self.columns, self.survey, self.table.first, report)
        if self.table.frame_library == "polars":  # a struct's fields cannot be set by themselves
            import narwhals

            own = narwhals.from_native(self.table.frame).collect_schema().names()
            self.filler.targets = {n: t for n, t in self.filler.targets.items() if n in own}
        self.words = {name: self.filler.words[name] for name in self.filler.targets}

    def summary(self) -> pl.DataFrame:
        return summary(self.features, self.columns, self.survey, self.filler.targets)

    def _guesses(self) -> Iterator[tuple[Cells, frames.Guesses]]:
        done = 0
        for cells in in_slices(self.table, self.features.width, _ROWS_AT_ONCE):
            yield cells, self.filler(np.hstack(encoded(cells, self.columns)))
            done += len(cells.frame)
            self.report(Progress("filling", done, self.survey.n_rows, "rows"))

    def _frames(self, typed: bool) -> Iterator[pl.DataFrame]:
        for cells, guesses in self._guesses():
            if typed:
                frame = frames.with_numbers(cells, self.words, self.survey)
            else:
                frame = pl.DataFrame([cells[name] for name in self.survey.empty])
            yield frames.with_guesses(frame, guesses, self.words)

    def _changes(self) -> Iterator[tuple[Cells, Changes]]:
        for cells, guesses in self._guesses():
            yield cells, {n: (rows, self.words[n].texts(v)) for n, (rows, v) in guesses.items()}

    def result(self) -> Any:
        if isinstance(self.source, Array):
            guesses = frames.joined(self._guesses())
            return frames.filled_array(self.source.values, self.table, guesses, self.words)
        if self.table.frame is not None:
            return frames.filled_frame(self.table, frames.joined(self._guesses()), self.words)
        return pl.concat(self._frames(typed=True))

    def write(self, output: PathLike) -> None:
        ending, file = suffix(output), _delimited_file(self.source)
        if ending == ".npy":
            write_array(output, [self.result()])
        elif file and ending not in _TYPED and {ending, suffix(file)} != {".csv", ".tsv"}:
            write_patched(file, self.table.first, self._changes(), output)
        else:
            # Numbers such as 3.504 or 11,5 would mislead between commas, and are written plainly.
            has_commas = "," in self.table.settled().decimal.values()
            filled = self._frames(typed=ending in _TYPED or has_commas)
            write_table(output, (frames.writable(frame, ending) for frame in filled))


def _delimited_file(source: Source) -> PathLike | None:
    """The one text file that the table is in, if it can be read again."""
    if not isinstance(source, Table) or isinstance(source, StoredTable) or len(source.files) != 1:
        return None
    is_text = source.first.origin.separator is not None
    return source.files[0] if is_text and os.path.isfile(source.files[0]) else None


def _endings(source: Source) -> tuple[str, ...]:
    """That the output's name can have."""
    if isinstance(source, Array):
        return suffixes.WRITTEN_CODES
    file = _delimited_file(source)
    own = [suffix(file), ".txt"] if file else []
    return tuple(dict.fromkeys([*suffixes.WRITTEN_TABLES, *own]))


def _as_it_was(source: Source) -> Source:
    """An index's table from its file, which has the layout, unless that has moved or changed."""
    if not isinstance(source, StoredTable):
        return source.original()
    snapshot = source.snapshot
    if not snapshot.paths or snapshot.files.first_change(range(len(snapshot.files))):
        source.remarks.append(f"These are the cells that {source.name} holds, in a plain layout.")
        return source
    return open_table(list(map(Path, snapshot.paths)), source.reading)


def fill_by_reading(
    model: ModelLike,
    data: Any,
    output: PathLike | None,
    reading: Reading,
    overwrite: bool,
    report: Callback,
) -> tuple[Any, pl.DataFrame]:
    """The table, or None if it was written; and the summary."""
    decoder = require(embedder := as_embedder(model), Decodes, "fill")
    if decoder.features_.image_shape or decoder.features_.width > WIDEST_KEPT:
        raise InputError(
            f"fill is for tables and arrays of up to {WIDEST_KEPT:,} features, and this model is "
            "for images or wider rows. Fit one on the table's columns."
        )
    source = _as_it_was(embedder.open(data, reading))
    if isinstance(source, Array) and is_sparse(source.values):
        raise InputError(
            f"{source.name} is sparse, so it has no empty cells. Give an array with NaN."
        )
    outputs = Outputs([model, *source.files], overwrite)
    if output is not None:
        outputs.file(output, _endings(source))
    filling = Filling(decoder, source, report)
    if output is None:
        return filling.result(), filling.summary()
    filling.write(output)
    return None, filling.summary()


def fill(
    model: ModelLike,
    data: Any = None,
    output: PathLike | None = None,
    *,
    return_summary: bool = False,
    overwrite: bool = False,
    id: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> Any:
    """The table as it was, with only its empty cells filled.

    A frame or an array comes back as its like, and a file as a Polars frame. With `return_summary`
    a second frame follows, which says for each column how good such guesses were on hidden cells.
    With `output` the table is written, and only that summary is returned.
    """
    with reporting(progress) as report:
        table, found = fill_by_reading(
            model, data, output, Reading(id=id, **reading), overwrite, report
        )
    if output is not None:
        return found
    return (table, found) if return_summary else table
