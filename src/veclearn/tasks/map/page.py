"""What a page holds beyond a picture: details, more colourings, and each item's neighbours."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.source import find_columns, match_column, plain_name
from veclearn.errors import AmbiguousError, InputError, listed
from veclearn.models.protocols import Decodes, can, model_of
from veclearn.neighbours import Neighbours
from veclearn.progress import Callback, remark
from veclearn.tasks.items import Items
from veclearn.tasks.map.colouring import Colouring
from veclearn.tasks.map.content import MapContent, colour_by_outliers, map_content

MOST_POINTS = 1_000_000
MOST_COLUMNS = 24
NEIGHBOURS = 10


@dataclass(frozen=True)
class PageContent:
    map: MapContent
    details: pl.DataFrame
    neighbours: np.ndarray  # places on the map


def page_content(
    items: Items, color: Any, labels: Any, layout: str | None, show: Sequence[str], report: Callback
) -> PageContent:
    if len(items) > MOST_POINTS:
        raise InputError(
            f"A page holds up to {MOST_POINTS:,} points, not {len(items):,}. "
            "Map a sample, or write a .png."
        )
    columns = _columns(items, [color, labels], show, report)
    content = map_content(items, color, labels, layout, report)
    details = items.describe(content.rows, columns).drop("item")
    shown = set(map(plain_name, content.colourings))
    for name, column in zip(columns, details, strict=True):
        with suppress(AmbiguousError):  # no one asked for its colours
            colouring = Colouring.of_column(items.source, name)
            if plain_name(name) not in shown and colouring.is_telling(column.n_unique()):
                content.colour(column.name, colouring)
    if can(model_of(items.embedder), Decodes) and "outlier score" not in content.colourings:
        colour_by_outliers(content)
    if len(content.rows) == 1:
        return PageContent(content, details, np.empty((1, 0)))
    return PageContent(
        content, details, Neighbours(items.usable_points()).own_neighbours(NEIGHBOURS)[1]
    )


def _columns(items: Items, used: list[Any], show: Sequence[str], report: Callback) -> list[str]:
    """A page is for sharing, so it holds a column that the model dropped only if it is named."""
    source, telling = items.source, items.telling_columns()
    named = {match_column(name, telling) for name in used if isinstance(name, str)}
    named |= set(find_columns(show, source.detail_names(), source.name))
    dropped = set(map(plain_name, items.embedder.roles().dropped))
    hidden = [name for name in telling if plain_name(name) in dropped and name not in named]
    if hidden:
        remark(
            report,
            f"Left out of the page, as `fit` dropped them: {listed(hidden, 8)}. --show adds them.",
        )
    first = set([name for name in telling if name not in hidden][:MOST_COLUMNS])
    return [name for name in telling if name in first or name in named]
