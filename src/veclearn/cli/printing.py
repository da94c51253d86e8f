"""Options that several commands share, and the printing of results."""

import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]


def stack(*decorators: Decorator) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def example(*commands: str) -> str:
    """A command's epilog; \\b keeps click from rewrapping it."""
    return "\b\nExample:\n" + "\n".join(f"  veclearn {command}" for command in commands)


def output(what: str, required: bool = True) -> Decorator:
    return click.option("-o", "--output", required=required, metavar="PATH", help=what)


def count(default: int, what: str) -> Decorator:
    return click.option(
        "-n", "n", type=click.IntRange(1), default=default, show_default=True, help=what
    )


as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")
encoding = click.option("--encoding", help="The input's text encoding, if it is not recognised.")
limit = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Load only the N most frequent words."
)


def given(**options: Any) -> dict[str, Any]:
    """The options that were typed, so that the library's defaults hold for the rest."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def tell(text: str) -> None:
    click.echo(text, err=True)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value, ensure_ascii=False, indent=2, default=_plain))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.4f}" if 0.001 <= abs(value) < 1000 or not value else f"{value:.4g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    text = "-" if value is None else str(value)
    text = text if len(text) <= 160 else text[:157] + "..."
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)  # no terminal codes


def print_columns(lines: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=False, pad_edge=False)
    for line in lines:
        table.add_row(*(Text(_cell(value)) for value in line))
    unwrapped = Console(width=2**20, file=io.StringIO(), force_jupyter=False)
    for segments in unwrapped.render_lines(table, pad=False):
        click.echo("".join(segment.text for segment in segments).rstrip())


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        print_columns([list(rows[0]), *(list(row.values()) for row in rows)])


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
