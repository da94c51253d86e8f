"""`veclearn info`."""

import click

from veclearn.cli import options, printing
from veclearn.cli.options import example


@click.command(epilog=example("info wiki.safetensors"))
@click.argument("model")
@options.as_json
def info(model: str, as_json: bool) -> None:
    """What a model, an index, a classifier, a vector file or a file of codes holds."""
    from veclearn import store
    from veclearn.cli.opening import open_model
    from veclearn.tasks.describe import describe

    opened = model if store.is_model(model) else open_model(model)
    printing.print_facts(describe(opened), as_json)
