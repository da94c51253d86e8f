"""Arguments and options that several commands share."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import click

from veclearn.data.reading import UNITS, Reading
from veclearn.device import using_device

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
    return stack(
        click.option("-o", "--output", required=required, metavar="PATH", help=what), overwrite
    )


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


overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace a file even if it may be an original or hold labels."
)
model_and_input = stack(
    click.argument("model"), click.argument("source", metavar="[INPUT]", required=False)
)
id = click.option("--id", metavar="COLUMN", help="The column that names the items.")


def _only_one(_: click.Context, __: click.Parameter, columns: tuple[str, ...]) -> str | None:
    if len(set(columns)) > 1:
        raise click.BadParameter("it takes one column. To use several, join them into one first.")
    return columns[0] if columns else None


text_column = click.option(
    "--text-column",
    metavar="COLUMN",
    multiple=True,
    callback=_only_one,
    help="The column of a table that holds the texts.",
)
layout = stack(
    encoding,
    click.option(
        "--separator",
        metavar="MARK",
        help="Between a table's cells: such as ; or tab, space or none.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Whether a table's first row names its columns."
    ),
)
skip_broken = click.option(
    "--skip-broken",
    is_flag=True,
    default=None,
    help="Leave out images and documents that cannot be read.",
)
unit = click.option(
    "--unit",
    type=click.Choice(UNITS),
    help="Whether each line of text or each whole file is an item. "
    "[default: as the model was fitted; else line, but file for an encoder on documents]",
)
spelling = stack(
    layout,
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, if a table leaves it open.",
    ),
    click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="The order of day, month and year.",
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="MARK",
        help="Another spelling of a missing cell, such as -999.",
    ),
    skip_broken,
)
SPELLING = ("encoding", "separator", "header", "decimal", "dates", "missing", "skip_broken", "unit")
device = click.option(
    "--device",
    expose_value=False,
    callback=lambda context, _, name: name and context.with_resource(using_device(name)),
    help="For a model with a network: cpu, cuda, mps, ... [default: cuda if there is one]",
)
LABELS_HELP = (
    "A column of INPUT, a table with the columns item and label, or a folder with a subfolder for "
    "each class."
)
sort_into = click.option(
    "--sort-into", metavar="FOLDER", help="Copy the items' files into a subfolder for each result."
)


def reading(command: Callable[..., None]) -> Any:
    """The options that say how to read INPUT, which the command gets as one `reading`."""

    @functools.wraps(command)
    def with_reading(**options: Any) -> None:
        answers = {name: options.pop(name) for name in (*SPELLING, "id", "text_column")}
        command(reading=Reading(**given(**answers)), **options)

    return stack(id, text_column, unit, spelling, device)(with_reading)


def refuse_unsuited(options: dict[str, Any], suited_to: str) -> None:
    """An option is never ignored in silence."""
    if names := list(given(**options)):
        flag = "-n" if names[0] == "n" else f"--{names[0].replace('_', '-')}"
        raise click.UsageError(f"{flag} is for {suited_to}.")
