"""Pictures of what a model learned."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from veclearn.data.reading import Reading
from veclearn.features.base import Features
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import (
    Decodes,
    HasAxes,
    HasLoss,
    ShowsTraining,
    Variances,
    can,
    require,
)
from veclearn.tasks.evaluate.restoration import Restoration, score_restoration
from veclearn.views.figures import Figure, image_rows, styled

SHOWN = 8  # images, or columns


def _draw_loss(axes: Axes, history: list[dict[str, float]]) -> None:
    for key, label in (("loss", "training"), ("held_out_loss", "held out")):
        if key in history[0]:
            axes.plot([e["epoch"] for e in history], [e[key] for e in history], ".-", label=label)
    axes.set(xlabel="epoch", ylabel="loss")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(frameon=False)


def _draw_variance(axes: Axes, variances: Variances) -> None:
    shares = variances.shares
    values = variances.each if shares is None else shares
    axes.bar(np.arange(len(values)), values, label="each")
    if shares is not None:
        axes.plot(np.cumsum(shares), ".-", color="C1", label="cumulative")
        axes.legend(frameon=False)
    axes.set(xlabel="component", ylabel="variance" if shares is None else "share of variance")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


@styled
def plot_loss(model: ModelLike) -> Figure:
    """The loss in each epoch."""
    losses = require(as_embedder(model), HasLoss, "plot_loss").losses()
    figure = Figure(figsize=(6, 3.5))
    _draw_loss(figure.subplots(), losses)
    return figure


@styled
def plot_variance(model: ModelLike) -> Figure:
    """The variance along each of a PCA's or a KernelPCA's components."""
    variances = require(as_embedder(model), HasAxes, "plot_variance").variances()
    figure = Figure(figsize=(6, 3.5))
    _draw_variance(figure.subplots(), variances)
    return figure


def plot_restorations(model: ModelLike, data: Any = None) -> Figure:
    """Originals beside their restorations, over the loss curve or the explained variance."""
    embedder = as_embedder(model)
    decoder = require(embedder, Decodes, "plot_restorations")
    return restoration_figure(decoder, score_restoration(decoder, embedder.open(data, Reading())))


@styled
def restoration_figure(model: Decodes, result: Restoration) -> Figure:
    features, shape = model.features_, model.features_.image_shape
    stages = model.training_stages() if shape and can(model, ShowsTraining) else None
    top = 2.4 if shape else 4.6  # inches, for the restorations; then any stages, and the curve
    heights = [top, 5.5, 2.6] if stages else [top, 2.6]
    figure = Figure(figsize=(10, sum(heights)))
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False).ravel()
    parts[0].suptitle(f"Restored from {model.reference_.codes.shape[1]} numbers each")
    if shape:
        pairs = {"original": result.originals[:SHOWN], "restored": result.restored[:SHOWN]}
        image_rows(parts[0], {title: rows.reshape(-1, *shape) for title, rows in pairs.items()})
    else:
        _draw_columns(parts[0], features, result)
    if stages and shape:
        parts[1].suptitle("During training")
        image_rows(parts[1], {title: rows.reshape(-1, *shape) for title, rows in stages.items()})
    if can(model, HasLoss):
        _draw_loss(parts[-1].subplots(), model.losses())
    elif can(model, HasAxes):
        _draw_variance(parts[-1].subplots(), model.variances())
    return figure


def _draw_columns(figure: FigureBase, features: Features, result: Restoration) -> None:
    """Restored against original values for the first columns, in their own units."""
    originals = result.originals[:1000]
    restored = result.restored[:1000]
    names, units = features.feature_names(), features.units()
    most_varied = np.argsort(-np.nan_to_num(originals).var(axis=0)).tolist()
    shown = [j for j, name in enumerate(names) if name in units] or most_varied
    grid = figure.subplots(2, SHOWN // 2).ravel()
    for axes, j in zip(grid, shown, strict=False):
        centre, scale = units.get(names[j], (0, 1))
        x, y = originals[:, j] * scale + centre, restored[:, j] * scale + centre
        axes.scatter(x, y, s=5, alpha=0.5, linewidths=0)
        axes.axline((y.mean(), y.mean()), slope=1, color="grey", linewidth=0.7)
        axes.set_title(names[j][:28], fontsize=9)
        axes.tick_params(labelsize=7)
    for axes in grid[len(shown) :]:
        axes.set_visible(False)
    figure.supxlabel("original", fontsize=10)
    figure.supylabel("restored", fontsize=10)
