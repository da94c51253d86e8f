"""`veclearn restore`."""

import click

from veclearn.cli import options
from veclearn.cli.options import example


@click.command(
    epilog=example(
        "restore sales.safetensors codes.csv -o sales-restored.csv",
        "restore photos.safetensors codes.csv -o restored/",
    )
)
@click.argument("model")
@click.argument("codes", required=False)
@options.output("A table, a .npy file, or a folder for images.")
@options.device
def restore(model: str, codes: str | None, output: str, overwrite: bool) -> None:
    """Codes back to a table, an array or images, in the original units."""
    from veclearn.tasks import restore as task

    task.restore(model, codes, output, overwrite=overwrite)
