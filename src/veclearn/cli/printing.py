"""The printing of results."""

import io
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

LONGEST_CELL = 160  # characters


def tell(text: str) -> None:
    click.echo(text, err=True)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2, default=_plain))


def _cell(value: Any, longest: int = LONGEST_CELL) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 0.001 <= abs(value) < 1000 or not value else f"{value:.4g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    text = "-" if value is None else str(value)
    text = text if len(text) <= longest else text[: longest - 3] + "..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)  # no terminal codes


def print_columns(lines: Iterable[Sequence[Any]], longest: int = LONGEST_CELL) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=False, pad_edge=False)
    for line in lines:
        table.add_row(*(Text(_cell(value, longest)) for value in line))
    unwrapped = Console(width=2**20, file=io.StringIO(), force_jupyter=False)
    for segments in unwrapped.render_lines(table, pad=False):
        click.echo("".join(segment.text for segment in segments).rstrip())


def print_rows(
    rows: Sequence[Mapping[str, Any]], as_json: bool, longest: int = LONGEST_CELL
) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        print_columns([list(rows[0]), *(list(row.values()) for row in rows)], longest)


def print_facts(facts: Mapping[str, Any], as_json: bool) -> None:
    """Named values, then any lists of records as tables."""
    if as_json:
        print_json(facts)
        return
    tables = {
        k: v for k, v in facts.items() if isinstance(v, list) and v and isinstance(v[0], dict)
    }
    print_columns((name.replace("_", " "), v) for name, v in facts.items() if name not in tables)
    for rows in tables.values():
        click.echo()
        print_rows(rows, False)
