"""A fitted scikit-learn transformer or pipeline, as an `Embedder`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from veclearn.data.arrays import dense
from veclearn.data.open import open_source
from veclearn.data.reading import Reading
from veclearn.data.source import Chunk, ColumnRoles, Reads, Source, find_column, nonzero_rows
from veclearn.errors import InputError, VeclearnError
from veclearn.machine import require_memory
from veclearn.neighbours import Metric


class Transformer:
    def __init__(self, transformer: Any) -> None:
        self.transformer, self.name = transformer, type(transformer).__name__
        self.noun = f"a {self.name} of another library"
        if not hasattr(transformer, "transform"):
            raise InputError(
                f"{self.name} has no transform, so it gives no codes. Give a fitted transformer."
            )
        self.first = transformer
        while isinstance(self.first, Pipeline):
            self.first = self.first[0]
        takes_texts = hasattr(self.first, "__sklearn_tags__") and _takes_texts(self.first)
        self.reads: Reads = "texts" if takes_texts else "rows"
        self.metric: Metric = "cosine" if takes_texts else "euclidean"

    def open(self, data: Any, reading: Reading) -> Source:
        if data is None:
            raise InputError(f"{self.name} holds no items of its own. Give the data to transform.")
        return open_source(data, reading, self.reads)

    def code_chunks(self, source: Source) -> Iterator[Chunk]:
        given, wanted = source.native(), list(getattr(self.first, "feature_names_in_", []))
        if wanted and hasattr(given, "columns") and not isinstance(self.first, ColumnTransformer):
            given = given[[find_column(name, list(given.columns), source.name) for name in wanted]]
        try:
            found = self.transformer.transform(given)
        except VeclearnError:
            raise
        except (ValueError, KeyError, TypeError) as error:
            cause = " ".join(str(error).split())[:300]
            raise InputError(f"{self.name} cannot transform {source.name}: {cause}") from error
        size = 8 * np.prod(np.shape(found), dtype=float)
        require_memory(size, f"Holding {self.name}'s codes", "End the pipeline in TruncatedSVD.")
        codes = dense(found)
        codes = codes if codes.dtype.kind == "f" else codes.astype(float)
        yield Chunk(codes, usable=nonzero_rows(codes) if self.reads == "texts" else None)

    def roles(self) -> ColumnRoles:
        names = np.array(getattr(self.first, "feature_names_in_", []))
        if not isinstance(self.first, ColumnTransformer) or not len(names):
            return ColumnRoles(tuple(names.tolist()))
        trained: list[str] = []
        for _, step, columns in self.first.transformers_:
            if step != "drop":
                trained += _chosen(names, columns)
        return ColumnRoles(tuple(trained), tuple(n for n in names.tolist() if n not in trained))

    def facts(self) -> dict[str, Any]:
        return {"kind": "transformer", "class": self.name}


def _chosen(names: np.ndarray, columns: Any) -> list[str]:
    """The names that a ColumnTransformer's step picks. A slice of names includes its last."""
    if not isinstance(columns, slice):
        chosen = np.atleast_1d(columns)
        return list((names[chosen] if chosen.dtype.kind in "biu" else chosen).tolist())
    listed = names.tolist()
    start = listed.index(columns.start) if isinstance(columns.start, str) else columns.start
    stop = listed.index(columns.stop) + 1 if isinstance(columns.stop, str) else columns.stop
    return list(listed[start : stop : columns.step])


def _takes_texts(estimator: Any) -> bool:
    inputs = get_tags(estimator).input_tags
    return bool(inputs.string and not inputs.two_d_array)
