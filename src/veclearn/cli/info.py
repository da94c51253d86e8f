"""`veclearn info`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example


@click.command(epilog=example("info wiki.safetensors"))
@click.argument("model")
@options.as_json
def info(model: str, as_json: bool) -> None:
    """What a model, a vector file or a file of codes holds."""
    from veclearn.cli.opening import open_model
    from veclearn.tasks.describe import describe

    printing.print_facts(describe(open_model(model)), as_json)
