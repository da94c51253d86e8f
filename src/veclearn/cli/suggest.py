"""`veclearn suggest`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading

MOST_DRAWN = 900


@click.command(epilog=example("suggest photos.safetensors photos/ -n 100 -o labels.csv"))
@options.model_and_input
@click.option("--labels", help="Those known so far. " + options.LABELS_HELP)
@options.count(100, "How many to suggest.")
@options.output("A table to fill in.")
@options.reading
def suggest(
    model: str,
    source: str | None,
    labels: str | None,
    n: int,
    output: str,
    overwrite: bool,
    reading: Reading,
) -> None:
    """The items most worth labelling next. MODEL can be a file of codes."""
    from veclearn.cli.table_job import TableJob
    from veclearn.progress import reporting
    from veclearn.tasks.labels.known import known_labels
    from veclearn.tasks.labels.suggest import suggested_rows, to_fill_in

    job = TableJob(model, source, labels, output, overwrite)
    with reporting(True) as report:
        items = job.items(reading, report)
        known = known_labels(items, labels, report)
        rows = suggested_rows(items, known, n, report)
    job.write(to_fill_in(items, known.labels, rows))
    job.draw(items, [(row, str(number)) for number, row in enumerate(rows[:MOST_DRAWN], 1)])
    printing.tell(
        f"Fill in the label column of the first {len(rows)} rows of {output}, then pass it to "
        "`veclearn classify` as --labels."
    )
