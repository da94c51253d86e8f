"""An input's items with their codes, whatever the model."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.open import open_data
from veclearn.data.source import Source, match_column
from veclearn.data.tables import values
from veclearn.data.text.source import each_text, line_names
from veclearn.errors import InputError, option
from veclearn.vectors.ranking import unit
from veclearn.vectors.word_vectors import WordVectors


class Listed(Source):
    """Items that are described by a frame in memory."""

    noun = "text"

    def __init__(self, name: str, frame: pl.DataFrame) -> None:
        self.name, self.frame = name, frame

    def details(self) -> pl.DataFrame:
        return self.frame


@dataclass
class Items:
    codes: np.ndarray
    names: pl.Series  # each item's id, file name or row number
    source: Source
    trained_on: tuple[str, ...] = ()  # columns
    by_angle: bool = False  # texts are compared by cosine

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def points(self) -> np.ndarray:
        """The codes as they should be compared, by Euclidean distance."""
        return unit(self.codes) if self.by_angle else self.codes

    def usable(self) -> np.ndarray:
        """Which items have a meaningful code; a text with no known word has none."""
        return np.asarray(self.codes.any(axis=1) | (not self.by_angle))

    def was_trained_on(self, column: str) -> bool:
        return match_column(column, list(self.trained_on)) is not None

    def find(self, name: str) -> int | None:
        found = (values.as_text(self.names) == name).arg_true()
        return int(found[0]) if len(found) else None

    def describe(self, rows: np.ndarray, most: int | None = None) -> pl.DataFrame:
        """Some items with details. Columns that the model left out name things, so they lead."""
        details = self.source.details()
        shown = sorted(
            (c for c in details.columns if c != self.names.name), key=self.was_trained_on
        )[:most]
        columns = [details[c].gather(rows).alias(c + "_" * (c in _OURS)) for c in shown]
        return pl.DataFrame([self.names.gather(rows).alias("item"), *columns])


_OURS = (
    "item",
    "label",
    "confidence",
    "score",
    "distance",
    "similarity",
    "cluster",
    "number",
    "rank",
)


def word_vectors_of(model: Any) -> WordVectors | None:
    return model if isinstance(model, WordVectors) else getattr(model, "vectors_", None)


def encode_items(
    model: Any,
    data: Any = None,
    *,
    id: str | None = None,
    text_column: str | None = None,
    **reading: Any,
) -> Items:
    """`model` is a fitted model or word vectors. With no `data` it may be an array of codes."""
    vectors = word_vectors_of(model)
    if vectors is not None:
        items = _text_items(vectors, data, text_column, reading)
    elif not hasattr(model, "code_chunks"):
        items = _given_codes(model, data, reading)
    elif data is None:
        raise InputError(
            f"A {model.kind} model holds no items of its own. "
            "Name the INPUT whose rows or images you want."
        )
    elif text_column:
        raise InputError(
            f"{option('text_column')} needs a text model, and this one is {model.kind}. "
            "Fit word2vec on the column."
        )
    else:
        source = model.open(data, **reading)
        chunks = list(model.code_chunks(source))
        codes = np.concatenate([chunk.values for chunk in chunks])
        named = chunks[0].items is not None
        names = pl.concat([chunk.items for chunk in chunks]) if named else _numbers(len(codes))
        items = Items(codes, names, source, model.trained_columns())
    if id is not None:
        items.names = items.source.column(id)
    return items


def _numbers(n: int) -> pl.Series:
    return pl.Series("", np.arange(n))


def _text_items(
    vectors: WordVectors, data: Any, column: str | None, reading: dict[str, Any]
) -> Items:
    if data is None:
        return Items(
            vectors.vectors,
            pl.Series(vectors.words),
            Listed("The vocabulary", pl.DataFrame()),
            by_angle=True,
        )
    from veclearn.data.text.columns import text_table

    source: Source
    if table := text_table(data, column, **reading):
        source, texts = table, list(table.texts(column))
    else:
        texts = list(each_text(data, reading.get("encoding")))
        shown = [text if isinstance(text, str) else " ".join(text) for text in texts]
        source = Listed(
            str(data) if isinstance(data, str | os.PathLike) else "The texts",
            pl.DataFrame({"text": shown}),
        )
    if not texts:
        raise InputError(f"{source.name} has no lines. Give a text on each line.")
    lines = line_names(data, reading.get("encoding"))
    names = pl.Series(lines) if lines else _numbers(len(texts))
    return Items(vectors.embed(texts), names, source, by_angle=True)


def _given_codes(codes: Any, data: Any, reading: dict[str, Any]) -> Items:
    """Codes from elsewhere, with an optional input that has the same rows and describes them."""
    from veclearn.data.codes import read_codes

    found, names, name = read_codes(codes)
    source = Listed(name, pl.DataFrame()) if data is None else open_data(data, **reading)
    if data is not None and (n := source.count()) != len(found):
        raise InputError(
            f"{name} has {len(found):,} codes but {source.name} has {n:,} items. "
            "Give the input that they were made from."
        )
    if names is None:
        names = pl.Series(source.items) if hasattr(source, "items") else _numbers(len(found))
    return Items(found, names, source)
