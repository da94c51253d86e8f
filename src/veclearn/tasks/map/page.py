"""What a page holds beyond a picture: details, names, labels, and each item's neighbours."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from veclearn.data.source import Source, find_columns, match_column, plain_name
from veclearn.data.tables import values
from veclearn.data.text.source import Texts
from veclearn.errors import InputError, listed
from veclearn.models.protocols import Decodes, can, model_of
from veclearn.neighbours import Found, Neighbours
from veclearn.progress import Callback, Progress, remark
from veclearn.tasks.items import Items
from veclearn.tasks.labels.known import known_labels
from veclearn.tasks.map.columns import PAGE_LEVELS, PageColumn, page_columns
from veclearn.tasks.map.content import MapContent, colour_by_outliers, map_content
from veclearn.tasks.map.graph import PageGraph, page_graph
from veclearn.tasks.map.layout import NEIGHBOURS
from veclearn.tasks.map.regions import Region, named_regions

MOST_POINTS = 1_000_000
MOST_TEXT = 3 * 10**8  # bytes; a browser's longest string has about 500 million characters
MOST_COLUMNS = 24
MOST_SCORED = 20_000  # rows whose outlier scores are offered unasked
SENTENCE = 25  # characters, that a column's cells have on average if they are read as texts


class PageLabels(NamedTuple):
    classes: list[str]
    codes: np.ndarray  # each placed item's, or -1
    unplaced: list[tuple[str, str]]  # the items without a code, and their labels or ""


@dataclass(frozen=True)
class PageContent:
    map: MapContent
    graph: PageGraph
    regions: list[Region]
    labels: PageLabels
    key: str  # under which a browser keeps labels, so that no other data get them
    columns: list[PageColumn]
    # Places in `columns`.
    main_text: int | None
    groups: int
    colour: int | None  # that was asked for
    usual_colour: int


def require_page(source: Source) -> None:
    """Refuse before any work what a page cannot hold, or what its labels could not name."""
    source.hold()
    if (count := source.count()) > MOST_POINTS:
        raise InputError(
            f"A page holds up to {MOST_POINTS:,} points, not {count:,}. "
            "Map a sample, or write a .png."
        )
    names = source.items()
    if names is not None and len(repeated := names.filter(names.is_duplicated())):
        raise InputError(
            f"Several items of {source.name} are named {repeated[0] or ''!r}, so their labels "
            "could not be told apart. Give --id a column without repeats."
        )


def page_content(
    items: Items, color: Any, labels: Any, layout: str | None, show: Sequence[str], report: Callback
) -> PageContent:
    names = _shared_columns(items, [color, labels], show, report)
    known = known_labels(items, labels, report)
    content = map_content(items, color, labels, layout, report, PAGE_LEVELS, known)
    report(Progress("reading details", 0, 1))
    columns = page_columns(items, content.rows, names)
    _require_room(columns, items.source)
    groups, regions = named_regions(content, report)
    is_scored = can(model_of(items.embedder), Decodes) and len(items) <= MOST_SCORED
    if is_scored and "outlier score" not in content.colourings:
        colour_by_outliers(content)
    places = [_place_of(name, columns, content) for name in content.colourings]
    columns.append(PageColumn.of_colouring("group on the map", groups))
    is_by_folder = "folder" in content.colourings
    given = _labels(content, known.labels)
    remark(report, _holdings(content, names, known.labels.count()))
    return PageContent(
        content,
        page_graph(_turned_neighbours(content) or content.neighbours),
        regions,
        given,
        _key(content, given),
        columns,
        main_text=_main_text(columns, items.source),
        groups=len(columns) - 1,
        colour=None if color is None else places[0],
        usual_colour=places[0] if is_by_folder else len(columns) - 1,
    )


def _shared_columns(
    items: Items, used: list[Any], show: Sequence[str], report: Callback
) -> list[str]:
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


def _require_room(columns: list[PageColumn], source: Source) -> None:
    size = sum(int(c.cells.str.len_bytes().sum()) for c in columns if c.cells is not None)
    if size > MOST_TEXT:
        raise InputError(
            f"A page holds up to {MOST_TEXT // 10**6} MB of text, and {source.name} has "
            f"{size // 10**6:,}. Map a sample, or write a .png."
        )


def _place_of(name: str, columns: list[PageColumn], content: MapContent) -> int:
    """A colouring's column, which is added if it is no detail."""
    made = PageColumn.of_colouring(name or "colour", content.colourings[name])
    details = [c.name for c in columns if c.header]
    if (own := match_column(name, details)) is None or name not in content.by_columns:
        columns.append(made)
        return len(columns) - 1
    place = details.index(own)
    if columns[place].categories is None and columns[place].values is None:
        columns[place] = replace(columns[place], categories=made.categories)
    return place


def _main_text(columns: list[PageColumn], source: Source) -> int | None:
    """What was embedded, or else the column with the longest texts, if they are sentences."""
    embedded = source.settled().text_column or "text" if isinstance(source, Texts) else None
    lengths = {}
    for place, column in enumerate(columns):
        if column.header and column.name == embedded:
            return place
        if column.cells is not None and column.values is None:
            lengths[place] = int(column.cells.str.len_chars().sum()) / len(column.cells)
    return max(
        (p for p in lengths if lengths[p] >= SENTENCE), key=lengths.__getitem__, default=None
    )


def _labels(content: MapContent, known: pl.Series) -> PageLabels:
    classes = known.drop_nulls().unique().sort()
    codes = known.replace_strict(classes, range(len(classes)), default=-1, return_dtype=pl.Int32)
    unplaced = pl.Series(~content.items.usable)
    names = values.as_text(content.items.names).filter(unplaced)
    pairs = list(zip(names, known.filter(unplaced).fill_null(""), strict=True))
    return PageLabels(classes.to_list(), codes.fill_null(-1).to_numpy()[content.rows], pairs)


def _turned_neighbours(content: MapContent) -> Found | None:
    """Among the codes as the given labels have turned them, which keeps what those taught."""
    if content.judge is None or content.judge.evidence.space.focus is None:
        return None
    from veclearn.tasks.labels.pool import Pool

    batches = Pool.of(content.items).batches(2**14, content.judge.terms)
    points = np.concatenate([content.judge.evidence.space.points_of(b) for _, b in batches])
    return Neighbours(points[content.rows]).own_neighbours(NEIGHBOURS)


def _key(content: MapContent, labels: PageLabels) -> str:
    """The same for the same items, model and given labels, however the page is coloured."""
    names = values.as_text(content.names).fill_null("").str.join("\0")[0]
    digest = hashlib.sha256("\0".join([names, *labels.classes]).encode())
    digest.update(labels.codes.tobytes())
    leading_bits = content.items.codes[:, :4].astype(np.float32).view(np.uint32) >> 16
    digest.update(leading_bits.tobytes())
    return digest.hexdigest()[:24]


def _holdings(content: MapContent, columns: list[str], n_labels: int) -> str:
    source = content.items.source
    id = f" ({content.names.name})" if content.names.name else ""
    parts = [f"the names{id} of {len(content.items):,} item(s)"]
    if isinstance(source, Texts):
        parts.append("their whole texts")
    if source.has_pictures:
        parts.append("thumbnails")
    if columns:
        parts.append(f"the columns {listed(columns, MOST_COLUMNS + 8)}")
    if n_labels:
        parts.append(f"{n_labels:,} labels")
    return f"The page holds {'; '.join(parts)}. Whoever gets it can read them."
