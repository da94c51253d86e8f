"""`veclearn cluster`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

LISTED, DRAWN = 3, 8  # typical items of each group
MOST_DRAWN = 50  # groups


@click.command(epilog=example("cluster photos.safetensors photos/ -o groups.csv"))
@options.model_and_input
@click.option(
    "-n",
    "--clusters",
    "n",
    type=click.IntRange(1),
    help="How many groups. [default: from the data]",
)
@options.output("A table of item, cluster and rank.")
@options.as_json
@options.reading
def cluster(
    model: str,
    source: str | None,
    n: int | None,
    output: str,
    overwrite: bool,
    as_json: bool,
    reading: Reading,
) -> None:
    """Groups, each with its most typical items. MODEL can be a file of codes."""
    import polars as pl
    from more_itertools import padded

    from veclearn.cli.table_job import TableJob
    from veclearn.progress import reporting
    from veclearn.tasks.cluster import cluster_items

    job = TableJob(model, source, None, output, overwrite)
    with reporting(True) as report:
        items = job.items(reading, report)
    table = cluster_items(items, n)
    job.write(table)
    grouped = table.with_row_index().drop_nulls("cluster")
    ranked = grouped.with_columns(size=pl.len().over("cluster")).sort("cluster", "rank")
    top = ranked.filter(pl.col("rank") <= LISTED)
    details = items.describe(top["index"].to_numpy(), items.telling_columns()[:4])
    shown = top.select("cluster", "size").hstack(details.drop("size", strict=False))
    printing.print_rows(shown.to_dicts(), as_json)
    tiles: list[tuple[int | None, str]] = []
    for number, members in enumerate(ranked.partition_by("cluster")[:MOST_DRAWN]):
        first, *others = padded(members["index"].head(DRAWN), None, DRAWN)
        tiles += [(first, f"cluster {number}"), *((row, "") for row in others)]
    job.draw(items, tiles, DRAWN)
