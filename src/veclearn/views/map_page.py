"""The map as one self-contained web page."""

import html
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from importlib import resources
from string import Template
from typing import Any, Unpack

from veclearn.atomic import replacing
from veclearn.data.reading import Reading, ReadingOptions
from veclearn.data.source import Source
from veclearn.models.loading import ModelLike, as_embedder
from veclearn.models.protocols import Embedder
from veclearn.outputs import Outputs
from veclearn.paths import PathLike
from veclearn.progress import Callback, Shown, reporting
from veclearn.tasks.items import Items
from veclearn.tasks.map.content import PAGE_WORDS, open_for_map
from veclearn.tasks.map.page import page_content, require_page
from veclearn.views.page_data import page_data

_PARTS = resources.files("veclearn.views") / "page"
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w.]+)";\n', re.MULTILINE)


@dataclass(frozen=True)
class MapPage:
    html: str

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        Outputs(overwrite=overwrite).file(path)
        with replacing(path) as draft:
            draft.write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads allow-forms" height="720"'
        style = 'style="width:100%;border:0"'
        return f'<iframe {frame} {style} srcdoc="{html.escape(self.html)}"></iframe>'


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
        return draw_page(*opened, color, labels, layout, show, report)


def draw_page(
    embedder: Embedder,
    source: Source,
    color: Any,
    labels: Any,
    layout: str | None,
    show: Sequence[str],
    report: Callback,
) -> MapPage:
    require_page(source)
    content = page_content(Items.of(embedder, source, report), color, labels, layout, show, report)
    data = json.dumps(page_data(content, report), ensure_ascii=False)
    page = Template((_PARTS / "map.html").read_text("utf-8")).substitute(
        style=(_PARTS / "map.css").read_text("utf-8"),
        script=_script(),
        data=data.replace("<", "\\u003c"),  # so that no text can end the script
    )
    return MapPage(page)


def _script() -> str:
    """The modules as one, each after those that it imports. So no two may define the same name."""
    modules = {f.name: f.read_text("utf-8") for f in _PARTS.iterdir() if f.name.endswith(".js")}
    imports = {name: _IMPORT.findall(modules[name]) for name in sorted(modules)}
    order = TopologicalSorter(imports).static_order()
    return "\n".join(_IMPORT.sub("", modules[name]) for name in order)
