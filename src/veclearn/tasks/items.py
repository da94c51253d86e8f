"""An input's items with their codes, whatever the model. Every task starts from these."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import polars as pl

from veclearn.data.matching import OUR_COLUMNS
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, Source, plain_name
from veclearn.errors import InputError
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Embedder
from veclearn.neighbours import unit
from veclearn.progress import Callback, Shown, reporting
from veclearn.tasks.embed import checked_chunks, lack_of, with_names


@dataclass
class Items:
    embedder: Embedder
    source: Source
    codes: np.ndarray
    names: pl.Series  # each item's id, file name or row number
    usable: np.ndarray  # false for such as a text with no known word, whose code means nothing
    pretrained: np.ndarray | None = None  # an encoder's codes before adapting

    @classmethod
    def of(cls, embedder: Embedder, source: Source, report: Callback) -> Self:
        source.hold()
        whole = joined(list(with_names(checked_chunks(embedder, source, report), source)))
        names, usable = cast(pl.Series, whole.items), cast(np.ndarray, whole.usable)
        return cls(embedder, source, whole.values, names, usable, whole.pretrained)

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def points(self) -> np.ndarray:
        """The codes as they should be compared, by Euclidean distance."""
        return unit(self.codes) if self.embedder.metric == "cosine" else self.codes

    def usable_rows(self) -> np.ndarray:
        if not self.usable.any():
            raise InputError(
                f"Every item of {self.source.name} has {lack_of(self.embedder)}. "
                "Use a model that was fitted on data like it."
            )
        return np.flatnonzero(self.usable)

    def usable_points(self) -> np.ndarray:
        return self.points if self.usable.all() else self.points[self.usable_rows()]

    @cached_property
    def _trained(self) -> set[str]:
        return set(map(plain_name, self.embedder.roles().trained))

    def was_trained_on(self, column: str) -> bool:
        return plain_name(column) in self._trained

    def telling_columns(self) -> list[str]:
        """The details' names. Those that the model left out name things, so they lead."""
        names = [name for name in self.source.detail_names() if name != self.names.name]
        return sorted(names, key=self.was_trained_on)

    def describe(
        self, rows: np.ndarray, columns: Sequence[str], taken: Collection[str] = ()
    ) -> pl.DataFrame:
        """Some items with some of their details, under other names than ours or those `taken`."""
        details = self.source.details_of(rows) if columns else pl.DataFrame()
        shown, ours = [], {*OUR_COLUMNS, *taken}
        for column in columns:
            name = column
            while name in ours or (name != column and name in columns):
                name += "_"
            ours.add(name)
            shown.append(details[column].alias(name))
        return pl.DataFrame([self.names.gather(rows).alias("item"), *shown])


def joined(chunks: Sequence[Chunk]) -> Chunk:
    """As one, which says of every item whether it is usable."""

    def whole(parts: list[Any]) -> Any:
        return np.concatenate(parts) if len(parts) > 1 else next(iter(parts), None)

    names = [c.items for c in chunks if c.items is not None]
    return Chunk(
        whole([c.values for c in chunks]),
        pl.concat(names) if names else None,
        whole([np.ones(len(c.values), bool) if c.usable is None else c.usable for c in chunks]),
        pretrained=whole([c.pretrained for c in chunks if c.pretrained is not None]),
    )


def items_of(model: ModelLike, data: Any, reading: Reading, progress: Shown = None) -> Items:
    embedder = as_embedder(model)
    source = embedder.open(data, reading)
    with reporting(progress) as report:
        return Items.of(embedder, source, report)
