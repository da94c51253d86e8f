"""The map as one self-contained web page."""

import base64
import html
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from plotly.offline import get_plotlyjs

from veclearn import neighbours
from veclearn.atomic import PathLike, replacing
from veclearn.data.source import plain_name
from veclearn.data.tables import values
from veclearn.data.write import FORMULA, PLAIN_NUMBER
from veclearn.errors import InputError
from veclearn.models.rows.base import RowModel
from veclearn.tasks.map.content import (
    GREY,
    PALETTE,
    Colouring,
    MapData,
    map_data,
    outlier_colouring,
)

PAGE_WORDS = 20_000
MOST_POINTS = 1_000_000
MOST_COLUMNS = 24
NEIGHBOURS = 10
SHEET = 32  # thumbnails along each side of a sheet


@dataclass(frozen=True)
class MapPage:
    html: str
    remarks: list[str]

    def save(self, path: PathLike) -> None:
        with replacing(path) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:640px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def map_page(
    model: Any,
    data: Any = None,
    color: Any = None,
    *,
    show: Sequence[str] = (),
    words: int = PAGE_WORDS,
    **options: Any,
) -> MapPage:
    """As `plot_map`, but interactive. A notebook shows the result, and its `save` writes a file."""
    found = map_data(model, data, color, words=words, **options)
    items = found.items
    if len(items) > MOST_POINTS:
        raise InputError(
            f"A page holds up to {MOST_POINTS:,} points, not {len(items):,}. "
            "Map a sample, or write a .png."
        )
    details = items.describe(np.arange(len(items)), MOST_COLUMNS).drop("item")
    named = [n for n in (color, options.get("labels"), *show) if isinstance(n, str)]
    dropped = model.dropped_columns() if isinstance(model, RowModel) else ()
    hidden = set(map(plain_name, dropped)) - set(map(plain_name, named))
    details = details.drop(name for name in details.columns if plain_name(name) in hidden)
    for column in details:
        colouring = Colouring.of(column)
        if (
            column.name not in found.colourings
            and column.n_unique() > 1
            and (colouring.values >= 0).mean()
            > 0.5 * bool(colouring.levels) * (column.n_unique() > len(PALETTE) + 1)
        ):
            found.colourings[column.name] = colouring
    if isinstance(model, RowModel) and "outlier score" not in found.colourings:
        found.colourings["outlier score"] = outlier_colouring(model, items)
    near = (
        neighbours.own_neighbours(items.points, NEIGHBOURS)[1]
        if len(items) > 1
        else np.empty((1, 0))
    )
    content = {
        "title": items.source.name.replace("\\", "/").rpartition("/")[2] or "Map",
        "x": _packed(found.places[:, 0], "<f4"),
        "y": _packed(found.places[:, 1], "<f4"),
        "items": values.as_text(items.names).fill_null("").to_list(),
        "details": [[column.name, _shown(column)] for column in details],
        "neighbours": _packed(near, "<i4"),
        "colourings": [
            {
                "name": n or "colour",
                "levels": c.levels,
                "values": _packed(c.values, "<f8" if c.levels is None else "i1"),
            }
            for n, c in found.colourings.items()
        ],
        "palette": [*PALETTE, GREY],
        "words": found.is_vocabulary,
        "thumbnails": _thumbnails(found),
        "formula": FORMULA,
        "number": PLAIN_NUMBER,
    }
    parts = resources.files("veclearn.views") / "page"
    page = Template((parts / "map.html").read_text("utf-8")).substitute(
        style=(parts / "map.css").read_text("utf-8"),
        script=(parts / "map.js").read_text("utf-8"),
        plotly=get_plotlyjs(),
        data=json.dumps(content).replace("<", "\\u003c"),  # so that no text can end the script
    )
    return MapPage(page, found.remarks)


def _shown(column: pl.Series) -> list[str]:
    """Cells short enough to read. Only digits after the decimal point are rounded away."""
    if column.dtype.is_float():
        column = column.round_sig_figs(6).zip_with(column.abs() < 1e4, column.round(2))
    return values.as_text(column).fill_null("").str.slice(0, 400).to_list()


def _packed(array: np.ndarray, dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def _thumbnails(found: MapData) -> dict[str, Any] | None:
    n, sheets = len(found.items), []
    side = 96 if n <= 2000 else 56 if n <= 10_000 else 32
    for start in range(0, n, SHEET**2):
        pictures = found.items.source.pictures(np.arange(start, min(start + SHEET**2, n)), side)
        if pictures is None:
            return None
        sheet = Image.new("RGB", (SHEET * side, -(-len(pictures) // SHEET) * side), "white")
        for i, pixels in enumerate(pictures):
            image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
            image = image.resize(
                [max(1, length * side // max(image.size)) for length in image.size]
            )
            sheet.paste(image, (i % SHEET * side, i // SHEET * side))
        sheet.save(buffer := io.BytesIO(), "JPEG", quality=75)
        sheets.append("data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode())
    return {"side": side, "across": SHEET, "sheets": sheets}
