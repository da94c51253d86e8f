"""The places and colours of a map."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from veclearn.data.reading import Reading
from veclearn.data.source import Source, match_column
from veclearn.data.tables import values
from veclearn.errors import InputError, OptionError, require_choice
from veclearn.models.protocols import Decodes, Embedder, HasAxes, HasWords, can, model_of
from veclearn.neighbours import Found, Neighbours
from veclearn.progress import Callback, Progress, remark, silent
from veclearn.tasks.isolation import isolation_frame
from veclearn.tasks.items import Items
from veclearn.tasks.map import layout
from veclearn.tasks.map.colouring import MOST_LEVELS, Colouring
from veclearn.vectors.word_vectors import Vocabulary

if TYPE_CHECKING:
    from veclearn.tasks.labels.judge import Judge
    from veclearn.tasks.labels.known import Known

PICTURE_WORDS, PAGE_WORDS = 3000, 20_000
LAYOUTS = ("components", "neighbours")


@dataclass
class MapContent:
    """`places` and the colourings have an entry for each of `rows`: the items with a code."""

    items: Items
    rows: np.ndarray
    is_vocabulary: bool
    most_levels: int
    places: np.ndarray = field(init=False)
    axes: tuple[str, str] | None = None  # their titles, if they mean anything
    colourings: dict[str, Colouring] = field(default_factory=dict)  # the first is shown
    by_columns: set[str] = field(default_factory=set)  # the colourings that are details
    judge: "Judge | None" = None  # that has learned from the given labels

    @cached_property
    def neighbours(self) -> Found:
        """By the codes, among the items of the map."""
        if len(self.rows) == 1:
            return np.empty((1, 0)), np.empty((1, 0), int)
        return Neighbours(self.items.usable_points()).own_neighbours(layout.NEIGHBOURS)

    @property
    def names(self) -> pl.Series:
        return self.items.names.gather(self.rows)

    def colour(self, name: str, colouring: Colouring) -> None:
        self.colourings[name] = colouring.of_rows(self.rows)


def open_for_map(
    embedder: Embedder, data: Any, reading: Reading, words: int | None, usual_words: int
) -> tuple[Embedder, Source]:
    """Without data, a text model maps its most frequent words."""
    if data is None and can(embedder, HasWords):
        embedder = embedder.word_vectors().head(words or usual_words)
    elif words is not None:
        raise OptionError("--words is for the map of a text model without INPUT. Leave it out.")
    return embedder, embedder.open(data, reading)


def map_content(
    items: Items,
    color: Any,
    labels: Any,
    layout_name: str | None,
    report: Callback,
    most_levels: int = MOST_LEVELS,
    known: "Known | None" = None,
) -> MapContent:
    """`color` is a column's name, "outliers", or a value for each item.

    With `labels`, as for `classify`, items are coloured by their predicted labels. `known`
    is those labels, if they have been read.
    """
    is_vocabulary = isinstance(items.source, Vocabulary)
    content = MapContent(items, items.usable_rows(), is_vocabulary, most_levels)
    if isinstance(color, str):
        _colour_by_name(content, color, report)
    elif color is not None:
        if len(color) != len(items):
            raise InputError(
                f"There are {len(color):,} colours for {len(items):,} items. Give one for each."
            )
        column = pl.Series(np.asarray(color).tolist(), strict=False)
        content.colour(
            str(getattr(color, "name", "") or ""), Colouring.of_values(column, most_levels)
        )
    if labels is not None:
        _colour_by_labels(content, labels, known, report)
    if not content.colourings:
        _colour_unasked(content)
    report(Progress("laying out", 0, 1))
    content.places, content.axes = _places(content, layout_name)
    return content


def _colour_by_labels(
    content: MapContent, labels: Any, known: "Known | None", report: Callback
) -> None:
    from veclearn.tasks.labels.classify import label_items
    from veclearn.tasks.labels.known import known_labels

    is_page, items = known is not None, content.items
    known = known or known_labels(items, labels, report)
    if is_page and known.labels.drop_nulls().n_unique() < 2 and known.examples is None:
        return  # a page can go on from one class
    result = label_items(items, known, report)
    predicted = Colouring.of_categories(result.table["label"], values.EMPTY, content.most_levels)
    content.colour("label by classify" if is_page else "predicted label", predicted)
    content.judge = result.labelling.judge


def _places(content: MapContent, name: str | None) -> tuple[np.ndarray, tuple[str, str] | None]:
    embedder, points = model_of(content.items.embedder), content.items.usable_points()
    variances = embedder.variances() if can(embedder, HasAxes) else None
    name = name or ("components" if variances else "neighbours")
    require_choice("layout", name, LAYOUTS)
    dim = points.shape[1]
    if name == "neighbours" and dim > 2:
        return layout.by_neighbours(points, content.neighbours[1]), None
    main = layout.main_axes(points[:, :2] if variances else points)
    titles = [f"code {i}" for i in range(min(dim, 2))]
    if variances and variances.shares is not None:
        shares = zip(titles, variances.shares, strict=False)
        titles = [f"{title} ({share:.0%} of the variance)" for title, share in shares]
    return main, (titles[0], titles[1] if dim > 1 else "")


def _colour_by_name(content: MapContent, name: str, report: Callback) -> None:
    items = content.items
    if name in ("outlier", "outliers") and not match_column(name, items.source.detail_names()):
        colour_by_outliers(content)
        return
    content.colour(name, Colouring.of_column(items.source, name, content.most_levels))
    content.by_columns.add(name)
    if items.was_trained_on(name):
        remark(
            report,
            f"The model was trained on {name}, so the map is bound to separate it. "
            f"To see whether the other columns do, fit again with --drop {shlex.quote(name)}.",
        )


def colour_by_outliers(content: MapContent) -> None:
    from veclearn.tasks.outliers import outlier_frames

    items = content.items
    if can(model_of(items.embedder), Decodes):
        scores = pl.concat(outlier_frames(items.embedder, items.source, silent))["score"]
    else:
        scores = isolation_frame(items)["score"]
    content.colour("outlier score", Colouring(scores.to_numpy()))


def _colour_unasked(content: MapContent) -> None:
    """Images and documents by their folders, and words by their clusters."""
    source = content.items.source
    if source.are_files and "folder" in source.detail_names():
        if (folders := source.column("folder")).n_unique() > 1:
            content.colour("folder", Colouring.of_categories(folders, most=content.most_levels))
            content.by_columns.add("folder")
    elif content.is_vocabulary and len(content.rows) >= 60 and content.most_levels == MOST_LEVELS:
        from veclearn.tasks.cluster import group
        from veclearn.tasks.cluster.naming import after_words

        groups = group(content.items.usable_points(), min(MOST_LEVELS, len(content.rows) // 20))
        names = after_words(content.names, groups.typical)
        content.colourings["cluster"] = Colouring(groups.labels, names)
