"""What a map shows, whether it is drawn as a picture or as a page."""

import shlex
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from veclearn.data.tables import values
from veclearn.data.tables.cells import Cells, Origin
from veclearn.errors import InputError, require_choice
from veclearn.models.rows.pca import PCA
from veclearn.tasks.items import Items, encode_items, word_vectors_of
from veclearn.tasks.map import layout as mapping

PALETTE = [
    "#1f77b4",
    "#ff7f0e",
    "#2ca02c",
    "#d62728",
    "#9467bd",
    "#8c564b",
    "#e377c2",
    "#17becf",
    "#bcbd22",
    "#393b79",
    "#aec7e8",
    "#ffbb78",
    "#98df8a",
    "#ff9896",
    "#c5b0d5",
    "#c49c94",
    "#637939",
    "#9edae5",
    "#e7ba52",
    "#7b4173",
]
GREY = "#c8c8c8"
WORDS = 3000
LAYOUTS = ("components", "neighbours")


@dataclass(frozen=True)
class Colouring:
    """Numbers, or places in `levels` with -1 for the rest."""

    values: np.ndarray
    levels: list[str] | None = None

    @classmethod
    def of(cls, column: pl.Series) -> "Colouring":
        text = values.present(values.as_text(column))
        if text.n_unique() > 12 and column.dtype != pl.Categorical:
            try:
                return cls(
                    Cells(
                        column.to_frame("x"), np.arange(len(column)), Origin("", separator=";")
                    ).numbers("x")
                )
            except InputError:
                pass  # categories, then
        keys = values.category_keys(text).alias("key")
        groups = (
            pl.DataFrame([keys, text.alias("text")])
            .drop_nulls()
            .group_by("key")
            .agg(pl.len(), pl.first("text"))
        )
        top = groups.sort("len", "key", descending=[True, False]).head(len(PALETTE))
        top = top.sort(pl.col("key").cast(pl.Float64, strict=False), "key", nulls_last=True)
        places = keys.replace_strict(top["key"], range(len(top)), default=-1, return_dtype=pl.Int32)
        return cls(places.fill_null(-1).to_numpy(), top["text"].to_list())


@dataclass
class MapData:
    items: Items
    places: np.ndarray
    axes: tuple[str, str] | None  # their titles, if they mean anything
    is_vocabulary: bool
    colourings: dict[str, Colouring] = field(default_factory=dict)  # the first is shown
    remarks: list[str] = field(default_factory=list)


def map_data(
    model: Any,
    data: Any = None,
    color: Any = None,
    *,
    labels: Any = None,
    words: int = WORDS,
    layout: str | None = None,
    **options: Any,
) -> MapData:
    """`color` is a column's name, "outliers", or a value for each item.

    With `labels`, as for `classify`, items are coloured by their predicted labels.
    """
    vectors = word_vectors_of(model)
    is_vocabulary = vectors is not None and data is None
    items = encode_items(
        vectors.head(words) if vectors is not None and is_vocabulary else model, data, **options
    )
    found = MapData(items, np.empty(0), None, is_vocabulary)
    if isinstance(color, str):
        _colour_by_name(found, model, color)
    elif color is not None:
        if len(color) != len(items):
            raise InputError(
                f"There are {len(color):,} colours for {len(items):,} items. Give one for each."
            )
        found.colourings[str(getattr(color, "name", "") or "")] = Colouring.of(
            pl.Series(np.asarray(color).tolist(), strict=False)
        )
    if labels is not None:
        from veclearn.tasks.labels.classify import label_items

        found.colourings["predicted label"] = Colouring.of(
            label_items(items, labels).table["label"]
        )
    if (
        not found.colourings
        and len(getattr(items.source, "paths", [])) == len(items)
        and items.source.column("folder").n_unique() > 1
    ):
        found.colourings["folder"] = Colouring.of(items.source.column("folder"))
    ordered = hasattr(model, "explained_variance_")  # so the first two codes are the main ones
    require_choice(
        "layout", layout := layout or ("components" if ordered else "neighbours"), LAYOUTS
    )
    if layout == "components" and not ordered and items.codes.shape[1] > 2:
        found.places = PCA(2).fit_transform(items.points)
    else:
        found.places = mapping.places(
            items.points[:, :2] if layout == "components" else items.points
        )
    if layout == "components" or items.codes.shape[1] <= 2:
        shares = [
            f" ({s:.0%} of the variance)" for s in getattr(model, "explained_variance_ratio_", [])
        ] + ["", ""]
        found.axes = (
            f"code 0{shares[0]}",
            f"code 1{shares[1]}" if items.codes.shape[1] > 1 else "",
        )
    if is_vocabulary and not found.colourings and len(items) >= 60:
        from veclearn.tasks.cluster import group

        groups = group(items.points, min(len(PALETTE), len(items) // 20))
        # A cluster is named after the most frequent of its typical words.
        typical = (np.sort(rows[: max(3, len(rows) // 4)])[:3] for rows in groups.typical)
        names = [", ".join(items.names.gather(rows)) for rows in typical]
        found.colourings["cluster"] = Colouring(groups.labels, names)
    return found


def _colour_by_name(found: MapData, model: Any, name: str) -> None:
    source = found.items.source
    try:
        column = source.column(name)
    except InputError:
        if name not in ("outlier", "outliers"):
            raise
        found.colourings["outlier score"] = outlier_colouring(model, found.items)
        return
    found.colourings[name] = Colouring.of(column)
    if found.items.was_trained_on(name):
        found.remarks.append(
            f"The model was trained on {name}, so the map is bound to separate it. "
            f"To see whether the other columns do, fit again with --drop {shlex.quote(name)}."
        )


def outlier_colouring(model: Any, items: Items) -> Colouring:
    from veclearn.tasks.outliers import find_outliers

    return Colouring(find_outliers(model, items.source)["score"].to_numpy())
