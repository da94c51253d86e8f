"""`veclearn embed`."""

import click

from veclearn.cli import options
from veclearn.cli.options import example
from veclearn.data.reading import Reading


@click.command(
    epilog=example(
        "embed wiki.safetensors messages.txt -o messages.npy",
        "embed sales.safetensors new.csv -o codes.csv",
    )
)
@options.model_and_input
@click.option(
    "--weighting",
    type=click.Choice(["frequency", "mean"]),
    help="Of a text's words. [default: frequency]",
)
@options.output("A .npy, .csv or .parquet file.")
@options.limit
@options.reading
def embed(
    model: str,
    source: str | None,
    output: str,
    overwrite: bool,
    limit: int | None,
    weighting: str | None,
    reading: Reading,
) -> None:
    """A code for each row, image or line of text, in input order."""
    from veclearn.cli.opening import open_input, open_model
    from veclearn.data.suffixes import WRITTEN_CODES
    from veclearn.outputs import Outputs
    from veclearn.progress import reporting
    from veclearn.tasks.embed import team_for, write_codes
    from veclearn.team import is_one_of_several

    embedder = open_model(model, limit, weighting)
    opened = open_input(embedder, source, reading)
    team = team_for(is_one_of_several())
    with team.failing_together():
        if team.rank == 0:
            Outputs([model, *opened.files], overwrite).file(output, WRITTEN_CODES)
    with reporting(team.rank == 0) as report:
        write_codes(embedder, opened, output, report, team)
