"""Pictures of what a model learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from veclearn.errors import InputError
from veclearn.tasks.evaluate import Restoration, assess
from veclearn.views.figures import Figure, image_rows, styled

SHOWN = 8


def _draw_loss(axes: Axes, history: list[dict[str, float]]) -> None:
    for key, label in (("loss", "training"), ("held_out_loss", "held out")):
        if key in history[0]:
            axes.plot([e["epoch"] for e in history], [e[key] for e in history], ".-", label=label)
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)


def _draw_variance(axes: Axes, model: Any) -> None:
    shares = getattr(model, "explained_variance_ratio_", None)
    values = model.explained_variance_ if shares is None else shares
    axes.bar(np.arange(len(values)), values, label="each")
    if shares is not None:
        axes.plot(np.cumsum(shares), ".-", color="C1", label="cumulative")
        axes.legend(frameon=False)
    axes.set(xlabel="component", ylabel="variance" if shares is None else "share of variance")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


@styled
def plot_loss(model: Any) -> Figure:
    """The loss in each epoch."""
    if not model.history_:
        raise InputError(
            f"A {model.kind} model is solved, not trained, so it has no loss. Use plot_variance."
        )
    figure = Figure(figsize=(6, 3.5))
    _draw_loss(figure.subplots(), model.history_)
    return figure


@styled
def plot_variance(model: Any) -> Figure:
    """The variance along each of a PCA's or a KernelPCA's components."""
    if not hasattr(model, "explained_variance_"):
        raise InputError(
            "Only a fitted PCA or KernelPCA has components with variances. Use plot_loss."
        )
    figure = Figure(figsize=(6, 3.5))
    _draw_variance(figure.subplots(), model)
    return figure


def plot_restorations(model: Any, data: Any) -> Figure:
    """Originals beside their restorations, over the loss curve or the explained variance."""
    return restoration_figure(model, assess(model, data))


@styled
def restoration_figure(model: Any, result: Restoration) -> Figure:
    sharpening = model.features_.kind == "images" and hasattr(model, "snapshots_")
    heights = [2.4 if model.features_.kind == "images" else 4.6, *[5.5] * sharpening, 2.6]
    figure = Figure(figsize=(10, sum(heights)))
    top, *middle, bottom = figure.subfigures(
        len(heights), height_ratios=heights, squeeze=False
    ).ravel()
    top.suptitle(f"Restored from {model.n_components_} numbers each")
    if model.features_.kind == "images":
        shape = (-1, *model.features_.shape)
        image_rows(
            top,
            {
                "original": result.originals[:SHOWN].reshape(shape),
                "restored": result.restored[:SHOWN].reshape(shape),
            },
        )
    else:
        _draw_columns(top, model.features_, result)
    for part in middle:
        part.suptitle("During training")
        epochs = np.unique(np.geomspace(1, len(model.snapshots_), 4).round().astype(int))
        stages = {
            f"epoch {e}": (model.snapshots_[e - 1] * model.unit_ + model.mean_).reshape(shape)
            for e in epochs
        }
        image_rows(part, {"original": model.shown_.reshape(shape), **stages})
    if model.history_:
        _draw_loss(bottom.subplots(), model.history_)
    else:
        _draw_variance(bottom.subplots(), model)
    return figure


def _draw_columns(figure: FigureBase, encoder: Any, result: Restoration) -> None:
    """Restored against original values for the first columns, in their own units."""
    originals = result.originals[:1000]
    restored = result.restored[:1000]
    names = encoder.feature_names()
    columns = {column.name: column for column in getattr(encoder, "columns", [])}
    shown = [j for j, name in enumerate(names) if name in columns] or list(
        np.argsort(-np.nan_to_num(originals).var(axis=0))
    )
    grid = figure.subplots(2, SHOWN // 2).ravel()
    for axes, j in zip(grid, shown, strict=False):
        column = columns.get(names[j])
        scale, centre = (column.scale, column.centre) if column else (1, 0)
        x, y = originals[:, j] * scale + centre, restored[:, j] * scale + centre
        axes.scatter(x, y, s=5, alpha=0.5, linewidths=0)
        axes.axline((y.mean(), y.mean()), slope=1, color="grey", linewidth=0.7)
        axes.set_title(names[j][:28], fontsize=9)
        axes.tick_params(labelsize=7)
    for axes in grid[len(shown) :]:
        axes.set_visible(False)
    figure.supxlabel("original", fontsize=10)
    figure.supylabel("restored", fontsize=10)
