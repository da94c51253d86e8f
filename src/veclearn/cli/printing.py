"""The printing of results."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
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


def _width(text: str) -> int:
    """In a terminal, where a Chinese character takes two places and an accent none."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def print_columns(lines: Iterable[Sequence[Any]], longest: int = LONGEST_CELL) -> None:
    rows = [[_cell(value, longest) for value in line] for line in lines]
    widths = [max(map(_width, column)) for column in zip_longest(*rows, fillvalue="")]
    for row in rows:
        cells = zip(row, widths, strict=False)
        click.echo("  ".join(text + " " * (width - _width(text)) for text, width in cells).rstrip())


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
