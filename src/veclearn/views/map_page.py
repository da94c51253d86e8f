"""The map as one self-contained web page."""

import base64
import html
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from string import Template
from typing import Any, Unpack

import numpy as np
import polars as pl
from PIL import Image
from plotly.offline import get_plotlyjs

from veclearn.atomic import replacing
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.tables import values
from veclearn.data.tables.agreement import SHOWN_CHARACTERS
from veclearn.data.write import FORMULA, PLAIN_NUMBER
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.progress import Shown, reporting
from veclearn.tasks.items import Items
from veclearn.tasks.map.content import PAGE_WORDS, MapContent, open_for_map
from veclearn.tasks.map.page import PageContent, page_content
from veclearn.views.palette import GREY, PALETTE

SHEET = 32  # thumbnails along each side of a sheet


@dataclass(frozen=True)
class MapPage:
    html: str

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        Outputs(overwrite=overwrite).file(path)
        with replacing(path) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" style="width:100%;height:640px;border:0"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def map_page(
    model: ModelLike,
    data: Any = None,
    color: Any = None,
    *,
    labels: Any = None,
    show: Sequence[str] = (),
    words: int | None = None,
    layout: str | None = None,
    id: str | None = None,
    text_column: str | None = None,
    progress: Shown = None,
    **reading: Unpack[ReadingOptions],
) -> MapPage:
    """As `plot_map`, but interactive. A notebook shows the result, and its `save` writes a file.

    Columns that the model dropped are left out, unless `color`, `labels` or `show` names them.
    """
    answers = Reading(id=id, text_column=text_column, **reading)
    opened = open_for_map(as_embedder(model), data, answers, words, PAGE_WORDS)
    with reporting(progress) as report:
        return draw_page(
            page_content(Items.of(*opened, report), color, labels, layout, show, report)
        )


def draw_page(shown: PageContent) -> MapPage:
    found, items = shown.map, shown.map.items
    content = {
        "title": items.source.name.replace("\\", "/").rpartition("/")[2] or "Map",
        "x": _packed(found.places[:, 0], "<f4"),
        "y": _packed(found.places[:, 1], "<f4"),
        "items": values.as_text(found.names).fill_null("").to_list(),
        "numbered": items.names.dtype.is_integer(),
        "details": [[column.name, _shown(column)] for column in shown.details],
        "neighbours": _packed(shown.neighbours, "<i4"),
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
    return MapPage(page)


def _shown(column: pl.Series) -> list[str]:
    """Cells short enough to read. Only digits after the decimal point are rounded away."""
    if column.dtype.is_float():
        column = column.round_sig_figs(6).zip_with(column.abs() < 1e4, column.round(2))
    return values.as_text(column).fill_null("").str.slice(0, SHOWN_CHARACTERS).to_list()


def _packed(array: np.ndarray, dtype: str) -> str:
    return base64.b64encode(array.astype(dtype).tobytes()).decode()


def _thumbnails(found: MapContent) -> dict[str, Any] | None:
    n, sheets = len(found.rows), []
    side = 96 if n <= 2000 else 56 if n <= 10_000 else 32
    for start in range(0, n, SHEET**2):
        pictures = found.items.source.pictures(found.rows[start : start + SHEET**2], side)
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
