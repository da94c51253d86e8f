"""What all figures share: fonts, literal text, image grids and saving."""

import functools
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as PlainFigure

from veclearn.atomic import replacing
from veclearn.data.files import FIGURE_MARK
from veclearn.errors import listed
from veclearn.paths import PathLike
from veclearn.views import fonts

P = ParamSpec("P")
_STYLE = {
    "text.parse_math": False,  # a dollar sign in users' text is a dollar sign
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    "figure.dpi": 120,
}


class Figure(PlainFigure):
    """A Matplotlib figure that a notebook shows without pyplot."""

    def _repr_png_(self) -> bytes:
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


@contextmanager
def _without_glyph_warnings() -> Iterator[None]:
    """Matplotlib warns once for each character, and `save_figure` says it once for all."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @functools.wraps(draw)
    def with_style(*args: P.args, **options: P.kwargs) -> Figure:
        families = [fonts.USUAL]
        while True:
            style: Any = _STYLE | {"font.family": families}
            with matplotlib.rc_context(style), _without_glyph_warnings():
                figure = draw(*args, **options)
            more = [f for f in fonts.families_for(fonts.lacking(figure)) if f not in families]
            if not more:
                return figure
            families = families + more  # and it is drawn again, as a layout follows its fonts

    return with_style


def save_figure(figure: PlainFigure, path: PathLike, kind: str) -> list[str]:
    """Returns any remarks for the user. A PNG says what it is, so that it is never read as data."""
    format = Path(path).suffix[1:].lower()
    metadata = {"Software": f"{FIGURE_MARK}{kind}."} if format == "png" else None
    with replacing(path) as draft, warnings.catch_warnings(action="ignore"):
        figure.savefig(draft, format=format, metadata=metadata)
    if not (lacking := sorted(fonts.lacking(figure))):
        return []
    return [
        f"No installed font has {listed(lacking, 3)}, so {path} shows boxes for them. "
        "Install Noto Sans for their script, or write a .html map."
    ]


def show_image(axes: Axes, image: np.ndarray, low: float = 0, high: float = 1) -> None:
    """Draw (height, width, channels) pixels, with `low` as black and `high` as white."""
    channels = 3 if image.shape[2] > 2 else 1
    shown = np.clip((image[..., :channels].astype(float) - low) / ((high - low) or 1), 0, 1)
    axes.imshow(shown, cmap="gray", vmin=0, vmax=1)
    axes.set(xticks=[], yticks=[], frame_on=False)


def image_rows(
    figure: matplotlib.figure.FigureBase, rows: dict[str, Sequence[np.ndarray] | np.ndarray]
) -> None:
    """A named row of images for each entry, on the first row's scale."""
    first = np.asarray(next(iter(rows.values())))
    grid = figure.subplots(len(rows), len(first), squeeze=False)
    for line, (name, images) in zip(grid, rows.items(), strict=True):
        for axes, image in zip(line, images, strict=True):
            show_image(axes, image, np.nanmin(first), np.nanmax(first))
        line[0].set_ylabel(name, rotation=0, ha="right", va="center")
