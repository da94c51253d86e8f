"""The map as a picture."""

from typing import Any, Unpack

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D

from veclearn.data.reading import Reading, ReadingOptions
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.progress import Shown, reporting
from veclearn.tasks.items import Items
from veclearn.tasks.map.content import (
    PICTURE_WORDS,
    MapContent,
    map_content,
    open_for_map,
)
from veclearn.views.figures import Figure, styled
from veclearn.views.palette import GREY, PALETTE

MOST_LABELS = 450  # words that are written; more would hide the points


def plot_map(
    model: ModelLike,
    data: Any = None,
    color: Any = None,
    *,
    labels: Any = None,
    words: int | None = None,
    layout: str | None = None,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> Figure:
    """A map of `data`, or of a text model's most frequent `words`.

    `color` is a column's name, "outliers", or a value for each item. With `labels`, as for
    `classify`, items are coloured by their predicted labels.
    """
    answers = Reading(id=id, text_column=text_column, **reading)
    opened = open_for_map(as_embedder(model), data, answers, words, PICTURE_WORDS)
    with reporting(progress) as report:
        return map_figure(map_content(Items.of(*opened, report), color, labels, layout, report))


@styled
def map_figure(found: MapContent) -> Figure:
    n = len(found.places)
    figure = Figure(figsize=(15, 10.5) if found.is_vocabulary and n > 100 else (8.5, 6.5))
    axes = figure.subplots()
    x, y = found.places.T
    order = np.random.default_rng(0).permutation(n)  # so that no colour always lies on top
    dots: dict[str, Any] = {
        "s": np.clip(12_000 / n, 1.5, 28),
        "linewidths": 0,
        "rasterized": n > 5000,
    }
    name, colouring = next(iter(found.colourings.items()), ("", None))
    if colouring is None:
        axes.scatter(*found.places.T, **dots)
    elif colouring.levels is None:
        low, high = np.nanquantile(colouring.values, [0.01, 0.99])
        axes.scatter(*found.places[np.isnan(colouring.values)].T, color=GREY, **dots)
        drawn = axes.scatter(
            x[order], y[order], c=colouring.values[order], vmin=low, vmax=high, **dots
        )
        figure.colorbar(drawn, label=name, extend="both", shrink=0.8)
    else:
        order = order[np.argsort(colouring.values[order] >= 0, kind="stable")]
        colours = to_rgba_array([*PALETTE, GREY])  # as names, each dot's would be parsed
        axes.scatter(x[order], y[order], c=colours[colouring.values[order]], **dots)
        entries = list(zip(colouring.levels, PALETTE, strict=False))
        if (colouring.values < 0).any():
            entries.append(("other or none", GREY))
        handles = [Line2D([], [], marker="o", linestyle="", color=colour) for _, colour in entries]
        legend = figure.legend(
            handles, ["-"] * len(entries), title=name, loc="outside right upper", frameon=False
        )
        for text, (level, _) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(level[:40])  # set afterwards, as a legend drops labels that start with _
    if found.axes:
        axes.set(xlabel=found.axes[0], ylabel=found.axes[1])
    else:
        axes.set_axis_off()
    if found.is_vocabulary:
        _label_words(figure, axes, found)
    return figure


def _label_words(figure: Figure, axes: Axes, found: MapContent) -> None:
    """Name as many words as fit without overlapping, the most frequent first."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine("none")
    taken = np.empty((0, 4))
    for word, place in zip(found.names, found.places, strict=True):
        x, y = axes.transData.transform(place)
        if (
            (taken[:, 0] < x) & (x < taken[:, 2]) & (taken[:, 1] < y + 6) & (y + 6 < taken[:, 3])
        ).any():
            continue
        label = axes.text(place[0], place[1], word[:24], fontsize=8.5, ha="center", va="bottom")
        box = label.get_window_extent(canvas.get_renderer()).padded(1.5).extents
        if ((taken[:, :2] < box[2:]) & (taken[:, 2:] > box[:2])).all(axis=1).any():
            label.remove()
            continue
        taken = np.vstack([taken, box])
        if len(taken) == MOST_LABELS:
            break
