"""The map as a picture."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.lines import Line2D

from veclearn.tasks.map.content import GREY, PALETTE, MapData, map_data
from veclearn.views.figures import Figure, styled

MOST_LABELS = 450


def plot_map(model: Any, data: Any = None, color: Any = None, **options: Any) -> Figure:
    """A map of `data`, or of a text model's most frequent words.

    `color` is a column's name, "outliers", or a value for each item.
    """
    return map_figure(map_data(model, data, color, **options))


@styled
def map_figure(found: MapData) -> Figure:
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
        axes.scatter(
            x[order], y[order], c=np.array([*PALETTE, GREY])[colouring.values[order]], **dots
        )
        entries = list(zip(colouring.levels, PALETTE, strict=False)) + [
            ("other or none", GREY)
        ] * bool((colouring.values < 0).any())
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


def _label_words(figure: Figure, axes: Axes, found: MapData) -> None:
    """Name as many words as fit without overlapping, the most frequent first."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    figure.set_layout_engine("none")
    taken = np.empty((0, 4))
    for word, place in zip(found.items.names, found.places, strict=True):
        x, y = axes.transData.transform(place)
        if (
            (taken[:, 0] < x) & (x < taken[:, 2]) & (taken[:, 1] < y + 6) & (y + 6 < taken[:, 3])
        ).any():
            continue
        label = axes.text(place[0], place[1], word[:24], fontsize=8.5, ha="center", va="bottom")
        box = label.get_window_extent(canvas.get_renderer()).padded(1.5).extents
        if ((taken[:, :2] < box[2:]) & (taken[:, 2:] > box[:2])).all(axis=1).any():
            label.remove()
        elif len(taken := np.vstack([taken, box])) == MOST_LABELS:
            break
