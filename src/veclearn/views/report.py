"""A page of commands with their results, as the demo leaves it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape

from veclearn.atomic import replacing
from veclearn.paths import PathLike

_HEAD = """<!doctype html><meta charset="utf-8"><title>veclearn demo</title>
<style>body { max-width: 1200px; margin: 2em auto; font: 16px/1.5 system-ui, sans-serif }
pre { margin: 4px 0; padding: 6px 12px; overflow-x: auto; background: #f4f4f2 }
img { max-width: 100% }
iframe { width: 100%; height: 720px; border: 1px solid #ddd; box-sizing: border-box }</style>
<h1>veclearn demo</h1>"""


@dataclass(frozen=True)
class Step:
    command: str
    printed: str
    made: str | None  # a picture or a page, beside the report


@dataclass(frozen=True)
class Section:
    title: str
    steps: Sequence[Step]
    skipped: str | None = None  # why the rest of its steps were not run


def write_report(path: PathLike, sections: Sequence[Section]) -> None:
    parts = [part for section in sections for part in _parts(section)]
    with replacing(path) as draft:
        draft.write_text("\n".join([_HEAD, *parts]), "utf-8")


def _parts(section: Section) -> Iterator[str]:
    title = escape(section.title)
    yield f"<h2>{title}</h2>"
    for step in section.steps:
        yield f"<pre><b>$ {escape(step.command)}</b>\n{escape(step.printed)}</pre>"
        made = escape(step.made or "")
        if made.endswith(".html"):
            yield f'<iframe src="{made}" title="{title}" loading="lazy"></iframe>'
            yield f'<p><a href="{made}">Open this map by itself</a>'
        elif made:
            yield f'<img src="{made}" alt="{title}">'
    if section.skipped:
        yield f"<p>Skipped. {escape(section.skipped)}"
