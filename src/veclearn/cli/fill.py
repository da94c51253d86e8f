"""`veclearn fill`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(epilog=example("fill sales.safetensors sales.csv -o sales-filled.csv"))
@click.argument("model")
@click.argument("source", metavar="[TABLE]", required=False)
@options.output("The table as it was, with its empty cells filled.")
@options.as_json
@options.reading
def fill(
    model: str, source: str | None, output: str, overwrite: bool, as_json: bool, reading: Reading
) -> None:
    """Guesses for a table's empty cells, and how good such guesses are."""
    from veclearn.progress import reporting
    from veclearn.tasks.fill.task import fill_by_reading

    with reporting(True) as report:
        _, summary = fill_by_reading(model, source, output, reading, overwrite, report)
    filled, empty = summary["filled"].sum(), summary["empty"].sum()
    if not empty:
        printing.tell(
            "No cell is empty. If a value such as -999 means none, name it with --missing."
        )
    else:
        printing.tell(f"Filled {filled:,} of {empty:,} empty cells.")
    if summary["error"].count():
        printing.tell(
            "The errors are on known cells that were hidden; plain_error is that of the median, "
            "or the commonest value."
        )
    printing.print_rows(summary.to_dicts(), as_json)
