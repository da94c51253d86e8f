"""`veclearn convert`."""

import click

from veclearn.cli import options
from veclearn.cli.options import example

FORMATS = [
    "word2vec",
    "word2vec-binary",
    "glove",
    "fasttext",
    "projector",
    "parquet",
    "onnx",
    "veclearn",
]


@click.command(epilog=example("convert wiki.safetensors wiki.txt.gz --to word2vec"))
@click.argument("source", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--to", type=click.Choice(FORMATS), help="[default for a .safetensors file: veclearn]"
)
@click.option("--spaces", metavar="MARK", help="Write MARK for each space inside a word.")
@options.limit
@options.overwrite
def convert(
    source: str, target: str, to: str | None, spaces: str | None, limit: int | None, overwrite: bool
) -> None:
    """Write a model or a vector file in another format; a .gz, .bz2 or .xz name compresses."""
    from veclearn.cli.opening import open_words
    from veclearn.outputs import Outputs
    from veclearn.tasks.convert import export_onnx
    from veclearn.vectors.formats.write import write_vectors

    if to is None and not target.endswith(".safetensors"):
        raise click.UsageError(f"Name a format with --to: {', '.join(FORMATS)}.")
    if to == "onnx":
        options.refuse_unsuited({"spaces": spaces, "limit": limit}, "word vectors")
        export_onnx(source, target, overwrite=overwrite, progress=True)
        return
    vectors = open_words(source, limit, "convert")
    if spaces is not None:
        vectors = vectors.replace_spaces(spaces)
    write_vectors(vectors, target, to or "veclearn", Outputs([source], overwrite))
