"""`denoise`."""

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example


@click.command(epilog=example("denoise scans.safetensors scans/ -o cleaned/"))
@click.argument("model")
@click.argument("source", metavar="INPUT")
@common.output("A file or a folder, like INPUT.")
@click.option("--overwrite", is_flag=True, help="Allow the output to replace the input.")
def denoise(model: str, source: str, output: str, overwrite: bool) -> None:
    """An image, a stack, a folder or an array, cleaned."""
    from veclearn.tasks.denoise import denoise_files

    denoise_files(opening.open_model(model), source, output, overwrite=overwrite, progress=True)
