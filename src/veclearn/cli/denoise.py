"""`veclearn denoise`."""

import click

from veclearn.cli import options
from veclearn.cli.options import example


@click.command(epilog=example("denoise scans.safetensors scans/ -o cleaned/"))
@options.model_and_input
@options.output("A file or a folder, like INPUT. With --overwrite it can be INPUT itself.")
@options.skip_broken
@options.device
def denoise(
    model: str, source: str | None, output: str, overwrite: bool, skip_broken: bool | None
) -> None:
    """An image, a stack, a folder or an array, cleaned."""
    from veclearn.tasks.denoise import denoise_files

    denoise_files(
        model, source, output, overwrite=overwrite, skip_broken=bool(skip_broken), progress=True
    )
