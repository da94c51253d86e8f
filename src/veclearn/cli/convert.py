"""`convert` and `info`."""

import os

import click

from veclearn.cli import options as opening
from veclearn.cli import printing as common
from veclearn.cli.printing import example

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
@common.limit
def convert(
    source: str, target: str, to: str | None, spaces: str | None, limit: int | None
) -> None:
    """Write a model or a vector file in another format; a .gz, .bz2 or .xz name compresses."""
    from veclearn.atomic import check_output
    from veclearn.vectors.formats.detect import load_vectors

    if to is None and not target.endswith(".safetensors"):
        raise click.UsageError(f"Name a format with --to: {', '.join(FORMATS)}.")
    if not (to == "projector" and os.path.isdir(target)):
        check_output(target, [source])
    if to == "onnx":
        from veclearn.tasks.export import export_onnx

        export_onnx(opening.open_model(source), target)
        return
    vectors = load_vectors(source, limit=limit)
    (vectors if spaces is None else vectors.replace_spaces(spaces)).save(target, to or "veclearn")


@click.command(epilog=example("info wiki.safetensors"))
@click.argument("model")
@common.as_json
def info(model: str, as_json: bool) -> None:
    """What a model or a vector file holds."""
    from veclearn.tasks.describe import describe

    common.print_facts(describe(model), as_json)
