"""The items nearest to a query."""

import os
from typing import Any

import numpy as np
import polars as pl

from veclearn.errors import InputError, require_count
from veclearn.tasks.items import Items, encode_items, word_vectors_of
from veclearn.vectors.ranking import unit


def find_similar(model: Any, query: Any, data: Any, n: int = 10, **options: Any) -> pl.DataFrame:
    """The n items of `data` nearest to a query, with their details.

    For a text model the query is a text. Otherwise it is an item of `data`, or one row or image.
    """
    require_count(n=n)
    items = encode_items(model, data, **options)
    point, own = _query_point(model, query, items)
    distances = np.linalg.norm(items.points - point, axis=1)
    usable = items.usable()
    usable[own] = False
    rows = np.flatnonzero(usable)[np.argsort(distances[usable], kind="stable")[:n]]
    found = distances[rows].astype(float)
    measure = (
        pl.Series("similarity", 1 - found**2 / 2)
        if items.by_angle
        else pl.Series("distance", found)
    )
    return items.describe(rows).insert_column(1, measure)


def _query_point(model: Any, query: Any, items: Items) -> tuple[np.ndarray, list[int]]:
    if (vectors := word_vectors_of(model)) is not None:
        point = vectors.embed([query])
        if not point.any():
            raise InputError(f"The model knows none of the words in {query!r}. Try other words.")
        return unit(point)[0], []
    if isinstance(query, str | int | np.integer | os.PathLike):
        if (row := items.find(str(query))) is not None:
            return items.points[row], [row]
        if not os.path.exists(str(query)):
            raise InputError(
                f"{query!r} is not a file or an item of {items.source.name}, whose first is "
                f"{items.names[0]!r}. An item is a value of the --id column, a file name, or a "
                "row's number from 0."
            )
    codes = model.transform(query)
    if len(codes) != 1:
        raise InputError(f"The query has {len(codes)} items. Give one row or one image.")
    paths = getattr(items.source, "paths", []) if isinstance(query, str | os.PathLike) else []
    return codes[0], [i for i, path in enumerate(paths) if os.path.samefile(path, query)]
