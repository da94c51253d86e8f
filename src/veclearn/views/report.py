"""A page of commands with their results, as the demo leaves it."""

from collections.abc import Mapping, Sequence
from html import escape

from veclearn.atomic import replacing
from veclearn.paths import PathLike

_HEAD = """<!doctype html><meta charset="utf-8"><title>veclearn demo</title>
<style>body { max-width: 960px; margin: 2em auto; font: 16px/1.5 system-ui, sans-serif }
pre { margin: 4px 0; padding: 6px 12px; overflow-x: auto; background: #f4f4f2 }
img { max-width: 100% }</style>
<h1>veclearn demo</h1>"""


def write_report(
    path: PathLike, sections: Mapping[str, Sequence[tuple[str, str, str | None]]]
) -> None:
    """Each section lists (command, printed text, the picture or page that it made)."""
    parts = [_HEAD]
    for title, steps in sections.items():
        parts.append(f"<h2>{escape(title)}</h2>")
        for command, printed, made in steps:
            parts.append(f"<pre><b>$ {escape(command)}</b>\n{escape(printed)}</pre>")
            if made and made.endswith(".html"):
                parts.append(f'<p><a href="{escape(made)}">Explore this map</a>')
            elif made:
                parts.append(f'<img src="{escape(made)}" alt="{escape(title)}">')
    with replacing(path) as draft:
        draft.write_text("\n".join(parts), "utf-8")
