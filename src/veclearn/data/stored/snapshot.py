"""An input as it was when it was indexed.

Tables and texts are kept whole. Pixels and arrays are too large, and are read from their files when
a task needs them, if those are still the same.
"""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from veclearn import store
from veclearn.data.files import well_formed
from veclearn.data.reading import Reading, Settled
from veclearn.data.source import Source
from veclearn.data.stored.blocks import Blocks
from veclearn.data.stored.files import FileRecord, located, relative_to
from veclearn.data.text.column import table_of
from veclearn.data.text.source import Texts, as_string
from veclearn.errors import InputError
from veclearn.paths import PathLike, split_member

TYPED = "\x1ftyped:"  # before a column's name, for the column that marks its typed cells


@dataclass(frozen=True)
class Snapshot:
    form: dict[str, Any]  # what kind of source it was, and how it was read
    paths: list[str]  # that were named as the input; none if it was in memory
    names: Blocks
    rows: Blocks  # a table's cells, whole texts, or else details
    files: FileRecord
    item_files: np.ndarray  # each item's number in `files`, if the items are files

    @classmethod
    def of(cls, source: Source, names: pl.Series, files: FileRecord) -> Self:
        """`source` has been read, so that what it left open is settled."""
        form = {
            "count": len(names),
            "id": names.name,
            "noun": source.noun,
            "has_pictures": source.has_pictures,
            "options": source.reading.given(),
            "at_fit": source.reading.settled.to_meta(),
            "settled": source.settled().to_meta(),
        }
        if table := table_of(source):
            origin = table.first.origin
            form |= {"holds": "table", "answers": origin.answers}
            rows = Blocks.of(_with_marks(cells.frame, cells.typed) for cells in table)
        elif isinstance(source, Texts):
            form["holds"] = "texts"
            rows = Blocks.of(_text_frame(texts) for texts, _ in source.batches())
        else:
            form["holds"] = "details"
            rows = Blocks.of([source.details()])
        own = [files.numbers[os.path.abspath(file)] for file in source.item_files() or []]
        paths = [os.path.abspath(path) for path in source.paths]
        is_lasting = all(_is_lasting(split_member(path)[0]) for path in paths)
        names_blocks = Blocks.of([names.to_frame("item")])
        return cls(form, paths if is_lasting else [], names_blocks, rows, files, np.array(own, int))

    def __len__(self) -> int:
        return int(self.form["count"])

    def all_names(self) -> pl.Series:
        return self.names.whole().to_series().alias(self.form["id"])

    def located_paths(self, name: str) -> list[Path] | Path:
        """The input, if it is still there. `name` is the index's."""
        for path in self.paths:
            if not os.path.exists(split_member(path)[0]):
                raise InputError(
                    f"{path} has moved or gone since it was indexed. "
                    f"Name its new place: `veclearn index {name} INPUT`."
                )
        return Path(self.paths[0]) if len(self.paths) == 1 else list(map(Path, self.paths))

    def options(self) -> Reading:
        """The user's answers, for reading the input again."""
        return Reading(**self.form["options"])

    def reading(self) -> Reading:
        return replace(self.options(), settled=Settled.from_meta(self.form["at_fit"]))

    def settled(self) -> Settled:
        return Settled.from_meta(self.form["settled"])

    def to_saved(self, home: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = self.names.to_arrays("names") | self.rows.to_arrays("rows")
        arrays |= store.prefixed("files", self.files.to_arrays(home))
        meta = {"form": self.form, "paths": [relative_to(home, path) for path in self.paths]}
        return meta, arrays | {"item_files": self.item_files}

    @classmethod
    def from_saved(cls, home: str, meta: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        return cls(
            meta["form"],
            [located(home, path) for path in meta["paths"]],
            Blocks.from_arrays("names", arrays),
            Blocks.from_arrays("rows", arrays),
            FileRecord.from_arrays(home, store.part("files", arrays)),
            arrays["item_files"],
        )


def _is_lasting(path: PathLike) -> bool:
    """Unlike a pipe."""
    return os.path.isfile(path) or os.path.isdir(path)


def _with_marks(frame: pl.DataFrame, typed: pl.DataFrame | None) -> pl.DataFrame:
    return frame if typed is None else frame.hstack([c.alias(TYPED + c.name) for c in typed])


def _text_frame(texts: Any) -> pl.DataFrame:
    shown = [well_formed(as_string(text)) for text in texts]
    return pl.DataFrame({"text": shown}, {"text": pl.String})
