"""Contact sheets: many small images, numbered or in named rows."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from veclearn.data.files import CONTACT_SHEET
from veclearn.data.source import Source
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.views.figures import Figure, save_figure, styled

SIDE = 96  # pixels
NAME_LENGTH = 20  # characters
# An item's row or a gap, and a caption. A second line is a file's name, whose end is written small.
Tile = tuple[int | None, str]


def _tiled(
    figure: Figure, pictures: Sequence[np.ndarray | None], captions: Sequence[str], columns: int
) -> None:
    axes = figure.add_axes(
        (0, 0, 1, 1), xlim=(0, columns), ylim=(math.ceil(len(pictures) / columns), 0)
    )
    axes.set_axis_off()
    for i, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        if picture is None:
            continue
        row, column = divmod(i, columns)
        height, width = np.array(picture.shape[:2]) / max(picture.shape[:2])
        extent = (column + 0.04, column + 0.04 + 0.92 * width, row + 0.2 + 0.77 * height, row + 0.2)
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255, extent=extent, aspect="auto")
        title, _, name = caption.partition("\n")
        axes.text(column + 0.04, row + 0.17, title, fontsize=9)
        if name:
            end = name if len(name) <= NAME_LENGTH else f"…{name[1 - NAME_LENGTH :]}"
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(column + 0.05, row + 0.95, end, fontsize=5, bbox=backing)


@styled
def contact_sheet(
    pictures: Sequence[np.ndarray | None], captions: Sequence[str], columns: int | None = None
) -> Figure:
    columns = columns or min(len(pictures), max(10, math.ceil(len(pictures) ** 0.5)))
    figure = Figure(figsize=(0.9 * columns, 1.08 * math.ceil(len(pictures) / columns)))
    figure.set_layout_engine("none")
    _tiled(figure, pictures, captions, columns)
    return figure


def save_sheet(
    source: Source,
    tiles: Sequence[Tile],
    table: PathLike,
    outputs: Outputs,
    columns: int | None = None,
) -> Path:
    """Draw some images beside a table."""
    pictures = source.pictures(np.array([row for row, _ in tiles if row is not None]), SIDE)
    path, drawn = outputs.contact_sheet(table), iter(pictures or [])
    shown = [None if row is None else next(drawn) for row, _ in tiles]
    save_figure(
        contact_sheet(shown, [caption for _, caption in tiles], columns), path, CONTACT_SHEET
    )
    return path
