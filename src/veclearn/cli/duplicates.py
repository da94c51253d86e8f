"""`veclearn duplicates`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

if TYPE_CHECKING:
    import polars as pl

LISTED_GROUPS, LISTED = 10, 4  # and items of each
DRAWN_GROUPS, DRAWN = 40, 8
_CAPTIONED = ["item", "group", "similarity", "keep", "row"]


@click.command(epilog=example("duplicates photos.safetensors photos/ -o copies.csv"))
@options.model_and_input
@options.output("A table of item, group, similarity and keep.")
@options.as_json
@options.reading
def duplicates(
    model: str, source: str | None, output: str, overwrite: bool, as_json: bool, reading: Reading
) -> None:
    """Exact and near copies, in groups, with the one to keep. Nothing is deleted."""
    from veclearn.cli.table_job import TableJob
    from veclearn.progress import reporting
    from veclearn.tasks.duplicates.find import duplicates_among, items_to_compare

    job = TableJob(model, source, None, output, overwrite)
    embedder, opened = job.open(reading)
    with reporting(True) as report:
        items = items_to_compare(embedder, opened, report)
        table = duplicates_among(items, report)
    job.write(table.drop("row"))

    first = _first(table, LISTED_GROUPS, LISTED)
    shown = first.select("group", "similarity", "keep")
    if len(first):
        columns = items.telling_columns()[:4]
        shown = shown.hstack(items.describe(first["row"].to_numpy(), columns, shown.columns))
    groups = int(table["keep"].sum())
    spare = len(table) - groups
    if as_json:
        counts = {"items": len(items), "groups": groups, "copies": spare}
        printing.print_json(counts | {"first_groups": shown.to_dicts()})
    elif groups:
        click.echo(f"{spare:,} of {len(items):,} items are spare copies, in {groups:,} group(s).\n")
        printing.print_rows(shown.to_dicts(), False)
    else:
        click.echo(f"No copies among {len(items):,} items.")

    if groups:
        job.draw(items, *_tiles(_first(table, DRAWN_GROUPS, DRAWN)))


def _first(table: pl.DataFrame, groups: int, members: int) -> pl.DataFrame:
    leading = table.filter(table["group"] < groups)
    return leading.group_by("group", maintain_order=True).head(members)


def _tiles(table: pl.DataFrame) -> tuple[list[tuple[int | None, str]], int]:
    """A line of the sheet holds as many whole groups as fit, with a gap after each."""
    width = DRAWN + 1
    tiles: list[tuple[int | None, str]] = []
    for members in table.partition_by("group"):
        if len(members) > (free := -len(tiles) % width):
            tiles += [(None, "")] * free
        for item, group, similarity, keep, row in members[_CAPTIONED].rows():
            tiles.append((row, f"{group}: keep\n{item}" if keep else f"{similarity:.3f}\n{item}"))
        if len(tiles) % width:
            tiles.append((None, ""))
    return tiles, min(width, len(tiles))
