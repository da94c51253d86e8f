"""An index: items that are embedded once, and again only where they have changed."""

import copy
import os
from typing import Any, NamedTuple, Self, Unpack, cast

import numpy as np
import polars as pl

from veclearn import store
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Source
from veclearn.data.stored.files import FileRecord
from veclearn.data.stored.snapshot import Snapshot
from veclearn.data.stored.sources import StoredTexts
from veclearn.data.text.documents import Documents
from veclearn.data.text.source import TextList, Texts
from veclearn.errors import InputError
from veclearn.models.indexed import IndexedModel
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Embedder, model_of
from veclearn.models.saved import fingerprint_of, require_saveable, saved_form
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.progress import Callback, Shown, remark, reporting
from veclearn.tasks.embed import team_for
from veclearn.tasks.items import Items
from veclearn.tasks.search.codes import Codes
from veclearn.tasks.search.embedding import codes_of, content_keys, help_with_codes, passage_codes
from veclearn.tasks.search.passages import passages_of
from veclearn.tasks.search.ranking import TextSearch
from veclearn.tasks.search.similar import find_similar
from veclearn.team import ALONE, Team


class Changes(NamedTuple):
    items: int
    embedded: int
    forgotten: int | None  # None for rows, which are all embedded again


class Index(IndexedModel):
    """The items of `data` with their codes, names and details, and the model, to keep in one file.

    Every function takes it in place of its model, and then needs no data. `changes_` counts what
    the last update embedded and forgot. With `distributed`, the processes that torchrun started
    share the embedding; each gets the index.
    """

    changes_: Changes

    def __init__(
        self,
        model: ModelLike,
        data: Any = None,
        *,
        id: str | None = None,
        text_column: str | None = None,
        progress: Shown = None,
        distributed: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        embedder = model_of(as_embedder(model))
        source = embedder.open(data, Reading(id=id, text_column=text_column, **reading))
        self.name = "The index"
        team = team_for(distributed)
        with reporting(progress if team.rank == 0 else None) as report:
            self._fill(embedder, source, None, report, team)

    @classmethod
    def of(
        cls,
        embedder: Embedder,
        source: Source,
        earlier: IndexedModel | None,
        report: Callback,
        team: Team,
    ) -> Self:
        """With the codes of `earlier` for the items that it has, if its model is the same.

        This is for rank 0 of the team. The others call `help_to_index`.
        """
        index = cls.__new__(cls)
        index.name = "The index"
        index._fill(embedder, source, earlier, report, team)
        return index

    def update(self, data: Any = None, *, progress: Shown = None) -> Self:
        """Make `data` the items, or without it the same files as they are now."""
        source = reopened(self, data, Reading())
        with reporting(progress) as report:
            self._fill(self.model, source, self, report, ALONE)
        return self

    def similar(self, query: Any, n: int = 10) -> pl.DataFrame:
        """As `find_similar`."""
        return find_similar(self, query, n=n)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """It replaces an earlier index, and any other file only with `overwrite`."""
        if self.saved_model is None and "model" in vars(self):
            require_saveable(self.model, "An index")
        Outputs(self.snapshot.paths, overwrite).of_kind(path, self.kind)
        meta, arrays = self.snapshot.to_saved(os.path.dirname(os.path.realpath(path)))
        arrays = store.prefixed("input", arrays) | store.prefixed("items", self.arrays)
        saved = store.Saved(self.kind, {"about": self.about, "input": meta}, arrays)
        store.write(path, saved.holding("model", self.saved_model))

    def _fill(
        self,
        embedder: Embedder,
        source: Source,
        earlier: IndexedModel | None,
        report: Callback,
        team: Team,
    ) -> None:
        embedder = copy.copy(embedder)  # which a later fit of the original leaves as it is
        saved = saved_form(embedder)
        fingerprint = fingerprint_of(saved)
        files = FileRecord.of(source.files, earlier.snapshot.files if earlier else None, report)
        if earlier and not (saved and earlier.about["fingerprint"] == fingerprint):
            if saved:
                remark(report, f"{earlier.name} has another model, so every item is embedded.")
            earlier = None
        if earlier and isinstance(source, Documents):
            source.known = _unchanged_documents(source, files, earlier.snapshot)
        before = earlier.arrays if earlier else {}
        source.hold()
        if saved:
            old = _codes_in(before, "codes")
            keys = content_keys(source, files)
            codes, embedded = codes_of(embedder, source, keys, old, report, team)
            names = source.items()
            names = pl.int_range(len(codes), eager=True).alias("") if names is None else names
        else:  # a file of codes is joined to its input, and may name the items
            items = Items.of(embedder, source, report)
            old, codes, names, embedded = None, Codes(items.codes, items.usable), items.names, 0
        remark(report, *source.remarks)
        codes = codes.prepared(embedder.metric, old, report)
        arrays = store.prefixed("codes", codes.to_arrays())
        if embedder.reads == "texts" and isinstance(source, Texts):
            old_passages = _codes_in(before, "passages")
            search = _text_search(embedder, source, codes, old_passages, report, team)
            arrays |= search.to_arrays()
        snapshot, roles = Snapshot.of(source, names, files), embedder.roles()
        self.model, self.saved_model, self.snapshot, self.arrays = embedder, saved, snapshot, arrays
        self.about = {
            "noun": embedder.noun,
            "reads": embedder.reads,
            "metric": embedder.metric,
            "trained": list(roles.trained),
            "dropped": list(roles.dropped),
            "fingerprint": fingerprint,
        }
        self.changes_ = Changes(len(codes), embedded, _forgotten(old, codes))


def help_to_index(embedder: Embedder, source: Source, team: Team) -> None:
    """Embed this process's share of what rank 0's `Index.of` needs, in the same order."""
    source.hold()
    if saved_form(embedder):
        help_with_codes(embedder, source, team)
    is_text = embedder.reads == "texts" and isinstance(source, Texts)
    if is_text and (passages := passages_of(cast(Texts, source)).texts):
        help_with_codes(embedder, TextList(passages, Reading()), team)


def reopened(index: IndexedModel, data: Any, reading: Reading) -> Source:
    """`data`, or else the index's own input, read with the options that it was indexed with."""
    if data is None:
        paths = index.snapshot.paths
        if not paths:
            raise InputError(
                f"{index.name} was not made from files. Give its items as they are now."
            )
        data = index.snapshot.located_paths(index.name)
    return index.model.open(data, reading.over(index.snapshot.options()))


def _codes_in(arrays: dict[str, np.ndarray], name: str) -> Codes | None:
    return Codes(**found) if (found := store.part(name, arrays)) else None


def _text_search(
    embedder: Embedder,
    source: Texts,
    codes: Codes,
    earlier: Codes | None,
    report: Callback,
    team: Team,
) -> TextSearch:
    passages = passages_of(source)
    found = passage_codes(embedder, passages, earlier, report, team)
    prepared = None if found is None else found.prepared("cosine", earlier, report)
    return TextSearch.of(source, codes, passages, prepared)


def _unchanged_documents(source: Documents, files: FileRecord, old: Snapshot) -> dict[Any, str]:
    """The texts that need not be taken from their files again."""
    is_alike = old.form["holds"] == "texts" and old.options().encoding == source.reading.encoding
    if not (is_alike and len(old.item_files)):
        return {}
    before = zip(old.item_files.tolist(), StoredTexts(old, "", Reading()), strict=True)
    texts = {old.files.content_of(number): str(text) for number, text in before}
    numbers = ((file, files.numbers.get(os.path.abspath(file))) for file in source.files)
    contents = ((file, files.content_of(number)) for file, number in numbers if number is not None)
    return {file: texts[content] for file, content in contents if content in texts}


def _forgotten(old: Codes | None, new: Codes) -> int | None:
    if new.keys is None:
        return None
    return 0 if old is None or old.keys is None else int(np.sum(~np.isin(old.keys, new.keys)))
