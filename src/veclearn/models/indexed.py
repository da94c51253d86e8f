"""A model together with the items that it has embedded, as an `Embedder`."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from veclearn import store
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source
from veclearn.data.stored.snapshot import Snapshot
from veclearn.data.stored.sources import open_snapshot
from veclearn.data.text.column import table_of
from veclearn.data.text.lexicon import Lexicon, lexicon_in, rule_of
from veclearn.data.text.tokenizers import Tokenizer
from veclearn.errors import InputError, OptionError, option
from veclearn.models.protocols import Embedder
from veclearn.models.saved import model_from
from veclearn.neighbours import Metric
from veclearn.paths import PathLike

MOST_CHECKED = 1000  # of its files, each time that an index is used


class IndexedModel:
    """Without an input it gives its own items. The model is opened only if it is needed."""

    kind = store.INDEX
    name: str
    snapshot: Snapshot
    about: dict[str, Any]  # what tasks ask of the model
    arrays: dict[str, np.ndarray]  # the codes, and whatever makes a search quick
    saved_model: store.Saved | None  # None for codes that were made elsewhere

    @classmethod
    def from_saved(cls, saved: store.Saved, path: PathLike) -> Self:
        index, home = cls.__new__(cls), os.path.dirname(os.path.realpath(path))
        index.name, index.about = str(path), saved.meta["about"]
        index.snapshot = Snapshot.from_saved(
            home, saved.meta["input"], store.part("input", saved.arrays)
        )
        index.arrays = store.part("items", saved.arrays)
        index.saved_model = store.inner("model", saved)
        return index

    def __len__(self) -> int:
        return len(self.snapshot)

    @cached_property
    def model(self) -> Embedder:
        if self.saved_model is None:
            raise InputError(
                f"{self.name} was made from a file of codes, so it cannot embed anything new. "
                "Index a model and its input, or give the codes themselves."
            )
        return model_from(self.saved_model, self.name)

    def inner_model(self) -> Embedder:
        return self.model if self.saved_model or "model" in vars(self) else self

    def word_rule(self) -> Tokenizer:
        return rule_of(self._lexicon)

    @cached_property
    def _lexicon(self) -> Lexicon | None:
        return lexicon_in(self.saved_model) if self.saved_model else None

    @property
    def noun(self) -> str:
        return f"an index of {self.about['noun']}"

    @property
    def reads(self) -> Reads:
        return self.about["reads"]

    @property
    def metric(self) -> Metric:
        return self.about["metric"]

    def roles(self) -> ColumnRoles:
        return ColumnRoles(tuple(self.about["trained"]), tuple(self.about["dropped"]))

    def open(self, data: Any, reading: Reading) -> Source:
        if data is not None:
            return self.model.open(data, reading.after(self.snapshot.settled()))
        if unsuited := [name for name in reading.given() if name != "id"]:
            raise OptionError(
                f"{option(unsuited[0])} is for an INPUT, and {self.name} has read its own. "
                "Leave it out, or pass it to `veclearn index`."
            )
        source = open_snapshot(self.snapshot, self.name, reading)
        files = self.snapshot.files
        if change := files.first_change(range(0, len(files), 1 + len(files) // MOST_CHECKED)):
            source.remarks.append(f"{change}; `veclearn index` brings {self.name} up to date.")
        return source

    def holds(self, source: Source) -> bool:
        """Whether a source is this index's own items."""
        return getattr(table_of(source) or source, "snapshot", None) is self.snapshot

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        if not self.holds(source):
            yield from self.model.code_chunks(source)
            return
        is_renamed = source.reading.id != self.snapshot.options().id and source.reading.id
        names = source.items() if is_renamed else self.snapshot.all_names()
        codes = store.part("codes", self.arrays)
        yield Chunk(
            codes["values"], names, codes["usable"], len(self), codes.get("pretrained"), True
        )

    def facts(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "items": len(self),
            "dim": self.arrays["codes.values"].shape[1],
            "model": self.saved_model.kind if self.saved_model else None,
            "input": self.snapshot.paths[:3] or None,
            "passages": len(self.arrays.get("passages.values", ())) or None,
            "search": "approximate" if "codes.graph" in self.arrays else "exact",
        }
