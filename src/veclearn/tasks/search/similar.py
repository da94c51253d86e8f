"""The items nearest to a query."""

from typing import Any, Unpack, cast

import numpy as np
import polars as pl

from veclearn import store
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.text.source import Texts
from veclearn.errors import require_count
from veclearn.models.indexed import IndexedModel
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Embedder, model_of
from veclearn.progress import Callback, Shown, remark, reporting
from veclearn.tasks.items import Items
from veclearn.tasks.search.codes import Codes
from veclearn.tasks.search.embedding import passage_codes
from veclearn.tasks.search.passages import passages_of
from veclearn.tasks.search.queries import no_code, read_queries
from veclearn.tasks.search.ranking import TextSearch, by_codes


def search(
    embedder: Embedder, query: Any, data: Any, n: int, reading: Reading, report: Callback
) -> pl.DataFrame:
    """An index has read its items, so with one `reading` is for a file of queries."""
    require_count(n=n)
    is_indexed = isinstance(embedder, IndexedModel) and data is None
    stored = cast(IndexedModel, embedder).arrays if is_indexed else {}
    of_items, of_queries = (Reading(), reading) if is_indexed else (reading, Reading())
    items = Items.of(embedder, embedder.open(data, of_items), report)
    queries, names = read_queries(items, query, of_queries, report)
    codes = Codes(**store.part("codes", stored)) if stored else Codes(items.codes, items.usable)
    texts = None
    if queries.texts is None:
        hits = list(by_codes(codes, embedder.metric, queries, n))
    else:
        texts = TextSearch.from_arrays(codes, stored) if stored else _search(items, codes, report)
        hits = list(texts.hits(queries, n))
    rows, scores, passages = map(np.concatenate, zip(*hits, strict=True))
    counts = np.array([len(found) for found, _, _ in hits])
    if unanswered := int(np.sum((counts == 0) & ~queries.usable)):
        if unanswered == len(hits):
            raise no_code(items)
        remark(report, f"{unanswered:,} of {len(hits):,} queries have nothing to go by.")
    measure, sign = ("similarity", 1) if embedder.metric == "cosine" else ("distance", -1)
    ours = [pl.Series(measure, sign * scores + 0.0, pl.Float64)]
    if texts and texts.passages:
        ours.append(_passages(cast(Texts, items.source), rows, passages, texts.places))
    first = [] if names is None else [names.gather(np.arange(len(hits)).repeat(counts))]
    first = [column.alias("query") for column in first]
    item, *details = items.describe(rows, items.telling_columns(), [c.name for c in first + ours])
    return pl.DataFrame([*first, item, *ours, *details])


def _search(items: Items, codes: Codes, report: Callback) -> TextSearch:
    source = cast(Texts, items.source)
    passages = passages_of(source)
    found = passage_codes(model_of(items.embedder), passages, None, report)
    return TextSearch.of(source, codes, passages, found)


def _passages(source: Texts, rows: np.ndarray, best: np.ndarray, places: np.ndarray) -> pl.Series:
    """Each item's best passage on one line, or all of a short text."""
    shown = []
    for text, passage in zip(source.texts_of(rows), best, strict=True):
        start, stop = places[passage, 1:] if passage >= 0 else (0, len(text))
        shown.append(" ".join(text[start:stop].split()))
    return pl.Series("passage", shown, pl.String)


def find_similar(
    model: ModelLike,
    query: Any,
    data: Any = None,
    n: int = 10,
    *,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> pl.DataFrame:
    """The n items of `data`, or of an index, that are nearest to a query, with their details.

    For a text model the query is a text, an item's id or a row's number as an integer. Otherwise it
    is an item, a row or an image. A list, a table, a file or a folder of queries adds `query`.
    """
    answers = Reading(id=id, text_column=text_column, **reading)
    with reporting(progress) as report:
        return search(as_embedder(model), query, data, n, answers, report)
