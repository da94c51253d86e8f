"""`veclearn cluster`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

if TYPE_CHECKING:
    import polars as pl

    from veclearn.tasks.items import Items

LISTED, DRAWN = 3, 8  # typical items of each group, in JSON and on the contact sheet
MOST_DRAWN = 50  # groups
MOST_DETAILS = 4  # columns
LONGEST_QUOTE = 80  # characters


@click.command(epilog=example("cluster photos.safetensors photos/ -o groups.csv"))
@options.model_and_input
@click.option(
    "-n",
    "--clusters",
    "n",
    type=click.IntRange(1),
    help="How many groups. [default: from the data]",
)
@options.output("A table of item, cluster, rank and name.")
@options.sort_into
@options.as_json
@options.reading
def cluster(
    model: str,
    source: str | None,
    n: int | None,
    output: str,
    overwrite: bool,
    sort_into: str | None,
    as_json: bool,
    reading: Reading,
) -> None:
    """Named groups, each with its most typical item. MODEL can be a file of codes."""
    import polars as pl

    from veclearn.cli.table_job import TableJob
    from veclearn.progress import reporting
    from veclearn.tasks.cluster import cluster_items, folder_names
    from veclearn.tasks.sorting import copy_into_folders

    job = TableJob(model, source, None, output, overwrite, sort_into)
    with reporting(True) as report:
        items = job.items(reading, report)
        table = cluster_items(items, n, report)
        job.write(table)
        copy_into_folders(items.source, folder_names(items, table), sort_into, report)
    sized = table.with_row_index().with_columns(size=pl.len().over("cluster"))
    typical = sized.filter(pl.col("rank") <= DRAWN).sort("cluster", "rank")
    if as_json:
        _print_json(items, typical.filter(pl.col("rank") <= LISTED))
    else:
        _print_lines(items, typical.filter(rank=1))
    job.draw(items, _tiles(typical), DRAWN)
    if items.source.has_pictures and typical["cluster"].n_unique() > MOST_DRAWN:
        printing.tell(f"It has the {MOST_DRAWN} largest groups.")


def _print_json(items: Items, typical: pl.DataFrame) -> None:
    columns = items.telling_columns()[:MOST_DETAILS]
    details = items.describe(typical["index"].to_numpy(), columns, taken=["size", "name"])
    printing.print_json(typical.select("cluster", "size", "name").hstack(details).to_dicts())


def _print_lines(items: Items, typical: pl.DataFrame) -> None:
    """A text is shown by its start, and a row by the first columns that the model left out."""
    import polars as pl

    from veclearn.data.text.source import Texts

    source, rows = items.source, typical["index"].to_numpy()
    shown = typical.select("cluster", "size", "name", typical="item")
    if isinstance(source, Texts):
        quotes = [" ".join(text.split()) for text in source.texts_of(rows)]
        quotes = [q if len(q) <= LONGEST_QUOTE else f"{q[:LONGEST_QUOTE]}..." for q in quotes]
        shown = shown.with_columns(text=pl.Series(quotes))
    elif source.are_files:
        shown = shown.drop("typical")  # which the name is
    else:
        columns = [name for name in items.telling_columns() if not items.was_trained_on(name)]
        details = items.describe(rows, columns[:MOST_DETAILS], taken=shown.columns)
        shown = shown.hstack(details.drop("item"))
    printing.print_rows(shown.to_dicts(), as_json=False)


def _tiles(typical: pl.DataFrame) -> list[tuple[int | None, str]]:
    """A row of the contact sheet for each group."""
    from more_itertools import padded

    tiles: list[tuple[int | None, str]] = []
    for members in typical.partition_by("cluster")[:MOST_DRAWN]:
        number, size, name = members.select("cluster", "size", "name").row(0)
        first, *others = padded(members["index"], None, DRAWN)
        tiles += [(first, f"cluster {number}, size {size:,}: {name}"), *((r, "") for r in others)]
    return tiles
