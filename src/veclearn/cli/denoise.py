"""`denoise`."""

import click

from veclearn.cli import common, opening
from veclearn.cli.common import example


@click.command(epilog=example("denoise scans.safetensors scans/ -o cleaned/"))
@click.argument("model")
@click.argument("source", metavar="INPUT")
@common.output("A file or a folder, like INPUT.")
@click.option("--overwrite", is_flag=True, help="Allow the output to replace the input.")
def denoise(model: str, source: str, output: str, overwrite: bool) -> None:
    """An image, a stack, a folder or an array, cleaned."""
    from veclearn.tasks.denoising import denoise_files

    denoise_files(opening.open_model(model), source, output, overwrite=overwrite, progress=True)
