"""`veclearn outliers`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.contact_sheet import draw_sheet
from veclearn.cli.options import example
from veclearn.data.reading import Reading

DRAWN = 30  # images at least


@click.command(epilog=example("outliers sales.safetensors sales.csv -o scores.csv"))
@options.model_and_input
@options.output("A table of every item's score.", required=False)
@options.count(10, "How many of the oddest to list.")
@options.as_json
@options.reading
def outliers(
    model: str,
    source: str | None,
    output: str | None,
    overwrite: bool,
    n: int,
    as_json: bool,
    reading: Reading,
) -> None:
    """A score for each row, image or text, with the columns that cause it."""
    from more_itertools import consume

    from veclearn.cli.opening import open_input
    from veclearn.data.suffixes import WRITTEN_TABLES
    from veclearn.data.write import write_table
    from veclearn.models.loading import as_embedder
    from veclearn.outputs import Outputs
    from veclearn.progress import reporting
    from veclearn.tasks.outliers import outlier_frames
    from veclearn.tasks.outliers.oddest import Tally, with_details

    embedder, tally = as_embedder(model), Tally(max(n, DRAWN))
    opened = open_input(embedder, source, reading)
    outputs = Outputs([model, *opened.files], overwrite)
    with reporting(True) as report:
        frames = map(tally.add, outlier_frames(embedder, opened, report))
        if output:
            outputs.file(output, WRITTEN_TABLES)
            write_table(output, frames)
        else:
            consume(frames)
    printing.tell(
        f"{tally.flagged:,} of {tally.seen:,} items stand far out. A score near 1 is usual."
    )
    printing.print_rows(with_details(tally.oddest.head(n), opened).to_dicts(), as_json)
    if output and opened.has_pictures:
        tiles = [
            (row, f"{score:.2f}{', outlier' if is_outlier else ''}\n{item}")
            for row, item, score, is_outlier in tally.oddest["row", "item", "score", "outlier"]
            .drop_nulls()
            .rows()
        ]
        draw_sheet(opened, tiles, output, outputs)
